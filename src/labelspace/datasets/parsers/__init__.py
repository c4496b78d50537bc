"""One parser per public data set. Each reads every layout in which its source is offered."""
