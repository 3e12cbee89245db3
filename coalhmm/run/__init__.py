"""Blocks of pairs, decoded on threads, shards or Dask, and reduced into one result."""
