"""Ridge regression on random data.

x ~ N(0, I/N), y = w*·x + σε, ‖w*‖² = N and α = P/N. The energy is H = ‖Xw − y‖²/λ + ‖w‖², with
Gibbs weight exp(−βH/2).
"""

from replica_lib.ridge._finite_size import ridgeless_mean
from replica_lib.ridge._shape import best_lam, critical_points
from replica_lib.ridge._simulation import simulate
from replica_lib.ridge._theory import theory

__all__ = ["best_lam", "critical_points", "ridgeless_mean", "simulate", "theory"]
