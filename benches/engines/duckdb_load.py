"""DuckDB as a peer: JSON Lines or CSV to Snappy Parquet, one folder a date."""

import argparse

import duckdb

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source")
parser.add_argument("table")
parser.add_argument("--columns", help="'name type, ...'; inferred if absent")
parser.add_argument("--time", required=True, help="SQL for the event time")
parser.add_argument("--skip-broken", action="store_true")
parser.add_argument("--csv", action="store_true")
arguments = parser.parse_args()

read, options = ("read_csv", "header = true") if arguments.csv else ("read_json", "format = 'newline_delimited'")
if arguments.columns:
    options += f", columns = {dict(column.split() for column in arguments.columns.split(', '))}"
condition = "true"
if arguments.skip_broken:
    # A broken line becomes a row of nulls.
    options += ", ignore_errors = true"
    condition = f"{arguments.time} is not null"

duckdb.execute(
    f"""copy (
        select *, cast({arguments.time} as date) as partitiondate from {read}($source, {options}) where {condition}
    ) to '{arguments.table}' (format parquet, compression snappy, partition_by (partitiondate))""",
    {"source": arguments.source},
)
