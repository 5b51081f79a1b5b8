rule scores:
    """A score for every probe, and the tables made from them."""
    input:
        outputs_of_stage("scores"),


rule score_probes:
    input:
        inputs_of("score_probes"),
    output:
        output_of("score_probes"),
    log:
        log_file("score_probes"),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("score_probes"),
    params:
        job=job_file("score_probes"),
    message:
        "Scoring: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"


rule write_tables:
    input:
        inputs_of("write_tables"),
    output:
        tables=reported_tables("write_tables"),
        record=result(OUTPUTS["write_tables"].format(sole_stem("write_tables"))),
    log:
        log_file("write_tables", sole_stem("write_tables")),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("write_tables"),
    params:
        job=job_file("write_tables", sole_stem("write_tables")),
    message:
        "Writing the tables"
    shell:
        "run_job {params.job:q} {log:q}"


rule work_out_theory:
    input:
        inputs_of("work_out_theory"),
    output:
        tables=reported_tables("work_out_theory"),
        record=result(OUTPUTS["work_out_theory"].format(sole_stem("work_out_theory"))),
    log:
        log_file("work_out_theory", sole_stem("work_out_theory")),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("work_out_theory"),
    params:
        job=job_file("work_out_theory", sole_stem("work_out_theory")),
    message:
        "Working out the theory"
    shell:
        "run_job {params.job:q} {log:q}"
