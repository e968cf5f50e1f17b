FIGURE = "results/figures/{figure}.png"
ANIMATION = "results/figures/{figure}.gif"


rule draw_figure:
    """Draw a figure from stored results."""
    input:
        job_inputs(FIGURE),
    output:
        report(FIGURE, caption="../report/figure.rst", category="Figures"),
        "results/figures/{figure}.pdf",
    log:
        "logs/draw_figure/{figure}.log",
    wildcard_constraints:
        figure=one_of("results/figures/{}.png"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(FIGURE),
        runtime=job_minutes(FIGURE),
    params:
        caption=figure_caption,
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"


rule animate_figure:
    """Write an animated GIF from stored results."""
    input:
        job_inputs(ANIMATION),
    output:
        ANIMATION,
    log:
        "logs/animate_figure/{figure}.log",
    wildcard_constraints:
        figure=one_of("results/figures/{}.gif"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=job_memory(ANIMATION),
        runtime=job_minutes(ANIMATION),
    params:
        run=RUN,
    shell:
        "{params.run:q} {input.ticket:q} >{log:q} 2>&1"
