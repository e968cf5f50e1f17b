"""`erm.theory` against damped iteration with scalar quadrature, on a 50-point logistic curve.

The plain baseline finds each prox with `minimize_scalar`, as the public codes do. The tuned one
uses the loss's derivative. Both integrate over one label only, which halves their work.
"""

import sys
import time
from pathlib import Path

import numpy as np
from measure import seconds
from threadpoolctl import threadpool_limits

from replica_lib import erm

sys.path.append(str(Path(__file__).parents[1]))
from tests.erm import reference

ALPHA = np.linspace(0.1, 5, 50)


def compare_at(lam: float) -> None:
    setting = {"alpha": ALPHA, "lam": lam, "loss": "logistic", "teacher": "sign"}
    ours, errors = seconds(lambda: erm.theory(**setting)), erm.theory(**setting).gen_error.values
    print(f"λ = {lam:g}: {ours / 50 * 1e3:.2f} ms a point")
    for name, loss in (("plain", "minimised logistic"), ("tuned", "logistic")):
        start = time.perf_counter()
        baseline = [reference.error_rate(loss, alpha, lam, tolerance=1e-7) for alpha in ALPHA]
        theirs = time.perf_counter() - start
        gap = abs(errors - baseline).max()
        print(
            f"  {name}: {theirs / 50:.2f} s a point, {theirs / ours:.0f}× slower, within {gap:.0e}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        compare_at(1)
        compare_at(0.01)
