"""One parser a public data set. Each takes the files of one of its source's layouts."""
