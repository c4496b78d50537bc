# Trains a data set's best run again on more texts, for a block that sets `refit`.

FINAL_RUN = f"results/{{study}}/runs/{{dataset}}/{FINAL}/seed-0"


rule refit:
    """Makes the run `final`, which learns from train and valid."""
    input:
        unpack(candidate_files),
        data=multiext(f"{DATA}/", *TRAINING_DATA),
    output:
        f"{FINAL_RUN}/predictions.parquet",
        f"{FINAL_RUN}/history.csv",
        directory(f"{FINAL_RUN}/model"),
        directory(f"{FINAL_RUN}/artifacts"),
        record=f"{FINAL_RUN}/run.json",
        repair=temp(touch(f"{FINAL_RUN}{REPAIR}")),
    log:
        f"logs/{{study}}/train/{{dataset}}/{FINAL}/seed-0.log",
    conda:
        ENVIRONMENT
    threads: lambda w: cores_for(refit_needs(w))
    resources:
        **sized(refit_needs),
    params:
        script=script("refit"),
        settings=lambda w: final_of(w).to_json(),
        code=lambda w: final_of(w).code_hash,
    shell:
        "LABELSPACE_JOB={wildcards.dataset}/final {params.script:q} {input.data[0]:q}"
        " {output.record:q} {input.records:q} --settings={params.settings:q} 2>&1 | tee {log:q}"


rule refit_all:
    """Makes a model that learns from the test split too. It gets no score."""
    input:
        unpack(candidate_files),
        data=multiext(f"{DATA}/", *TRAINING_DATA, "gold.parquet"),
    output:
        model=directory("results/{study}/models/{dataset}"),
        repair=temp(touch(f"results/{{study}}/models/{{dataset}}{REPAIR}")),
    log:
        "logs/{study}/refit_all/{dataset}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: cores_for(refit_needs(w))
    resources:
        **sized(refit_needs),
    params:
        script=script("refit"),
        code=lambda _: fingerprint("labelspace.study.final.refit_on_all_splits"),
    shell:
        "LABELSPACE_JOB={wildcards.dataset}/final-all {params.script:q} {input.data[0]:q}"
        " {output.model:q} {input.records:q} 2>&1 | tee {log:q}"
