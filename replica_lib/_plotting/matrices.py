"""Draw an overlap matrix."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator


def draw_overlaps(axes: Axes, matrix: Any, **scale: Any) -> AxesImage:
    image = axes.imshow(matrix, interpolation="nearest", **scale)
    axes.set(xlabel="replica $b$", ylabel="replica $a$")
    axes.spines[:].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, integer=True))
    axes.figure.colorbar(image, ax=axes, label="overlap $Q_{ab}$", shrink=0.85)
    return image
