"""From upstream's files, or the user's, to a prepared data set in results/STUDY/data/DATASET/."""


def data_recipe(wildcards):
    return layout(wildcards.study).recipe(f"data/{wildcards.dataset}")


def rows_to_split(wildcards):
    skewed = layout(wildcards.study).plan.study.datasets[wildcards.dataset].imbalance
    return DATA + ("/imbalanced.parquet" if skewed else "/parsed.parquet")


rule download:
    """Fetches whichever of a source's files are not in place, and writes a receipt for them."""
    localrule: True
    output:
        "results/{study}/sources/{source}/{number}.json",
    params:
        source=lambda w: layout(w.study).sources[w.source].model_dump_json(),
    log:
        "logs/{study}/download/{source}/{number}.log",
    resources:
        login_jobs=2,
    conda:
        ENVIRONMENT
    shell:
        "{PYTHON:q} {SCRIPTS:q}/download.py {params.source:q} {RESOURCES:q} {output:q}"
        " --mirror={MIRROR:q} 2>&1 | tee {log:q}"


rule parse:
    localrule: True
    input:
        recipe=data_recipe,
        receipt=lambda w: layout(w.study).data_receipts(w.dataset),
    output:
        rows=DATA + "/parsed.parquet",
        facts=DATA + "/parsed.json",
    log:
        "logs/{study}/parse/{dataset}.log",
    resources:
        login_jobs=2,
    conda:
        ENVIRONMENT
    shell:
        "{PYTHON:q} {SCRIPTS:q}/parse.py {input.recipe:q} {RESOURCES:q} {output.rows:q}"
        " --receipt={input.receipt:q} 2>&1 | tee {log:q}"


rule imbalance:
    localrule: True
    input:
        recipe=data_recipe,
        rows=DATA + "/parsed.parquet",
    output:
        DATA + "/imbalanced.parquet",
    log:
        "logs/{study}/imbalance/{dataset}.log",
    resources:
        login_jobs=1,
    conda:
        ENVIRONMENT
    shell:
        "{PYTHON:q} {SCRIPTS:q}/imbalance.py {input:q} {output:q} 2>&1 | tee {log:q}"


rule split:
    localrule: True
    input:
        recipe=data_recipe,
        rows=rows_to_split,
        facts=DATA + "/parsed.json",
    output:
        multiext(DATA + "/", "train.parquet", "valid.parquet", "test.parquet", "gold.parquet"),
        multiext(DATA + "/", "taxonomy.json", "dataset.json"),
    log:
        "logs/{study}/split/{dataset}.log",
    resources:
        login_jobs=1,
    conda:
        ENVIRONMENT
    shell:
        "{PYTHON:q} {SCRIPTS:q}/split.py {input:q} 2>&1 | tee {log:q}"
