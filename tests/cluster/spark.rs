//! Tables that Spark made, read back by Spark.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::{Stack, beekeep, metastore, unique_name};

#[test]
#[ignore = "needs servers"]
fn spark_sees_what_its_own_table_gains_and_reads_old_times() {
    let mut command = Stack::shared().command();
    let mut spark = command.args(["spark", "3"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (spark.stdin.take().unwrap(), BufReader::new(spark.stdout.take().unwrap()).lines());
    let mut ask = |statement: &str| {
        writeln!(input, "{statement};").unwrap();
        let lines =
            output.by_ref().map(Result::unwrap).inspect(|line| assert!(!line.starts_with(r"\failed"), "{line}"));
        Vec::from_iter(lines.take_while(|line| line != r"\ok"))
    };
    let (table, folder) = (unique_name("of_spark"), tempfile::tempdir().unwrap());
    ask(&format!(
        "create table {table} (Id int comment 'kept', Place struct<City:string>, born timestamp, founded date, day string) \
         using parquet partitioned by (day) location '{}'",
        folder.path().display()
    ));
    ask(&format!("insert into {table} values (1, named_struct('City', 'Oslo'), null, null, '2024-03-10')"));

    let record = r#"{"EventDate":"2024-03-10","id":5000000000,"place":{"city":"Bern","zip":3000},"tags":["a"],
        "born":"1850-06-01 12:30:00","founded":"1500-03-01"}"#;
    let load = format!(
        "load --file - --table {table} --metastore {} --partition-by day=date --evolve --start earliest",
        metastore(3)
    );
    beekeep(load.split(' ')).stdin(record.replace('\n', "") + "\n").run().succeeds();

    // The defaults of Spark 3, which refuses old times from a file that does not name its calendar.
    ask("set spark.sql.parquet.int96RebaseModeInRead=EXCEPTION");
    ask("set spark.sql.parquet.datetimeRebaseModeInRead=EXCEPTION");
    ask(&format!("refresh table {table}"));
    assert_eq!(ask(&format!("describe {table}"))[0], "Id\tbigint\tkept");
    assert_eq!(
        ask(&format!("select id, place, tags, born, founded, day from {table} order by id")),
        [
            "1\t{\"City\":\"Oslo\",\"zip\":null}\tNULL\tNULL\tNULL\t2024-03-10",
            "5000000000\t{\"City\":\"Bern\",\"zip\":3000}\t[\"a\"]\t1850-06-01 12:30:00\t1500-03-01\t2024-03-10"
        ]
    );
    drop(input);
    assert!(spark.wait().unwrap().success());
}
