# One rule for each kind of job. The plan has each job's inputs, and its job file the arguments of
# the function of the rule's name in cdplab.workflow.stages.

MESSAGES = {
    "draw_templates": "Drawing templates: {wildcards.stem}",
    "print_originals": "Printing and scanning originals: {wildcards.stem}",
    "survey_data": "Checking the data",
    "import_images": "Importing: {wildcards.stem}",
    "calibrate_devices": "Calibrating: {wildcards.stem}",
    "train_attack": "Training an attack: {wildcards.stem}",
    "estimate_templates": "Estimating templates: {wildcards.stem}",
    "print_fakes": "Printing and scanning fakes: {wildcards.stem}",
    "train_authenticator": "Training an authenticator: {wildcards.stem}",
    "score_probes": "Scoring: {wildcards.stem}",
    "write_tables": "Writing the tables",
    "work_out_theory": "Working out the theory",
    "answer_design": "Choosing and confirming a design: {wildcards.stem}",
    "write_design": "Writing the design tables",
    "draw_figures": "Drawing the figures",
    "write_report": "Writing the report",
}
# The longest jobs start first.
PRIORITIES = {"answer_design": 3, "train_attack": 2, "train_authenticator": 2}


for name in RULES:

    rule:
        name:
            name
        input:
            inputs_of(name),
        output:
            file_of(name, RULES[name].output),
            *map(for_snakemakes_report, published_by(name)),
        log:
            file_of(name, LOG_FILE),
        priority: PRIORITIES.get(name, 0)
        conda:
            ENVIRONMENT
        threads: threads_of(name)
        resources:
            **resources_of(name),
        params:
            job=file_of(name, JOB_FILE),
        message:
            MESSAGES[name]
        shell:
            "run_job {params.job:q} {log:q}"
