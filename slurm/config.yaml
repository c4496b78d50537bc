# The partition, account and GPU model are set under `cluster` in config/config.yaml.
__use_yte__: true
__definitions__:
  - import re, subprocess
__variables__:
  job_age: ?re.findall(r"MinJobAge\s*=\s*(\d+)", subprocess.getoutput("scontrol show config"))

executor: slurm
jobs: 50
retries: 2
latency-wait: 60
slurm-requeue: true
slurm-init-seconds-before-status-checks: 10
# squeue needs no accounting. It is polled up to 180 seconds apart, so a cluster that forgets
# finished jobs sooner is followed with sacct.
slurm-status-command: ?"sacct" if job_age and int(job_age[0]) < 200 else "squeue"
