"""The Parisi functional's cost against k, and the speed of tempering in plain numpy."""

import numpy as np
from measure import seconds
from threadpoolctl import threadpool_limits

from replica_lib import sk
from replica_lib.sk import _tempering
from replica_lib.sk._recursion import Steps, evaluate


def evaluation(k: int) -> float:
    steps = Steps(np.full(k + 2, 1 / (k + 2)), np.linspace(0, 2, k + 1))
    return seconds(lambda: evaluate(steps, 5, 0), 10)


def tempering(N: int, beta: float, trials: int = 16) -> None:
    rngs = [np.random.default_rng(seed) for seed in range(trials)]
    upper = np.triu(rngs[0].standard_normal((trials, N, N)), 1) / np.sqrt(N)
    betas = _tempering.temperatures(N, beta, 0)
    chains = _tempering.Chains(upper + upper.swapaxes(1, 2), betas, 0, rngs)
    update = seconds(lambda: chains.sweep(0), 10) / chains.spins.size
    floor = seconds(lambda: rngs[0].logistic(size=chains.spins.size)) / chains.spins.size
    whole = seconds(lambda: sk.simulate(N=N, beta=beta, trials=trials), 1) / trials
    print(
        f"N={N} β={beta}: {update * 1e9:.0f} ns a spin update, {update / floor:.1f}× the time of "
        f"drawing its random threshold; {whole:.2f} s a trial"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for k in (4, 8, 16, 32):
            print(f"k={k:<3} value and gradient: {evaluation(k) / evaluation(4):.1f}× those of k=4")
        print(f"k=0 to 10 at T=0: {seconds(lambda: sk.theory(beta=np.inf, k=range(11)), 1):.1f} s")
        tempering(128, 2.5)
        tempering(128, np.inf)
