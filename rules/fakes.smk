rule fakes:
    """Estimates, reprinted and scanned."""
    input:
        outputs_of_stage("fakes"),


rule print_fakes:
    input:
        inputs_of("print_fakes"),
    output:
        output_of("print_fakes"),
    log:
        log_file("print_fakes"),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("print_fakes"),
    params:
        job=job_file("print_fakes"),
    message:
        "Printing and scanning fakes: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"
