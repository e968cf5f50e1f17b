"""What this package offers the workflow."""

from replica_lib._core.catalogue import Figure, Model, Source
from replica_lib.sk import _claims, _simulation, _stability
from replica_lib.sk._theory import THEORY

MODEL = Model(
    summary="The Sherrington–Kirkpatrick spin glass, with replica symmetry breaking.",
    theory=THEORY,
    simulation=_simulation.SIMULATION,
    x="beta",
    curve_points=40,
    finite_size_bound=_simulation.finite_size_bound,
)
STUDIES = (_stability.STUDY,)
CLAIMS = _claims.CLAIMS
FIGURES = (
    Figure(
        name="rsb_ladder",
        caption="The ground state of the Sherrington–Kirkpatrick model. (a) Each step of symmetry "
        "breaking raises the energy. The band is the simulation's limit, with one standard error. "
        "(b) What each step gains falls quickly. (c) Simulated ground states, extrapolated in "
        "$N^{-2/3}$, reach the broken solution and not the symmetric one.",
        sources=(Source("sk", swept=("N", "k"), simulated=True),),
        draw="replica_lib.sk._figures:rsb_ladder",
    ),
)
