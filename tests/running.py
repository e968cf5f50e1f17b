"""Run a config's jobs in this process, or the workflow itself in another."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from replica_lib._config import loading
from replica_lib._pipeline import run
from replica_lib._pipeline.plan import Plan

ROOT = Path(__file__).parents[1]
SHIPPED = ROOT / "config/config.yaml"


def build(folder, overrides, targets):
    """Bring targets up to date in `folder`, without the start-up cost of separate jobs."""
    done = set()

    def make(job):
        if job.outputs[0] not in done:
            done.add(job.outputs[0])
            for earlier in (*job.needs, *job.parts):
                make(earlier)
            if run.receipts.status(job.outputs, job.fingerprint) != "current":
                run.run(Path(job.ticket))

    with contextlib.chdir(folder):
        plan = Plan(loading.load(SHIPPED, [], overrides), "make {}")
        for target in targets:
            make(plan.job(f"results/{target}"))
    return folder / "results"


def snakemake_command(folder, config, *arguments, root=ROOT):
    (folder / "mine.yaml").write_text(json.dumps(config))
    options = ["-s", root / "Snakefile", "--configfile", "mine.yaml", "--cores", "2"]
    return [sys.executable, "-m", "snakemake", *options, *arguments]


def execute(command, folder, status=0, **options):
    """Run a command, check its exit status, and return all that it printed."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    options.setdefault("env", environment)
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def snakemake(folder, config, *arguments, status=0, root=ROOT, **options):
    command = snakemake_command(folder, config, *arguments, root=root)
    return execute(command, folder, status, **options)


def contents(folder):
    """Return the bytes of every result but the shards, whose cut may differ between runs."""
    files = [path.relative_to(folder) for path in (folder / "results").rglob("[!.]*.*")]
    return {str(path): (folder / path).read_bytes() for path in files if "shards" not in path.parts}
