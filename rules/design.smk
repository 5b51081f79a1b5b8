# The answer to the design question, for an experiment with a `design` section.


rule design:
    """The smallest code that meets the target, confirmed on fresh codes."""
    input:
        outputs_of_stage("design"),


rule answer_design:
    input:
        inputs_of_answer,
    output:
        output_of("answer_design"),
    log:
        log_file("answer_design"),
    priority: 3
    conda:
        ENVIRONMENT
    resources:
        **resources_of("answer_design"),
    params:
        job=job_file("answer_design"),
    message:
        "Choosing and confirming a design: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"


rule write_design:
    input:
        inputs_of("write_design"),
    output:
        tables=reported_tables("write_design"),
        recommended=directory(result(RECOMMENDED)),
        record=result(OUTPUTS["write_design"].format(sole_stem("write_design"))),
    log:
        log_file("write_design", sole_stem("write_design")),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("write_design"),
    params:
        job=job_file("write_design", sole_stem("write_design")),
    message:
        "Writing the design tables"
    shell:
        "run_job {params.job:q} {log:q}"
