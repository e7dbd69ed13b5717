"""Installs and runs real Kafka, HDFS, Hive, Spark and Trino on loopback, for tests and benchmarks."""
