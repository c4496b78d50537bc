# Writes down what each job is told.
#
# Settings reach a job as a recipe file that is named after its own hash. A change then shows as a
# missing file, which Snakemake notices even with `.snakemake/` gone.


# Writes down a job's settings, and removes the older ones.
rule recipe:
    output:
        "results/{study}/recipes/{job}/{key}.json",
    log:
        "logs/{study}/recipes/{job}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        text=lambda w: as_json(layout(w.study).told(w.job)),
    shell:
        """
        rm -f "$(dirname {output:q})"/*.json 2>{log:q}
        printf %s {params.text:q} >{output:q}
        """
