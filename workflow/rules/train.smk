# Trains each entry at each seed into results/STUDY/runs/, and scores its predictions.
#
# Checkpoints and finished results lie in results/STUDY/store/, under the run's key. No rule declares
# them, so Snakemake never deletes them.

TRIALS = "results/{study}/trials/{dataset}/{method}"


rule train:
    input:
        unpack(training_inputs),
    output:
        f"{RUN}/predictions.parquet",
        f"{RUN}/history.csv",
        directory(f"{RUN}/model"),
        directory(f"{RUN}/artifacts"),
        record=f"{RUN}/run.json",
    log:
        "logs/{study}/train/{dataset}/{method}/seed-{seed}.log",
    wildcard_constraints:
        method="|".join(map(re.escape, library_entries(CONFIG))),
    conda:
        ENVIRONMENT
    threads: lambda w: cores_for(training_needs(w))
    resources:
        **sized(training_needs),
    params:
        script=script("train"),
    shell:
        "LABELSPACE_JOB={wildcards.dataset}/{wildcards.method} {params.script:q}"
        " {input.recipe:q} results/{wildcards.study} {wildcards.dataset} {wildcards.seed}"
        " {output.record:q} --choice={input.choice:q} 2>&1 | tee {log:q}"


rule trial:
    """Trains one point of an entry's grid, at seed 0."""
    input:
        unpack(training_inputs),
    output:
        record=f"{TRIALS}/point-{{point}}/run.json",
    log:
        "logs/{study}/trial/{dataset}/{method}/point-{point}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: cores_for(training_needs(w))
    resources:
        **sized(training_needs),
    params:
        script=script("train"),
    shell:
        "LABELSPACE_JOB={wildcards.dataset}/{wildcards.method} {params.script:q}"
        " {input.recipe:q} results/{wildcards.study} {wildcards.dataset} 0"
        " {output.record:q} --point {wildcards.point} 2>&1 | tee {log:q}"


rule pick:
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
    shell:
        "{params.script:q} {output:q} {input:q} 2>&1 | tee {log:q}"


rule evaluate:
    input:
        predictions=f"{RUN}/predictions.parquet",
        gold=f"{DATA}/gold.parquet",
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
        code=code_hash("labelspace.evaluation.judge"),
    shell:
        "{params.script:q} {input:q} {output:q} 2>&1 | tee {log:q}"
