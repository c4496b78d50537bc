# Partition, account, QoS and GPU model are set under `cluster` in config/config.yaml.
executor: slurm
jobs: 50
retries: 2
latency-wait: 60
slurm-requeue: true
slurm-init-seconds-before-status-checks: 10
