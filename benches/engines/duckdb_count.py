"""Reads every value of the files listed on standard input; prints the rows, and the distinct values of a key."""

import argparse
import sys

import duckdb

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("format", choices=["parquet", "json"])
parser.add_argument("--key")
arguments = parser.parse_args()

distinct = f"count(distinct {arguments.key})" if arguments.key else "count(*)"
# Without the hash, Parquet's footers would answer and no page would be decoded.
query = f"select count(*), {distinct}, max(hash(whole)) from read_{arguments.format}($files) as whole"
duckdb.execute("set enable_progress_bar = false")
rows, keys, _ = duckdb.execute(query, {"files": sys.stdin.read().splitlines()}).fetchall()[0]
print(rows, keys)
