"""Races of ebbscan against its peers. Run `python -m benchmarks.batch --help` from the repository root."""
