"""Keep the previous results through a failed run.

Snakemake deletes a job's outputs before it starts the job. A hard link keeps each file alive at no
cost in space, so it can be put back even on a full disk. Snakemake's own `update` flag copies,
and on a full disk can put back half a file.
"""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from replica_lib._pipeline.job import RESULTS, VERDICT

_SPARES = RESULTS / ".previous"


def keep(targets: Iterable[str]) -> None:
    """Call when a run starts, which is when no other run can be writing."""
    restore()  # after a run that was killed
    for partial in RESULTS.rglob(".*.partial.*"):
        partial.unlink()
    # An old verdict on the claims must not outlive a run in which one fails.
    for target in filter(Path.exists, set(map(Path, targets)) - {VERDICT}):
        spare = _SPARES / target.relative_to(RESULTS)
        with suppress(OSError):  # some file systems have no hard links
            spare.parent.mkdir(parents=True, exist_ok=True)
            os.link(target, spare)


def restore() -> None:
    """Put back what was deleted and not replaced. Its receipt still tells whether it is current."""
    for spare in filter(Path.is_file, _SPARES.rglob("*")):
        target = RESULTS / spare.relative_to(_SPARES)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            spare.replace(target)
            print(f"Put back the previous {target}, which may be out of date.", file=sys.stderr)
    shutil.rmtree(_SPARES, ignore_errors=True)
