"""The benchmarks behind scripts/bench. docs/performance.md describes the method."""
