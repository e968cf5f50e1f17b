"""Recovery of a rank-one spike from Wigner noise.

A = snr·uuᵀ + W, with ‖u‖ = 1 and W from the Gaussian orthogonal ensemble (variance 1/N off the
diagonal, 2/N on it). Z is the mean of exp(βN xᵀAx) over the unit sphere.
"""

from replica_lib.spiked._simulation import simulate
from replica_lib.spiked._theory import branches, theory

__all__ = ["branches", "simulate", "theory"]
