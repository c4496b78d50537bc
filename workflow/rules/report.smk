# Makes a study's tables, figures and report from its run folders, and gives it its targets.


rule table:
    input:
        outline=outline,
        runs=lambda w: layout(w.study).shown_in(w.name),
    output:
        multiext("results/{study}/tables/{name}", ".md", ".tex"),
        report("results/{study}/tables/{name}.csv", category="{study}", subcategory="Tables"),
    log:
        "logs/{study}/tables/{name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=1,
    params:
        script=script("show"),
    shell:
        "{params.script:q} table {input.outline:q} results/{wildcards.study}"
        " --name {wildcards.name:q} 2>&1 | tee {log:q}"


rule figure:
    input:
        outline=outline,
        runs=lambda w: layout(w.study).shown_in(w.name),
    output:
        "results/{study}/figures/{name}.pdf",
        report("results/{study}/figures/{name}.png", category="{study}", subcategory="Figures"),
    log:
        "logs/{study}/figures/{name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=1,
    params:
        script=script("show"),
    shell:
        "{params.script:q} figure {input.outline:q} results/{wildcards.study}"
        " --name {wildcards.name:q} 2>&1 | tee {log:q}"


rule page:
    input:
        outline=outline,
        shown=lambda w: layout(w.study).tables_and_figures(),
    output:
        "results/{study}/report.html",
    log:
        "logs/{study}/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=1,
    params:
        script=script("show"),
    shell:
        "{params.script:q} page {input.outline:q} results/{wildcards.study} 2>&1 | tee {log:q}"


for study_name in STUDIES:
    if study_name == "all" or workflow.is_rule(study_name):
        stop(f"{STUDIES[study_name]} has the name of a rule. Rename the file.")

    rule:
        name:
            study_name
        input:
            lambda _, study=study_name: products(study),
        localrule: True

    for action in ("partial", "record"):

        # Having no output, these run every time, on whichever runs exist.
        rule:
            name:
                f"{study_name}-{action}"
            input:
                lambda _, study=study_name: layout(study).recipe("study"),
            log:
                f"logs/{study_name}/{action}.log",
            localrule: True
            conda:
                ENVIRONMENT
            params:
                script=script("show"),
                action=action,
                study=study_name,
            shell:
                "{params.script:q} {params.action} {input:q} results/{params.study}"
                " 2>&1 | tee {log:q}"
