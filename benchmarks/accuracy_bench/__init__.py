"""The code of benchmarks/accuracy."""
