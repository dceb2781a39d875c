"""What runs in the process of a Dask worker."""
