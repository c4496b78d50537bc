# fastText (Joulin et al. 2017), as a baseline with a rule and an environment of its own.
#
# List `fasttext` among a study's methods, and run with `--sdm conda`.


rule fasttext:
    input:
        script=ROOT / "workflow/baselines/fasttext_baseline.py",
        data=multiext(f"{DATA}/", "taxonomy.json", "train.parquet", "valid.parquet", "test.parquet"),
    output:
        "results/{study}/runs/{dataset}/fasttext/seed-{seed}/predictions.parquet",
    log:
        "logs/{study}/train/{dataset}/fasttext/seed-{seed}.log",
    conda:
        "../../envs/fasttext.yaml"
    resources:
        **cluster_resources(minutes=120, mem_mb=8000),
    shell:
        "python {input:q} {wildcards.seed} {output:q} >{log:q} 2>&1"
