# Trains each entry at each seed into results/STUDY/runs/, and scores its predictions.
#
# Checkpoints lie in results/STUDY/checkpoints/. No rule declares them, so they outlive a failed job.


rule train:
    input:
        data=multiext(f"{DATA}/", *TRAINING_DATA),
        caches=feature_caches,
        choice=lambda w: layout(w.study).choice(w.dataset, w.method),
        members=member_files("run.json"),
        member_predictions=member_files("predictions.parquet"),
        member_models=member_files("model"),
        member_artifacts=member_files("artifacts"),
    output:
        f"{RUN}/predictions.parquet",
        f"{RUN}/history.csv",
        directory(f"{RUN}/model"),
        directory(f"{RUN}/artifacts"),
        record=f"{RUN}/run.json",
        repair=temp(touch(f"{RUN}{REPAIR}")),
    log:
        "logs/{study}/train/{dataset}/{method}/seed-{seed}.log",
    wildcard_constraints:
        method="|".join(map(re.escape, LIBRARY_ENTRIES)),
    conda:
        ENVIRONMENT
    threads: lambda w: cores_for(training_needs(w))
    resources:
        **sized(training_needs),
    params:
        script=script("train"),
        settings=lambda w: entry_of(w).to_json(),
        code=lambda w: entry_of(w).code_hash,
    shell:
        "LABELSPACE_JOB={wildcards.dataset}/{wildcards.method} {params.script:q}"
        " {params.settings:q} {input.data[0]:q} {output.record:q} {input.members:q}"
        " --seed={wildcards.seed} --choice={input.choice:q} 2>&1 | tee {log:q}"


rule trial:
    """Trains one point of an entry's grid at seed 0, and keeps only its record."""
    input:
        data=multiext(f"{DATA}/", *TRAINING_DATA),
        caches=feature_caches,
        members=member_files("run.json"),
        member_predictions=member_files("predictions.parquet"),
        member_models=member_files("model"),
        member_artifacts=member_files("artifacts"),
    output:
        record=f"{TRIALS}/point-{{point}}/run.json",
    log:
        "logs/{study}/trial/{dataset}/{method}/point-{point}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: cores_for(training_needs(w))
    resources:
        **sized(lambda w: training_needs(w)._replace(disk_bytes=0)),
    params:
        script=script("train"),
        settings=lambda w: entry_of(w).to_json(int(w.point)),
        code=lambda w: entry_of(w).code_hash,
    shell:
        "LABELSPACE_JOB={wildcards.dataset}/{wildcards.method} {params.script:q}"
        " {params.settings:q} {input.data[0]:q} {output.record:q} {input.members:q}"
        " --trial 2>&1 | tee {log:q}"


rule pick:
    """Chooses the grid point with the best score on valid."""
    input:
        lambda w: layout(w.study).trials(w.dataset, w.method),
    output:
        f"{TRIALS}/choice.json",
    log:
        "logs/{study}/pick/{dataset}/{method}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=1,
    params:
        script=script("pick"),
        code=lambda _: fingerprint("labelspace.study.runs.pick"),
    shell:
        "{params.script:q} {output:q} {input:q} 2>&1 | tee {log:q}"


rule evaluate:
    """Scores a predictions file, whichever rule made it."""
    input:
        predictions=f"{RUN}/predictions.parquet",
        gold=f"{DATA}/gold.parquet",
        data=multiext(f"{DATA}/", "valid.parquet", "taxonomy.json", "dataset.json"),
    output:
        f"{RUN}/metrics.json",
    log:
        "logs/{study}/evaluate/{dataset}/{method}/seed-{seed}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        login_jobs=1,
    params:
        script=script("evaluate"),
        code=lambda _: fingerprint("labelspace.evaluation.judge.evaluate"),
    shell:
        "{params.script:q} {input.predictions:q} {input.gold:q} {output:q} 2>&1 | tee {log:q}"
