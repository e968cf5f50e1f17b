# Run with:  replica run FILE
# Results land in results/; open results/report.html. `replica models` lists every parameter.

seed: 0
title: My sweep

experiments:
  my_sweep: # names results/my_sweep/ and results/figures/my_sweep.png
    model: ridge
    grid: # every combination is run
      N: [200, 800] # a list,
      alpha: {start: 0.1, stop: 3, num: 30} # a range (add log: true for log spacing),
      lam: [0, 1e-3, 0.5]
      sigma2: 0.5 # or one value
    trials: 100 # raise it later, and only the new trials are computed
    caption: Double descent, and its removal by a ridge.
    plot: # all optional
      x: alpha
      color: lam
      panels: N
      observable: gen_error
      logy: true
