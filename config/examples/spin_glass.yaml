# The figures of replica symmetry breaking at larger sizes.
title: Replica symmetry breaking

experiments:
  at_line:
    study: sk_stability
  sk_ground:
    model: sk
    grid: {N: [16, 24, 32, 48, 64, 96, 128], beta: inf, k: {start: 0, stop: 14, num: 15}}
    trials: 2000
    plot: {x: N}
  sk_glass:
    model: sk
    grid: {N: [16, 48, 128], beta: 2.5, k: [0, 1, 2, 10]}
    trials: 1000
    plot: {x: N}
  sk_cooling:
    model: sk
    grid: {N: [16, 64], beta: [0.5, 1, 1.5, 2, 3, 5], k: 2, field: [0, 0.5]}
    trials: 200
  ridge_gibbs:
    study: ridge_gibbs
    grid: {N: 1000, alpha: 0.7, lam: 0.3, sigma2: 0.5, beta: [0.5, 2, 8], replicas: 32, trials: 20}

figures:
  rsb_ladder: [sk_ground]
  overlap_structure: [sk_glass, ridge_gibbs]
