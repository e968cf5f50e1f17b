import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from replica_lib import spiked


def action(snr, beta, mu2, q):
    return beta * snr * mu2 + beta**2 * (1 - q**2) + mp.log(1 - q) / 2 + (q - mu2) / (2 * (1 - q))


@given(st.floats(0.05, 20), st.floats(0.05, 50))
def test_every_branch_is_a_saddle_of_the_action(snr, beta):
    saddles = spiked.branches(snr=snr, beta=beta)
    for branch in saddles.branch.values:
        saddle = saddles.sel(branch=branch)
        mu2, q = saddle.overlap.item(), saddle.q.item()
        scale = 1 + abs(mu2) / (1 - q) ** 2 + beta**2 + beta * snr
        assert abs(mp.diff(lambda x, mu2=mu2: action(snr, beta, mu2, x), q)) < 1e-9 * scale
        assert abs(mu2 * mp.diff(lambda x, q=q: action(snr, beta, x, q), mu2)) < 1e-9 * scale
        expected = -float(action(snr, beta, mu2, q)) / beta
        assert saddle.free_energy.item() == pytest.approx(expected, rel=1e-9, abs=1e-10)
    assert saddles.physical.sum() == 1
    assert saddles.exists[saddles.physical].all()


@given(st.floats(0, 5), st.floats(0.05, 20))
def test_the_physical_branch_matches_the_spherical_integral(snr, beta):
    """log Z/N is the minimum over z ≥ λ_max of βz − ½∫log(z − x)dρ(x) − ½ log(2eβ)."""
    top = snr + 1 / snr if snr > 1 else 2

    def bound(z):
        g = (z - np.sqrt(z * z - 4)) / 2
        return beta * z - (g * g / 2 - np.log(g)) / 2 - np.log(2 * np.e * beta) / 2

    inner = optimize.minimize_scalar(bound, bounds=(top, 50), options={"xatol": 1e-10}).fun
    result = spiked.theory(snr=snr, beta=beta)
    assert result.free_energy.item() == pytest.approx(-min(inner, bound(top)) / beta, abs=1e-9)
    assert result.top_eigenvalue.item() == pytest.approx(top)


def test_zero_temperature_is_accurate_next_to_the_threshold():
    snr = np.array([0, 0.5, 1, 1 + 1e-13, 1.5, 1e6])
    result = spiked.theory(snr=snr)
    above = np.maximum(snr, 1)
    np.testing.assert_allclose(result.overlap, (above - 1) * (above + 1) / above**2, rtol=1e-12)
    np.testing.assert_allclose(result.top_eigenvalue, above + 1 / above, rtol=1e-13)
    np.testing.assert_array_equal(result.free_energy, -result.top_eigenvalue)
    np.testing.assert_array_equal(result.q, 1)


def test_phases_and_their_stability():
    result = spiked.theory(snr=[0.5, 2], beta=[0.1, 0.3, 2])
    assert result.phase.values.tolist() == [
        ["paramagnet", "paramagnet", "condensed"],
        ["paramagnet", "recovery", "recovery"],
    ]
    np.testing.assert_allclose(result.replicon, [[0.96, 0.64, 0], [0.96, 0.75, 0.75]], atol=1e-15)


def test_branches_have_no_nan_at_their_limits():
    saddles = spiked.branches(snr=[0, 0.5, 1], beta=[0.5, np.inf])
    assert not saddles.free_energy.isnull().any()
    assert saddles.overlap.sel(snr=0.5, beta=np.inf, branch="recovery") == pytest.approx(-3)
