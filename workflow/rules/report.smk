DERIVATION = "results/derivation.tex"
CLAIMS = "results/claims.nc"
REPORT = "results/report.html"
VERDICT = "results/claims.txt"


rule derive:
    """Derive the saddle-point equations by computer algebra."""
    input:
        job_inputs(DERIVATION),
    output:
        DERIVATION,
        "results/derivation.json",
    log:
        "logs/derive.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(DERIVATION),
        runtime=job_minutes(DERIVATION),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule check_claims:
    """Hold each of the article's statements against the results."""
    input:
        job_inputs(CLAIMS),
    output:
        CLAIMS,
    log:
        "logs/check_claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(CLAIMS),
        runtime=job_minutes(CLAIMS),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule write_report:
    """Gather figures, claims and derivation in one page."""
    input:
        job_inputs(REPORT),
    output:
        REPORT,
    log:
        "logs/write_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(REPORT),
        runtime=job_minutes(REPORT),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule confirm_claims:
    """Fail if a claim does. It runs last, so that nothing is lost."""
    input:
        job_inputs(VERDICT),
    output:
        VERDICT,
    log:
        "logs/confirm_claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(VERDICT),
        runtime=job_minutes(VERDICT),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"
