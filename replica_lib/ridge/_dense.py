"""The literal experiment: one singular value decomposition serves every λ and σ²."""

import math

import numpy as np
from scipy import linalg

from replica_lib._core.arithmetic import ratio
from replica_lib._core.entries import draw_direction, draw_entries
from replica_lib._core.grid import Points
from replica_lib._core.parameters import Array
from replica_lib._core.simulation import Streams, Trials


def sample(points: Points, streams: Streams) -> Trials:
    point = points.row()
    N, P = point["N"], point["P"]
    for rng in streams:
        X = draw_entries(rng, point, (P, N)) / math.sqrt(N)
        teacher = math.sqrt(N) * draw_direction(rng, N)
        yield fit(X, teacher, rng.standard_normal(P), points["lam"], points["sigma2"])


def fit(X: Array, teacher: Array, noise: Array, lams: Array, sigma2s: Array) -> dict[str, Array]:
    """Fit y = X w* + σ noise for each pair (λ, σ²); at λ = 0, with the least norm."""
    P, N = X.shape
    left, singular, right = linalg.svd(X, full_matrices=False, check_finite=False)
    # Matrices of signs can be exactly singular.
    rank = np.count_nonzero(singular > singular[0] * max(P, N) * np.finfo(float).eps)
    singular = singular[:rank]
    signal, unseen = _split(right[:rank], teacher)
    fitted_noise, unfitted = _split(left[:, :rank].T, noise)
    results = np.empty((3, len(lams)))
    for index, (lam, sigma2) in enumerate(zip(lams, sigma2s, strict=True)):
        scaled_noise, regularised = math.sqrt(sigma2) * fitted_noise, singular**2 + lam
        error = (singular * scaled_noise - lam * signal) / regularised
        labels = singular * signal + scaled_noise
        dual = labels / regularised
        results[:, index] = (
            (error @ error + unseen) / N,
            (lam**2 * (dual @ dual) + sigma2 * unfitted) / P,
            (labels @ dual + ratio(sigma2 * unfitted, lam)) / (2 * N),
        )
    return dict(zip(("gen_error", "train_error", "free_energy"), results, strict=True))


def _split(basis: Array, vector: Array) -> tuple[Array, float]:
    """Return a vector's coordinates along orthonormal rows, and the squared norm of the rest."""
    inside = basis @ vector
    if len(inside) == len(vector):
        return inside, 0.0
    return inside, float(np.sum((vector - inside @ basis) ** 2))
