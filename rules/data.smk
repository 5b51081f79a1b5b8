# Real scans, in the place of the templates and prints that would be simulated.


rule survey_data:
    input:
        inputs_of("survey_data"),
    output:
        output_of("survey_data"),
    log:
        log_file("survey_data"),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("survey_data"),
    params:
        job=job_file("survey_data"),
    message:
        "Checking the data"
    shell:
        "run_job {params.job:q} {log:q}"


rule calibration:
    """A printer and scanner fitted to the real scans, to simulate their fakes."""
    input:
        outputs_of_stage("calibration"),


rule calibrate_devices:
    input:
        inputs_of("calibrate_devices"),
    output:
        output_of("calibrate_devices"),
    log:
        log_file("calibrate_devices"),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("calibrate_devices"),
    params:
        job=job_file("calibrate_devices"),
    message:
        "Calibrating: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"


rule import_images:
    input:
        inputs_of("import_images"),
    output:
        output_of("import_images"),
    log:
        log_file("import_images"),
    conda:
        ENVIRONMENT
    resources:
        **resources_of("import_images"),
    params:
        job=job_file("import_images"),
    message:
        "Importing: {wildcards.stem}"
    shell:
        "run_job {params.job:q} {log:q}"
