rule figures:
    """The figures, and report.html."""
    input:
        outputs_of_stage("figures"),


rule draw_figures:
    input:
        inputs_of("draw_figures"),
    output:
        figures=report(directory(result(FIGURES)), patterns=["{name}.png"], category="Figures"),
        record=result(OUTPUTS["draw_figures"].format(sole_stem("draw_figures"))),
    log:
        log_file("draw_figures", sole_stem("draw_figures")),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("draw_figures"),
    params:
        job=job_file("draw_figures", sole_stem("draw_figures")),
    message:
        "Drawing the figures"
    shell:
        "run_job {params.job:q} {log:q}"


rule write_report:
    input:
        inputs_of("write_report"),
    output:
        page=report(result("report.html"), category="Summary"),
        record=result(OUTPUTS["write_report"].format(sole_stem("write_report"))),
    log:
        log_file("write_report", sole_stem("write_report")),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("write_report"),
    params:
        job=job_file("write_report", sole_stem("write_report")),
    message:
        "Writing the report"
    shell:
        "run_job {params.job:q} {log:q}"
