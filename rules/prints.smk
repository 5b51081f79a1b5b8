rule prints:
    """Originals, as the verifier and the attacker scan them."""
    input:
        outputs_of_stage("prints"),


rule print_originals:
    input:
        inputs_of("print_originals"),
    output:
        output_of("print_originals"),
    log:
        log_file("print_originals"),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("print_originals"),
    params:
        job=job_file("print_originals"),
    message:
        "Printing and scanning originals: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"
