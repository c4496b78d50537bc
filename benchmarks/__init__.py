"""Speed, measured beside honest baselines. `python -m benchmarks.speed` runs it."""
