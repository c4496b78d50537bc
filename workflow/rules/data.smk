# From upstream's files, or the user's, to a prepared data set in results/STUDY/data/DATASET/.


# Fetches a source whose files are missing. It is a checkpoint because upstream's copies differ, so
# the files' names are known only afterwards. They are no rule's output, so Snakemake never deletes
# a file in the resources folder.
checkpoint download:
    output:
        temp(touch(FETCHED)),
    log:
        "logs/{study}/download/{source}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=2,
        output_mb=download_mb,
    params:
        script=script("download", CONFIG.resources, f"--mirror={CONFIG.mirror or ''}"),
        source=lambda w: layout(w.study).sources[w.source].model_dump_json(),
    shell:
        "{params.script:q} {params.source:q} 2>&1 | tee {log:q}"


rule parse:
    """Reads a data set's files into labelled rows."""
    input:
        data_files,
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
        output_mb=texts_mb,
    params:
        script=script("parse", CONFIG.resources),
        settings=dataset_settings,
        code=lambda _: fingerprint("labelspace.datasets.parsing.parse"),
        # A function that takes `input` is not tracked, so a new address reruns nothing.
        source=lambda w, input: data_source(w).model_dump_json() if data_source(w) else "",
    shell:
        "{params.script:q} {params.settings:q} {output.rows:q}"
        " --source={params.source:q} 2>&1 | tee {log:q}"


rule imbalance:
    """Draws rows in the class ratio that the study asks for."""
    input:
        f"{DATA}/parsed.parquet",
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
        settings=dataset_settings,
        code=lambda _: fingerprint("labelspace.datasets.prepare.imbalance"),
    shell:
        "{params.script:q} {params.settings:q} {input:q} {output:q} 2>&1 | tee {log:q}"


rule split:
    """Writes train, valid and test, and keeps the test labels in a file of their own."""
    input:
        rows=rows_to_split,
        facts=f"{DATA}/parsed.json",
        known_splits=known_splits,
    output:
        multiext(f"{DATA}/", *TRAINING_DATA, "gold.parquet", "dataset.json"),
    log:
        "logs/{study}/split/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=1,
        output_mb=texts_mb,
    params:
        script=script("split"),
        settings=dataset_settings,
        code=lambda _: fingerprint("labelspace.datasets.prepare.split"),
    shell:
        "{params.script:q} {params.settings:q} {input:q} 2>&1 | tee {log:q}"
