"""Trains each entry at each seed into results/STUDY/runs/, and scores its predictions.

Checkpoints and finished results lie in results/STUDY/store/, under the run's key. No rule declares
them, so Snakemake never deletes them.
"""

TRIALS = "results/{study}/trials/{dataset}/{method}"


def training_needs(wildcards):
    return layout(wildcards.study).training_needs(wildcards.dataset, wildcards.method)


def training_inputs(wildcards):
    check_machine(wildcards.study)
    point = int(wildcards.point) if "point" in wildcards.keys() else None
    seed = int(wildcards.get("seed", 0))
    return layout(wildcards.study).training_inputs(wildcards.dataset, wildcards.method, seed, point)


rule train:
    input:
        unpack(training_inputs),
    output:
        RUN + "/predictions.parquet",
        RUN + "/history.csv",
        directory(RUN + "/model"),
        directory(RUN + "/artifacts"),
        record=RUN + "/run.json",
    wildcard_constraints:
        method="|".join(map(re.escape, library_entries(CONFIG))),
    log:
        "logs/{study}/train/{dataset}/{method}/seed-{seed}.log",
    threads: lambda w: cores_for(training_needs(w))
    resources:
        **sized(training_needs),
    conda:
        ENVIRONMENT
    shell:
        "LABELSPACE_JOB={wildcards.dataset}/{wildcards.method} {PYTHON:q} {SCRIPTS:q}/train.py"
        " {input.recipe:q} results/{wildcards.study} {wildcards.dataset} {wildcards.seed}"
        " {output.record:q} --choice={input.choice:q} 2>&1 | tee {log:q}"


rule trial:
    """Trains one point of an entry's grid, at seed 0."""
    input:
        unpack(training_inputs),
    output:
        record=TRIALS + "/point-{point}/run.json",
    log:
        "logs/{study}/trial/{dataset}/{method}/point-{point}.log",
    threads: lambda w: cores_for(training_needs(w))
    resources:
        **sized(training_needs),
    conda:
        ENVIRONMENT
    shell:
        "LABELSPACE_JOB={wildcards.dataset}/{wildcards.method} {PYTHON:q} {SCRIPTS:q}/train.py"
        " {input.recipe:q} results/{wildcards.study} {wildcards.dataset} 0"
        " {output.record:q} --point {wildcards.point} 2>&1 | tee {log:q}"


rule pick:
    localrule: True
    input:
        lambda w: layout(w.study).trials(w.dataset, w.method),
    output:
        TRIALS + "/choice.json",
    log:
        "logs/{study}/pick/{dataset}/{method}.log",
    resources:
        login_jobs=1,
    conda:
        ENVIRONMENT
    shell:
        "{PYTHON:q} {SCRIPTS:q}/pick.py {output:q} {input:q} 2>&1 | tee {log:q}"


rule evaluate:
    localrule: True
    input:
        predictions=RUN + "/predictions.parquet",
        gold=DATA + "/gold.parquet",
    output:
        RUN + "/metrics.json",
    params:
        code=code_hash("labelspace.evaluation.judge"),
    log:
        "logs/{study}/evaluate/{dataset}/{method}/seed-{seed}.log",
    resources:
        login_jobs=1,
    conda:
        ENVIRONMENT
    shell:
        "{PYTHON:q} {SCRIPTS:q}/evaluate.py {input:q} {output:q} 2>&1 | tee {log:q}"
