rule authenticators:
    """The models of the authenticators that learn."""
    input:
        outputs_of_stage("authenticators"),


rule train_authenticator:
    input:
        inputs_of("train_authenticator"),
    output:
        output_of("train_authenticator"),
    log:
        log_file("train_authenticator"),
    priority: 2
    conda:
        ENVIRONMENT
    threads: threads_of("train_authenticator")
    resources:
        **resources_of("train_authenticator"),
    params:
        job=job_file("train_authenticator"),
    message:
        "Training an authenticator: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"
