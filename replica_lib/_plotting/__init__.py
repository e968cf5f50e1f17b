"""One style and one way to draw curves, for every figure. Nothing here knows a model."""
