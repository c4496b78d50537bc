# Snakemake applies this to every run.
keep-going: true
rerun-incomplete: true
scheduler: greedy
