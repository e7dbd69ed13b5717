"""Loads eventdata each night, and holds later tasks back until yesterday is complete. For Airflow 3."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.bash import BashSensor
from airflow.sdk import DAG

with DAG(
    dag_id="load_eventdata",
    # Only a load after midnight plus --lateness (1 h) can complete a day.
    schedule="15 1 * * *",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    # One load takes all that is new.
    catchup=False,
    max_active_runs=1,
):
    # A retry goes on from the last commit, and repeats no row.
    load = BashOperator(
        task_id="load",
        bash_command="beekeep load --brokers kafka1:9092 --topic eventdata --metastore thrift://hive1:9083",
        retries=3,
        retry_delay=timedelta(minutes=5),
    )

    # Status 75 is "not yet"; any other failure ends the task. A run that is started by hand may have no logical date.
    wait = BashSensor(
        task_id="wait",
        bash_command=(
            "beekeep wait --table eventdata --metastore thrift://hive1:9083 --timeout 10s --partition partitiondate="
            "{{ ((dag_run.logical_date or dag_run.run_after) - macros.timedelta(days=1)) | ds }}"
        ),
        retry_exit_code=75,
        mode="reschedule",
        poke_interval=timedelta(minutes=5),
        timeout=timedelta(hours=1),
    )

    # Tasks that read the day go after `wait`.
    load.set_downstream(wait)
