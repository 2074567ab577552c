"""The replication study: `python -m studies.paper`."""
