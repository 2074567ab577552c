"""Longer runs of the pipeline. Each YAML file here lists what it changes in `params.yaml`."""
