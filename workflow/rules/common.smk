# Every rule runs one job of PLAN. See replica_lib/_pipeline/job.py for when a job is stale.
import re
import sys
from pathlib import Path

from replica_lib._config.loading import load
from replica_lib._config.reading import ConfigError
from replica_lib._pipeline import spares
from replica_lib._pipeline.contents import rebuild_command, rst_caption
from replica_lib._pipeline.job import runner_command
from replica_lib._pipeline.plan import Plan

ROOT = Path(workflow.basedir)
ENVIRONMENT = str(ROOT / "environment.yml")
RUN = runner_command()


def stop(message, status):
    print(message, file=sys.stderr)
    sys.exit(status)


# The files are read again, because Snakemake's own reading loses duplicate keys and misreads 010.
try:
    sources = workflow.config_settings.configfiles, workflow.config_settings.config
    PLAN = Plan(load(ROOT / "config/config.yaml", *sources), rebuild_command(*sources))
except ConfigError as error:
    stop(f"Config error: {error}", 2)
for notice in (*PLAN.config.notices, *PLAN.leftovers()):
    logger.warning(notice)


def figure_caption(wildcards):
    return rst_caption(PLAN.figures, wildcards.figure)


def one_of(pattern):
    """Match the names that the plan has for the `{}` in a target."""
    return "|".join(map(re.escape, PLAN.names(pattern))) or "(?!)"


def job_inputs(output):
    def inputs(wildcards):
        try:
            job = PLAN.job(output.format(**wildcards))
            ticket = job.ticket
        except (OSError, ValueError) as error:
            stop(f"Error: {error}", 1)
        # The user's files count by their content, which is in the ticket.
        return {"ticket": ticket, "data": job.inputs, "files": [ancient(f) for f in job.files]}

    return unpack(inputs)


def job_memory(output):
    return lambda wildcards: PLAN.job(output.format(**wildcards)).mem_mb


def job_minutes(output):
    return lambda wildcards: PLAN.job(output.format(**wildcards)).runtime_minutes
