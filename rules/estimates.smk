rule estimates:
    """What each attack makes of the attacker's scans."""
    input:
        outputs_of_stage("estimates"),


rule train_attack:
    input:
        inputs_of("train_attack"),
    output:
        output_of("train_attack"),
    log:
        log_file("train_attack"),
    priority: 2
    conda:
        ENVIRONMENT
    threads: threads_of("train_attack")
    resources:
        **resources_of("train_attack"),
    params:
        job=job_file("train_attack"),
    message:
        "Training an attack: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"


rule estimate_templates:
    input:
        inputs_of("estimate_templates"),
    output:
        output_of("estimate_templates"),
    log:
        log_file("estimate_templates"),
    conda:
        ENVIRONMENT
    threads: threads_of("estimate_templates")
    resources:
        **resources_of("estimate_templates"),
    params:
        job=job_file("estimate_templates"),
    message:
        "Estimating templates: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"
