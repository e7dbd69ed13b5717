"""Loads every type with beekeep, and checks what Hive, Spark and Trino read."""
