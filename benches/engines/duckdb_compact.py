"""DuckDB as a peer: writes the Parquet files of a table anew, one folder a date."""

import argparse

import duckdb

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source")
parser.add_argument("table")
arguments = parser.parse_args()

duckdb.execute(
    f"""copy (select * from read_parquet($files, hive_partitioning = true))
    to '{arguments.table}' (format parquet, compression snappy, partition_by (partitiondate))""",
    {"files": f"{arguments.source}/partitiondate=*/*.parquet"},
)
