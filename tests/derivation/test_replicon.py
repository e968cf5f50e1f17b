"""The replicon against the Hessian of the replicated action, continued from whole n to zero."""

import mpmath as mp
import numpy as np
import pytest
from scipy import interpolate

from replica_lib import ridge, spiked

SIZES = (4, 5, 6, 7)


def replicon_direction(n):
    """A symmetric matrix of unit norm, with no diagonal and with rows that sum to zero."""
    direction = mp.zeros(n)
    for (a, b), sign in {(0, 1): 1, (2, 3): 1, (0, 2): -1, (1, 3): -1}.items():
        direction[a, b] = direction[b, a] = sign / mp.sqrt(8)
    return direction


def at_zero(values):
    return interpolate.barycentric_interpolate(SIZES, np.array(values, dtype=float), 0.0)


@pytest.mark.parametrize(("alpha", "lam"), [(0.7, 0.3), (1.1, 0.01), (3, 2)])
def test_ridge(alpha, lam):
    sigma2, beta = 0.5, 2
    saddle = {k: v.item() for k, v in ridge.theory(alpha=alpha, lam=lam, sigma2=sigma2).items()}

    def hessian_determinant(n):
        eye, ones, direction = mp.eye(n), mp.ones(n), replicon_direction(n)

        def action(x, y):
            Q = saddle["q"] / beta * eye + saddle["q0"] * ones + x * direction
            Q_hat = beta * saddle["q_hat"] * eye + beta**2 * saddle["q0_hat"] * ones + y * direction
            precision = Q_hat + beta * eye
            logs = alpha * mp.log(mp.det(eye + beta / lam * (Q + sigma2 * ones)))
            logs += mp.log(abs(mp.det(precision)))
            coupling = sum(a * b for a, b in zip(Q, Q_hat, strict=True))
            return (logs - beta**2 * sum(precision**-1) - coupling) / 2

        xx, yy, xy = (mp.diff(action, (0, 0), order) for order in ((2, 0), (0, 2), (1, 1)))
        return 1 - xx * yy / xy**2

    with mp.workdps(30):
        continued = at_zero([hessian_determinant(n) for n in SIZES])
    assert saddle["replicon"] == pytest.approx(continued, rel=1e-10)


@pytest.mark.parametrize(("snr", "beta"), [(0.5, 0.3), (0.5, 2), (2, 1)])
def test_spiked(snr, beta):
    saddle = spiked.theory(snr=snr, beta=beta)
    q, overlap = saddle.q.item(), saddle.overlap.item()

    def curvature(n):
        def action(x):
            Q = (1 - q) * mp.eye(n) + q * mp.ones(n) + x * replicon_direction(n)
            return (
                beta**2 * sum(entry**2 for entry in Q)
                + mp.log(mp.det(Q - overlap * mp.ones(n))) / 2
            )

        return -2 * (1 - q) ** 2 * mp.diff(action, 0, 2)

    with mp.workdps(30):
        assert saddle.replicon.item() == pytest.approx(
            at_zero([curvature(n) for n in SIZES]), abs=1e-10
        )
