rule templates:
    """Random codes, in disjoint splits."""
    input:
        outputs_of_stage("templates"),


rule draw_templates:
    input:
        inputs_of("draw_templates"),
    output:
        output_of("draw_templates"),
    log:
        log_file("draw_templates"),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("draw_templates"),
    params:
        job=job_file("draw_templates"),
    message:
        "Drawing templates: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"
