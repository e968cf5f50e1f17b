import itertools

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from replica_lib import ridge


def closed_form(alpha, lam, sigma2, beta):
    """The formulas as the article writes them, with enough digits that cancellation is harmless."""
    with mp.workdps(250):
        alpha, lam, sigma2, beta = map(mp.mpf, (alpha, lam, sigma2, beta))
        kappa = (1 + lam - alpha + mp.sqrt((1 + lam - alpha) ** 2 + 4 * lam * alpha)) / 2
        q, q_hat = kappa - lam, alpha / kappa
        q0 = (kappa**2 + sigma2 * alpha) / ((kappa + alpha) ** 2 - alpha)
        q0_hat = -alpha * (q0 + sigma2) / kappa**2
        energy = alpha * (q0 + sigma2) / kappa - q * q0_hat - q0 * q_hat
        energy += (q0_hat - 1) / (1 + q_hat) + 1
        if mp.isfinite(beta):
            logs = alpha * mp.log(1 + q / lam) + mp.log(beta * (1 + q_hat) / (2 * mp.pi))
            energy += (logs - q * q_hat) / beta
        bias = kappa**2 / (kappa + alpha) ** 2
        values = {
            "gen_error": q0 + q / beta,
            "train_error": lam**2 * (q0 + sigma2) / kappa**2 + lam * q / (beta * kappa),
            "free_energy": energy / 2,
            "bias": bias,
            "variance": q0 + q / beta - bias,
            "q": q,
            "q0": q0,
            "q_hat": q_hat,
            "q0_hat": q0_hat,
            "replicon": 1 - alpha / (kappa + alpha) ** 2,
        }
        return {name: float(value) for name, value in values.items()}


@pytest.mark.parametrize("beta", [np.inf, 3.0])
@pytest.mark.parametrize("sigma2", [0, 0.5])
def test_matches_the_closed_form_over_the_whole_range(sigma2, beta):
    near_one = [1 + sign * gap for sign in (-1, 1) for gap in (1e-15, 1e-12, 1e-8, 1e-4)]
    alphas, lams = [*np.logspace(-6, 6, 13), *near_one, 0.7, 5], np.logspace(-16, 8, 13)
    result = ridge.theory(alpha=alphas, lam=lams, sigma2=sigma2, beta=beta)
    exact = [closed_form(a, lam, sigma2, beta) for a, lam in itertools.product(alphas, lams)]
    for name in exact[0]:
        expected = [point[name] for point in exact]
        np.testing.assert_allclose(result[name].values.ravel(), expected, rtol=1e-12, err_msg=name)


@given(st.floats(-6, 6), st.floats(-16, 8), st.floats(1e-9, 100))
def test_matches_the_closed_form_anywhere(log_alpha, log_lam, sigma2):
    result = ridge.theory(alpha=10**log_alpha, lam=10**log_lam, sigma2=sigma2)
    for name, value in closed_form(10**log_alpha, 10**log_lam, sigma2, np.inf).items():
        np.testing.assert_allclose(result[name], value, rtol=1e-12, err_msg=name)


def test_reference_values():
    result = ridge.theory(alpha=0.7, lam=0.3, sigma2=0.5, beta=[np.inf, 3])
    np.testing.assert_allclose(result.gen_error[0], 0.630296743340221, rtol=1e-13)
    np.testing.assert_allclose(result.free_energy[1], 0.455504825222001, rtol=1e-13)


@pytest.mark.parametrize("alpha", [0.3, 1, 4])
@pytest.mark.parametrize("sigma2", [0, 0.5])
@pytest.mark.parametrize("beta", [np.inf, 2])
def test_zero_ridge_is_the_limit(alpha, sigma2, beta):
    result = ridge.theory(alpha=alpha, lam=0, sigma2=sigma2, beta=beta)
    small, smaller = (closed_form(alpha, lam, sigma2, beta) for lam in (1e-30, 1e-60))
    for name, value in smaller.items():
        diverges = abs(value) > 1.5 * abs(small[name])
        expected = np.sign(value) * np.inf if diverges else value
        np.testing.assert_allclose(result[name], expected, rtol=1e-13, atol=1e-25, err_msg=name)


def test_finite_temperature_matches_the_gaussian_integral():
    N, P, lam, sigma2, beta = 300, 210, 0.3, 0.5, 3.0
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(30):
        X = rng.standard_normal((P, N)) / np.sqrt(N)
        y = X.sum(axis=1) + np.sqrt(sigma2) * rng.standard_normal(P)
        precision = X.T @ X / lam + np.eye(N)
        w, covariance = np.linalg.solve(precision, X.T @ y / lam), np.linalg.inv(beta * precision)
        loss = np.sum((X @ w - y) ** 2)
        log_det = np.linalg.slogdet(2 * np.pi * covariance)[1]
        rows.append(
            [
                (np.sum((w - 1) ** 2) + np.trace(covariance)) / N,
                (loss + np.sum(X @ covariance * X)) / P,
                (loss / lam + w @ w - log_det / beta) / (2 * N),
            ]
        )
    result = ridge.theory(alpha=P / N, lam=lam, sigma2=sigma2, beta=beta)
    predicted = [result.gen_error, result.train_error, result.free_energy]
    assert np.all(abs(np.mean(rows, axis=0) - predicted) < 4 * np.std(rows, axis=0) / np.sqrt(30))


def test_phase_boundary_and_peak_reference_values():
    onset = ridge.critical_points(lam=[0.01, 0.5, 2], sigma2=1).sigma2_onset
    np.testing.assert_allclose(onset, [0.0774104735, 1.8823276912, 5], atol=1e-10)
    assert ridge.critical_points(lam=1, sigma2=5).alpha_max == pytest.approx(1.2296, abs=5e-5)


@pytest.mark.parametrize("lam", [0, 1e-3, 0.1, 0.5, 1, 3])
@pytest.mark.parametrize("sigma2", [0, 0.05, 0.7, 1.95, 8])
def test_critical_points_match_a_search_along_the_curve(lam, sigma2):
    alpha = np.arange(1, 20001) / 4000
    error = ridge.theory(alpha=alpha, lam=lam, sigma2=sigma2).gen_error.values
    inner, before, after = error[1:-1], error[:-2], error[2:]
    peaks = alpha[1:-1][(inner > before) & (inner > after)]
    dips = alpha[1:-1][(inner < before) & (inner < after)]
    found = ridge.critical_points(lam=lam, sigma2=sigma2)
    assert found.phase == ("monotonic", "single_maximum", "double_descent")[len(peaks) + len(dips)]
    for position, seen in ((found.alpha_max, peaks), (found.alpha_min, dips)):
        np.testing.assert_allclose(position, seen[0] if len(seen) else np.nan, atol=3e-4)


@given(st.floats(-16, 8), st.floats(-16, 8))
def test_critical_points_are_found_anywhere(log_lam, log_sigma2):
    found = ridge.critical_points(lam=10**log_lam, sigma2=10**log_sigma2)
    assert np.isfinite(found.alpha_max) == (found.phase != "monotonic")
    assert not found.alpha_min > found.alpha_max


@pytest.mark.parametrize("alpha", [0.2, 1, 7])
def test_best_ridge_matches_a_numerical_minimum(alpha):
    search = optimize.minimize_scalar(
        lambda lam: ridge.theory(alpha=alpha, lam=lam, sigma2=0.4).gen_error.item(), bounds=(0, 5)
    )
    best = ridge.best_lam(alpha=alpha, sigma2=0.4)
    assert best.best_lam == pytest.approx(search.x, abs=1e-4)
    assert best.gen_error == pytest.approx(search.fun, rel=1e-9)
