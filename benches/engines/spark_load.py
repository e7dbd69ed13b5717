"""Spark as a peer: a batch read of a topic, to Snappy Parquet or gzip JSON, one folder a date."""

import argparse
import os

from pyspark import SparkContext
from pyspark.sql import SparkSession

parser = argparse.ArgumentParser(description=__doc__)
for name in ("brokers", "topic", "table", "format", "columns", "jars"):
    parser.add_argument(f"--{name}", required=True)
arguments = parser.parse_args()

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
settings = {
    "spark.master": "local[*]",
    "spark.driver.memory": "4g",
    "spark.driver.extraClassPath": f"{arguments.jars}/*",
    "spark.sql.session.timeZone": "UTC",
    "spark.ui.enabled": "false",
}
spark = SparkSession.builder.config(map=settings).getOrCreate()

source = {"kafka.bootstrap.servers": arguments.brokers, "subscribe": arguments.topic}
spark.read.load(format="kafka", **source).createTempView("records")
rows = spark.sql(
    f"""select event.*, to_date(event.EventDate) as partitiondate
    from (select from_json(cast(value as string), '{arguments.columns}') as event from records)"""
)
compression = {"parquet": "snappy", "json": "gzip"}[arguments.format]
rows.write.save(arguments.table, format=arguments.format, partitionBy="partitiondate", compression=compression)

# The JVM's memory counts as this process's only if it is waited for. It exits when its input closes.
jvm = SparkContext._gateway.proc
spark.stop()
jvm.communicate()
