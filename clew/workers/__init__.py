"""Where tasks that touch no state run: in processes here, or on a Dask cluster.

`pool.Workers` run a `tasks.Reader`: `submit` jobs to them, and `collect` the finished ones.
`fetchers.Fetchers` makes a live crawl's requests. `cluster.connected` joins a cluster, which both can then use.
"""
