# Snakemake applies this to every run.
keep-going: true
rerun-incomplete: true
scheduler: greedy
show-failed-logs: true
# Touching a data file up to this size reruns nothing, because its checksum is compared.
max-checksum-file-size: 100MB
resources:
  # Downloading and parsing count 2, and scoring and tables 1. This keeps a login node usable.
  login_jobs: 4
  # All of this machine's cores and GPUs. Without a cluster, each job claims its share of them.
  cpu_share: 1000000
  gpu_share: 1000000
