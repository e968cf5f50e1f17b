# Every rule runs one job of PLAN. See replica_lib/_pipeline/job.py for when a job is stale.
import os
import re
import shlex
import sys
from pathlib import Path

import replica_lib
from replica_lib._config.loading import load
from replica_lib._config.reading import ConfigError
from replica_lib._pipeline import spares
from replica_lib._pipeline.plan import Plan

ROOT = Path(workflow.basedir)
ENVIRONMENT = str(ROOT / "environment.yml")
# Jobs must run the copy of the library that was fingerprinted, whatever else is installed.
LIBRARY = [str(Path(replica_lib.__file__).parents[1]), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, LIBRARY))
RUN = shlex.join([sys.executable, "-P", "-m", "replica_lib._pipeline.run"])

# The files are read again, because Snakemake's own reading loses duplicate keys and misreads 010.
try:
    settings = workflow.config_settings
    PLAN = Plan(load(ROOT / "config/config.yaml", settings.configfiles, settings.config))
except ConfigError as error:
    sys.exit(f"Config error: {error}")


def one_of(pattern):
    """Match the names that the plan has for the `{}` in a target."""
    return "|".join(map(re.escape, PLAN.names(pattern))) or "(?!)"


def job_inputs(output):
    def inputs(wildcards):
        job = PLAN.job(output.format(**wildcards))
        try:
            ticket = job.ticket
        except OSError as error:
            sys.exit(f"Error: {error}")
        # The user's files count by their content, which is in the ticket.
        return {"ticket": ticket, "data": job.inputs, "files": [ancient(f) for f in job.files]}

    return unpack(inputs)


def job_memory(output):
    return lambda wildcards: PLAN.job(output.format(**wildcards)).mem_mb


def job_minutes(output):
    return lambda wildcards: PLAN.job(output.format(**wildcards)).runtime_minutes
