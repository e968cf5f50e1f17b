# Snakemake applies this profile by itself.

# Each job's ticket is dated from its receipt, which already covers code, parameters and inputs.
rerun-triggers: [mtime]
rerun-incomplete: true
show-failed-logs: true
# The default scheduler starts a solver process for every decision.
scheduler: greedy
