# The figures of random features at larger sizes.
title: Random features

experiments:
  features_width:
    model: random_features
    grid:
      N: 300
      alpha: 2
      width: [0.2, 0.4, 0.7, 1, 1.3, 1.6, 1.8, 2, 2.2, 2.5, 3, 4, 6, 10, 20]
      lam: [0, 0.01, 0.1]
      sigma2: 0.2
      activation: relu
    trials: 100
  features_plane:
    model: random_features
    grid:
      alpha: {start: 0.2, stop: 30, num: 100, log: true}
      width: {start: 0.2, stop: 20, num: 300, log: true}
      lam: 1e-4
      sigma2: 5
      activation: tanh
  features_cuts:
    model: random_features
    grid:
      N: 150
      alpha: {start: 0.2, stop: 20, num: 25, log: true}
      width: [3, 8]
      lam: 1e-4
      sigma2: 5
      activation: tanh
    trials: 50

figures:
  model_double_descent: [features_width]
  triple_descent: [features_plane, features_cuts]
