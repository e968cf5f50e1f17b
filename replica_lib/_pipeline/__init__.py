"""The jobs behind the Snakemake rules: what they are, when they are stale, and how they run."""
