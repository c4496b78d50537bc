# The test jobs of `labelspace doctor`, which adds this file through `extra_rules`.


def test_job_needs(wildcards):
    return sizing.FixedNeeds(
        core_seconds=3600, megabytes=8000, uses_gpu=wildcards.job == "networks"
    )


rule self_test:
    """Takes a step with some methods, in a job that asks for what their training jobs ask for."""
    input:
        "self-test/{job}.steps",
    output:
        "self-test/{job}.json",
    log:
        "self-test/{job}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: cores_for(test_job_needs(w))
    resources:
        **sized(test_job_needs),
    params:
        script=script("self_test"),
    shell:
        "{params.script:q} {input:q} {output:q} >{log:q} 2>&1"
