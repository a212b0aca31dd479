"""Tools that stay ashore: training and benchmarks."""
