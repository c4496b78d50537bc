# From upstream's files, or the user's, to a prepared data set in results/STUDY/data/DATASET/.


# Fetches whichever of a source's files are not in place, and writes a receipt for them.
rule download:
    output:
        "results/{study}/sources/{source}/{number}.json",
    log:
        "logs/{study}/download/{source}/{number}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=2,
    params:
        script=script("download", CONFIG.resources, f"--mirror={CONFIG.mirror or ''}"),
        source=lambda w: layout(w.study).sources[w.source].model_dump_json(),
    shell:
        "{params.script:q} {params.source:q} {output:q} 2>&1 | tee {log:q}"


rule parse:
    input:
        recipe=data_recipe,
        receipt=lambda w: layout(w.study).data_receipts(w.dataset),
    output:
        rows=f"{DATA}/parsed.parquet",
        facts=f"{DATA}/parsed.json",
    log:
        "logs/{study}/parse/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=2,
    params:
        script=script("parse", CONFIG.resources),
    shell:
        "{params.script:q} {input.recipe:q} {output.rows:q}"
        " --receipt={input.receipt:q} 2>&1 | tee {log:q}"


rule imbalance:
    input:
        recipe=data_recipe,
        rows=f"{DATA}/parsed.parquet",
    output:
        f"{DATA}/imbalanced.parquet",
    log:
        "logs/{study}/imbalance/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=1,
    params:
        script=script("imbalance"),
    shell:
        "{params.script:q} {input:q} {output:q} 2>&1 | tee {log:q}"


rule split:
    input:
        recipe=data_recipe,
        rows=rows_to_split,
        facts=f"{DATA}/parsed.json",
    output:
        multiext(f"{DATA}/", "train.parquet", "valid.parquet", "test.parquet", "gold.parquet"),
        multiext(f"{DATA}/", "taxonomy.json", "dataset.json"),
    log:
        "logs/{study}/split/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=1,
    params:
        script=script("split"),
    shell:
        "{params.script:q} {input:q} 2>&1 | tee {log:q}"
