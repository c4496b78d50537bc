# The test jobs of `labelspace doctor`, which adds this file through `extra_rules`.

from labelspace.scheduling.sizing import Needs

TINY_JOB = Needs(core_seconds=0, megabytes=4000, uses_gpu=True)


rule self_test:
    """Trains, saves and loads a tiny model, in a job that asks for what a training job asks for."""
    output:
        "self-test/{method}.json",
    log:
        "self-test/{method}.log",
    conda:
        ENVIRONMENT
    threads: lambda _: cores_for(TINY_JOB)
    resources:
        **sized(lambda _: TINY_JOB),
    params:
        script=script("self_test"),
    shell:
        "{params.script:q} {wildcards.method} {output:q} >{log:q} 2>&1"
