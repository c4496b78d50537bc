"""What the workflow's rules call: planning a study, sizing jobs, and carrying out runs."""
