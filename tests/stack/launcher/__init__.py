"""Installs and runs real servers and their clients on loopback, for tests and benchmarks."""
