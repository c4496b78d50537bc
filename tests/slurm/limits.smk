# Jobs that run into the test cluster's limits. Each asks for more time than it can have.


rule progressing:
    """Runs out of time twice, each time with a new checkpoint."""
    output:
        "progressing.txt",
    resources:
        runtime=600,
        mem_mb=1000,
        qos="brief",
    shell:
        "python steps.py progressing 3 >{output}"


rule stuck:
    """Runs out of time, and has saved nothing new."""
    output:
        "stuck.txt",
    resources:
        runtime=600,
        mem_mb=1000,
        qos="brief",
    shell:
        "mkdir -p stuck; touch stuck/0; python steps.py stuck 0 >{output}"


rule preempted:
    output:
        "preempted.txt",
    resources:
        runtime=600,
        mem_mb=1000,
        slurm_partition="spare",
        gres="token:1",
    shell:
        "if mkdir rival; then sbatch --partition=general --gres=token:1 --mem=10 --chdir=/tmp"
        " --output=/dev/null --wrap=true; sleep 300; fi; touch {output}"


rule one_at_a_time:
    output:
        "one-at-a-time-{number}.txt",
    resources:
        runtime=600,
        mem_mb=1000,
        qos="few",
    shell:
        "touch {output}"
