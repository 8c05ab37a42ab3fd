"""Runs a campaign's shards on Dask: `python -m viewsmith.cluster --help`."""
