# The figures of convex losses at larger sizes.
title: Convex losses

experiments:
  erm_outliers:
    model: erm
    grid:
      N: 300
      alpha: &samples {start: 0.25, stop: 16, num: 13, log: true}
      lam: 0.3
      loss: [square, absolute, huber]
      sigma2: 0.1
      outlier_fraction: 0.15
      outlier_variance: 25
    trials: 50
  erm_labels:
    model: erm
    grid: {N: 300, alpha: *samples, lam: 0.01, loss: [square, logistic, hinge], teacher: sign}
    trials: 50
  erm_sparse:
    model: erm
    grid:
      N: 400
      alpha: {start: 0.05, stop: 0.95, num: 19}
      lam: 0
      penalty: l1
      nonzero_fraction: [0.05, 0.15, 0.25, 0.35, 0.45, 0.6]
    trials: 30

figures:
  robust_regression: [erm_outliers]
  classification: [erm_labels]
  lasso_transition: [erm_sparse]
