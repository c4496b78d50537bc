# Gives each study its targets: STUDY, STUDY-partial and STUDY-record.

RULE_NAMES = (
    "all download parse imbalance split embed stopwords train trial pick evaluate outline table"
    " figure page refit refit_all rule_settings repair"
).split()


# Snakemake deletes a temporary file once a rule has used it, but not if a target asks for it.
rule repair:
    input:
        f"{{folder}}{REPAIR}",
    output:
        touch(REPAIRED),
    localrule: True


for study_name in STUDIES:
    if study_name in RULE_NAMES:
        stop(f"{STUDIES[study_name]} has the name of a rule. Rename the file.")

    rule:
        name:
            study_name
        input:
            lambda _, study=study_name: study_outputs(study),
        localrule: True

    for action in ("partial", "record"):

        # Having no output, these run every time, on whichever runs exist.
        rule:
            name:
                f"{study_name}-{action}"
            input:
                outline=OUTLINE.format(study=study_name),
            log:
                f"logs/{study_name}/{action}.log",
            localrule: True
            conda:
                ENVIRONMENT
            params:
                script=script("show", action),
                folder=subpath(input.outline, parent=True),
            shell:
                "{params.script:q} {input.outline:q} {params.folder:q} 2>&1 | tee {log:q}"
