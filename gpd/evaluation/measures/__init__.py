"""One file for each name that `evaluate.measures` may list. Each defines `MEASURE`."""
