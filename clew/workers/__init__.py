"""Where pure tasks run: a pool of processes, or a Dask cluster."""
