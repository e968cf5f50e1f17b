"""The Sherrington–Kirkpatrick spin glass, where replica symmetry fails.

H = −Σ_{i<j} J_ij s_i s_j − h Σ s_i with s_i = ±1 and Var J_ij = 1/N. `field` is h, and `k`
counts the steps of replica symmetry breaking.
"""

from replica_lib.sk._simulation import simulate
from replica_lib.sk._symmetric import at_line
from replica_lib.sk._theory import theory

__all__ = ["at_line", "simulate", "theory"]
