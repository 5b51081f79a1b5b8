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
