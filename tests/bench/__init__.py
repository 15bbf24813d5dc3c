"""Benchmarks: each measures bergfs and a peer in the same run."""
