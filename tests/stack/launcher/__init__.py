"""Installs and runs real Kafka, HDFS and Hive on loopback, for tests and benchmarks."""
