# Fits each featurizer on train and caches its output, once for all methods and seeds.
#
# A job's output is a marker beside the cache. So a needless rerun finds the cache whole, and ends.


rule embed:
    """Runs the frozen encoder over every text."""
    input:
        multiext(f"{DATA}/", "train.parquet", "valid.parquet", "test.parquet", "taxonomy.json"),
        lambda w: layout(w.study).need_receipts(spec_of(w)),
    output:
        f"{DATA}/features/{{features}}.done",
    log:
        "logs/{study}/features/{dataset}/{features}.log",
    wildcard_constraints:
        features=r"states-\w+",
    conda:
        ENVIRONMENT
    threads: lambda w: cores_for(feature_needs(w))
    resources:
        **sized(feature_needs),
    params:
        script=script("featurize", CONFIG.resources),
        kind=lambda w: f"{type(spec_of(w)).__module__}:{type(spec_of(w)).__name__}",
        spec=lambda w: spec_of(w).model_dump_json(),
    shell:
        "{params.script:q} {params.kind:q} {params.spec:q} {output:q} 2>&1 | tee {log:q}"


# Splits texts into words or pieces, drops stop words, counts the vocabulary and finds its vectors.
use rule embed as stopwords with:
    wildcard_constraints:
        features=r"(?!states-)\w+-\w+",
