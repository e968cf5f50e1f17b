"""Statistical assertions. Each would fail by chance about once in 10^4 or less."""

import numpy as np
from scipy import stats


def assert_mean(samples, expected, slack=0.0):
    """`slack` allows for a known finite-size bias."""
    samples = np.ravel(samples)
    assert abs(samples.mean() - expected) <= 4 * stats.sem(samples) + slack


def assert_same_law(first, second):
    first, second = np.ravel(first), np.ravel(second)
    if np.all(first == first[0]) or np.ptp(first) < 1e-12 * abs(first[0]):
        np.testing.assert_allclose(second, first[0], rtol=1e-10)
    else:
        assert stats.ks_2samp(first, second, method="asymp").pvalue > 1e-5


def assert_consistent(comparison):
    for name, verdict in comparison.data_vars.items():
        if name.endswith("_verdict"):
            assert set(np.ravel(verdict)) <= {"agrees", "finite_size"}, name
