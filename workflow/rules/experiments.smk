THEORY = "results/{experiment}/theory.nc"
SHARD = "results/{experiment}/shards/{version}/{shard}.nc"
SIMULATION = "results/{experiment}/simulation.nc"
COMPARISON = "results/{experiment}/comparison.nc"
STUDY = "results/{experiment}/study.nc"
STUDY_TABLE = "results/{experiment}/study.csv"


rule solve_theory:
    """Solve the saddle-point equations on the grid, and on a finer one for lines."""
    input:
        job_inputs(THEORY),
    output:
        THEORY,
        "results/{experiment}/curve.nc",
    log:
        "logs/solve_theory/{experiment}.log",
    wildcard_constraints:
        experiment=one_of("results/{}/theory.nc"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(THEORY),
        runtime=job_minutes(THEORY),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule simulate_shard:
    """Simulate some trials of some grid points."""
    input:
        job_inputs(SHARD),
    output:
        SHARD,
    log:
        "logs/simulate_shard/{experiment}/{version}/{shard}.log",
    wildcard_constraints:
        experiment=one_of("results/{}/simulation.nc"),
        version="[0-9a-f]+",
        shard=r"instances\d+-\d+_trials\d+-\d+",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(SHARD),
        runtime=job_minutes(SHARD),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule merge_shards:
    """Gather every trial of an experiment."""
    input:
        job_inputs(SIMULATION),
    output:
        SIMULATION,
    log:
        "logs/merge_shards/{experiment}.log",
    wildcard_constraints:
        experiment=one_of("results/{}/simulation.nc"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(SIMULATION),
        runtime=job_minutes(SIMULATION),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule compare:
    """Hold the simulation against the theory."""
    input:
        job_inputs(COMPARISON),
    output:
        COMPARISON,
        "results/{experiment}/comparison.csv",
    log:
        "logs/compare/{experiment}.log",
    wildcard_constraints:
        experiment=one_of("results/{}/comparison.nc"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(COMPARISON),
        runtime=job_minutes(COMPARISON),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule run_study:
    """Run a computation that is not a model's sweep."""
    input:
        job_inputs(STUDY),
    output:
        STUDY,
    log:
        "logs/run_study/{experiment}.log",
    wildcard_constraints:
        experiment=one_of("results/{}/study.nc"),
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(STUDY),
        runtime=job_minutes(STUDY),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule export_study:
    """Write a study's table as CSV."""
    input:
        job_inputs(STUDY_TABLE),
    output:
        STUDY_TABLE,
    log:
        "logs/export_study/{experiment}.log",
    wildcard_constraints:
        experiment=one_of("results/{}/study.csv"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(STUDY_TABLE),
        runtime=job_minutes(STUDY_TABLE),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"
