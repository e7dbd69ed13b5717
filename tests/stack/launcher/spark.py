"""The program behind `stack spark`. It runs in a Python of its own, which has PySpark."""

import sys

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import Column, SparkSession, functions, types

from launcher.statements import QueryError, Row, answer_all

NESTED = (types.ArrayType, types.MapType, types.StructType)
JSON_OPTIONS = {"ignoreNullFields": "false", "timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSSSSS"}


def main() -> int:
    session = SparkSession.builder.getOrCreate()
    try:
        return answer_all(lambda statement: _execute(session, statement))
    finally:
        session.stop()


def _execute(session: SparkSession, statement: str) -> list[Row]:
    try:
        result = session.sql(statement)
        # A query may give two columns one name.
        result = result.toDF(*(f"c{index}" for index in range(len(result.columns))))
        return list(result.select(*map(_as_text, result.schema)).collect())
    except (PySparkException, Py4JError) as error:
        raise QueryError(str(error)) from error


def _as_text(field: types.StructField) -> Column:
    """Spark makes the text, since Python's own types would bring another calendar and zone."""
    column = functions.col(field.name)
    return functions.to_json(column, JSON_OPTIONS) if isinstance(field.dataType, NESTED) else column.cast("string")


if __name__ == "__main__":
    sys.exit(main())
