"""Speed and memory beside other samplers. Run `python -m benchmarks --help`."""
