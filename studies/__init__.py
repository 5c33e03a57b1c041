"""The papers' studies and the benchmarks: `python -m studies.NAME --out DIR [--quick]`."""
