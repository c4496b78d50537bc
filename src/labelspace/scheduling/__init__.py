"""What Snakemake and Slurm need: resources, launching and progress."""
