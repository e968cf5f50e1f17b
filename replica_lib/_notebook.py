"""The workflow's comparison and default figure, for results held in memory."""

from typing import TYPE_CHECKING, Any

import xarray as xr

from replica_lib import _registry
from replica_lib._core import comparison
from replica_lib._core.catalogue import Model
from replica_lib._core.view import choose_view, line_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def compare(simulation: xr.Dataset, **parameters: Any) -> xr.Dataset:
    """Summarise a simulation and hold it against the theory at the realised P/N.

    For each observable the result has `<name>_mean`, `_std`, `_sem`, `_quantiles`, `_theory`, `_z`
    and `_verdict`. `parameters` gives what the simulation does not record: parameters of the
    theory alone, and functions of your own.
    """
    return comparison.compare(_model_of(simulation, "simulation"), simulation, parameters)


def plot(
    result: xr.Dataset,
    *,
    x: str | None = None,
    color: str | None = None,
    panels: str | None = None,
    observable: str | list[str] | None = None,
    logx: bool | None = None,
    logy: bool | None = None,
    **parameters: Any,
) -> "Figure":
    """Draw a theory as lines, or a simulation or comparison as points on its theory's lines.

    `x`, `color` and `panels` name dimensions. `parameters` is as for `compare`.
    """
    from replica_lib._plotting import default, style

    model = _model_of(result, "theory", "simulation", "comparison")
    if result.attrs["kind"] == "simulation":
        result = compare(result, **parameters)
    names = {parameter.name for parameter in model.parameters}
    own_dims = {dim for variable in model.theory.variables for dim in variable.dims}
    paths = [str(dim) for dim in result.dims if dim not in {"quantile", *names, *own_dims}]
    axes = {
        str(n): axis.values for n, axis in result.coords.items() if n in names and axis.size == 1
    }
    axes |= {str(dim): result[dim].values for dim in result.dims if dim in {*names, *paths}}
    view = choose_view(
        model, axes, x=x, color=color, panels=panels, observable=observable, logx=logx, logy=logy
    )
    if result.attrs["kind"] == "theory":
        line, points = result, None
    else:
        values = comparison.stored_values(model.theory.parameters, result, parameters)
        tied = sum(view.x in getattr(value, "dims", ()) for value in values.values()) > 1
        line = model.theory.evaluate(
            values if tied else line_values(model, values, view.x, view.logx)
        )
        line = line.assign_coords({dim: result[dim] for dim in paths if dim in line.dims})
        points = result
    with style.applied():
        return default.draw(line, points, view)


def _model_of(result: xr.Dataset, *kinds: str) -> Model:
    if not isinstance(result, xr.Dataset) or result.attrs.get("kind") not in kinds:
        raise ValueError(f"expected a dataset that holds a {' or '.join(kinds)}, with its attrs")
    if result.attrs["kind"] == "simulation" and "trial" not in result.dims:
        raise ValueError("the simulation has lost its dimension 'trial'")
    return _registry.model(result.attrs["model"])
