# Needs the extra: pip install ".[slurm]". Each job asks for its own memory and run time.
# Add your site's settings on the command line, for example
#   --default-resources slurm_account=lab slurm_partition=short
executor: slurm
jobs: 100
local-cores: 2
# A shared file system can take a while to show a new file.
latency-wait: 60
