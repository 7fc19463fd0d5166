"""A simulated agent for the demo, the tests and the benchmarks. Its answer key never looks at what it logs."""
