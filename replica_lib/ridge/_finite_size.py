"""What is known exactly at finite N: the ridgeless mean, and where its variance is infinite."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from replica_lib._core import provenance
from replica_lib._core.arithmetic import ratio
from replica_lib._core.grid import Grid, Points
from replica_lib._core.parameters import Array
from replica_lib._core.regression import ALPHA, GEN_ERROR, SIGMA2, N, check_samples, realise_samples


def ridgeless_mean(*, N: ArrayLike, alpha: ArrayLike, sigma2: ArrayLike) -> xr.Dataset:
    """Return the exact mean `gen_error` at λ = 0 for Gaussian data, with P = round(αN).

    It is max(1 − P/N, 0) + σ² min(P, N)/(|P − N| − 1), and with noise it is infinite for
    |P − N| ≤ 1.
    """
    grid = Grid(_PARAMETERS, {"N": N, "alpha": alpha, "sigma2": sigma2})
    for variable, values in realise_samples(grid.axes).items():
        grid.derive(variable, values)
    check_samples(grid.points)
    result = grid.dataset([GEN_ERROR], {"gen_error": _mean(grid.points)})
    return result.assign_attrs(provenance.attributes("ridge", "exact_mean", grid.record))


def _mean(points: Points) -> Array:
    dimension, samples = points["N"], points["P"]
    room = np.maximum(abs(samples - dimension) - 1, 0)
    noise = ratio(points["sigma2"] * np.minimum(samples, dimension), room)
    return np.maximum(dimension - samples, 0) / dimension + noise


def exact_mean(points: Points) -> dict[str, Array]:
    known = (points["lam"] == 0) & (points["entries"] == "gaussian")
    return {"gen_error": np.where(known, _mean(points), np.nan)}


def heavy_tails(points: Points) -> dict[str, Array]:
    """The variance is infinite at λ = 0 for |P − N| ≤ 3.

    A ridge below 1/N², the scale of the least eigenvalue of XᵀX there, makes it finite but leaves
    it to rare trials, so that a standard error misleads just as much.
    """
    dimension, samples = points["N"], points["P"]
    heavy = (abs(samples - dimension) <= 3) & (points["sigma2"] > 0)
    heavy &= points["lam"] * dimension.astype(float) ** 2 < 1
    # With more samples than dimensions the free energy is dominated by residual/λ.
    return {"gen_error": heavy, "free_energy": heavy & (samples <= dimension)}


_PARAMETERS = (N, ALPHA, SIGMA2)
