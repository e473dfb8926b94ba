"""Jobs on the workers of a Dask cluster. Only `access.py` may be imported where no cluster is named."""
