"""`replica spikes`."""

from functools import partial

from replica_lib._cli.studies import run_study

run = partial(run_study, "spikes")
