"""The ℓ₂ equations as the public codes write them: scalar quadrature and damped iteration.

Nothing here is shared with the library. The tests use it as an oracle, and the benchmark as its
baseline.
"""

import math

from scipy import integrate, optimize, special


def logistic_prox(margin, V):
    def stationary(z):
        return z - margin - V * special.expit(-z)

    z = optimize.brentq(stationary, margin - 1, margin + V + 1, xtol=1e-14, maxiter=500)
    curvature = special.expit(z) * special.expit(-z)
    return -special.expit(-z), curvature / (1 + V * curvature)


def minimised_prox(margin, V):
    """The same from the loss's values alone, by a general minimiser."""
    z = optimize.minimize_scalar(lambda z: (z - margin) ** 2 / (2 * V) - special.log_expit(z)).x
    curvature = special.expit(z) * special.expit(-z)
    return -special.expit(-z), curvature / (1 + V * curvature)


def clipped(omega, V, low, high):
    slope = min(max(omega / V, low), high)
    return slope, 1 / V if low < slope < high else 0


# Each gives the loss's slope g at the prox and ∂g/∂ω; then the ω at which they are not smooth.
LOSSES = {
    "logistic": (logistic_prox, lambda V: [0, -V / 2, -V]),
    "minimised logistic": (minimised_prox, lambda V: []),
    "hinge": (lambda omega, V: clipped(omega - 1, V, -1, 0), lambda V: [0, 1 - V, 1]),
    "absolute": (lambda omega, V: clipped(omega, V, -1, 1), lambda V: [-V, V]),
    "huber": (lambda omega, V: clipped(omega, 1 + V, -1, 1), lambda V: [-1 - V, 1 + V]),
}


def normal(x, variance):
    return math.exp(-x * x / (2 * variance)) / math.sqrt(2 * math.pi * variance)


def expect(function, variance, points, accuracy):
    reach = 10 * math.sqrt(variance)
    options = {"epsabs": 0, "epsrel": accuracy, "limit": 500, "full_output": True}
    inside = [point for point in points if abs(point) < reach] or None
    return integrate.quad(
        lambda x: function(x) * normal(x, variance), -reach, reach, points=inside, **options
    )[0]


def update_sign(loss, alpha, lam, V, m, q, accuracy=1e-12):
    prox, corners = LOSSES[loss]
    unknown = 1 - m * m / q
    width = math.sqrt(unknown) * q / m
    points = [*corners(V), *(width * k for k in (-8, -3, 3, 8))]

    def chance(omega):
        return special.ndtr(m / q * omega / math.sqrt(unknown))

    def mean(function):
        return 2 * alpha * expect(function, q, points, accuracy)

    m_hat = -mean(lambda omega: normal(m / q * omega, unknown) * prox(omega, V)[0])
    q_hat = mean(lambda omega: chance(omega) * prox(omega, V)[0] ** 2)
    V = 1 / (lam + mean(lambda omega: chance(omega) * prox(omega, V)[1]))
    return V, m_hat * V, (m_hat**2 + q_hat) * V**2


def update_linear(loss, alpha, lam, V, error, noise):
    prox, corners = LOSSES[loss]

    def mean(function):
        parts = (w * expect(function, error + variance, corners(V), 1e-12) for w, variance in noise)
        return alpha * sum(parts)

    q_hat, V_hat = mean(lambda r: prox(r, V)[0] ** 2), mean(lambda r: prox(r, V)[1])
    return 1 / (lam + V_hat), (lam**2 + q_hat) / (lam + V_hat) ** 2


def error_rate(loss, alpha, lam, tolerance=1e-8):
    state = (1.0, 0.3, 0.5)
    while True:
        new = update_sign(loss, alpha, lam, *state, accuracy=tolerance)
        if max(abs(a - b) for a, b in zip(new, state, strict=True)) < tolerance:
            return math.acos(new[1] / math.sqrt(new[2])) / math.pi
        state = tuple((a + b) / 2 for a, b in zip(new, state, strict=True))
