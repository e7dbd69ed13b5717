//! What the quotes, backslashes, spaces and directives of a file are taken to mean.

use super::*;
use crate::model::{Escape, Layout};

impl Loads {
    /// Each row of one run as its values with `|` between them, and its names before it where they change.
    fn values(&mut self) -> Vec<String> {
        let (mut source, mut batch) = (self.open(&[""]).unwrap(), Batch::default());
        let (mut rows, mut names) = (Vec::new(), Vec::new());
        while source.read(&mut batch).unwrap() != Read::End {
            for record in &batch.records {
                let Some(Layout::Csv(layout)) = batch.layout.as_deref() else { panic!("{:?}", batch.layout) };
                if names != layout.names {
                    names.clone_from(&layout.names);
                    rows.push(names.join(" "));
                }
                rows.push(match layout.values(str::from_utf8(batch.value(record)).unwrap()) {
                    Ok(values) => Vec::from_iter(values.iter().map(|it| it.as_deref().unwrap_or("∅"))).join("|"),
                    Err(reason) => reason,
                });
            }
        }
        self.commit(&mut source);
        rows
    }
}

/// The rows below the header `a`, `b`, where `→` is a tab.
#[track_caller]
fn assert_reads(escape: Option<Escape>, rows: &str, values: &[&str]) {
    let header = if rows.contains('→') { "a\tb" } else { "a,b" };
    let mut loads = Loads::of("t.csv", format!("{header}\n{}\n", rows.replace('→', "\t")));
    loads.options.decoding.csv.escape = escape;
    assert_eq!(loads.values()[1..], *values, "{rows}");
}

#[test]
fn a_dump_has_all_its_escapes_read() {
    let postgres = [r"1→\N", r"2→a\tb\n", r"3→c\\d", r"4→\\N", "5→", r#"6→"hi, you""#, "→", r"\."];
    assert_reads(None, &postgres.join("\n"), &["1|∅", "2|a\tb\n", r"3|c\d", r"4|\N", "5|", r#"6|"hi, you""#, "|"]);
    assert_reads(None, "1→a\\→b\n2→two\\\nlines\\\n\n3→\\0", &["1|a\tb", "2|two\nlines\n", "3|\0"]);
    assert_reads(None, "1,\"a \\\"b\\\",\\\nc\\\\\"\n2,\\N\n3,\"\"", &["1|a \"b\",\nc\\", "2|∅", "3|"]);
    assert_reads(None, "1,a\\,b\n2,\\N", &["1|a,b", "2|∅"]);
    assert_reads(Some(Escape::Backslash), r"1→a\tb\x41\303\251", &["1|a\tbAé"]);
}

#[test]
fn backslashes_stay_where_nothing_shows_them_to_be_escapes() {
    assert_reads(None, "1→a\\tb\n2→c\\\\d", &[r"1|a\tb", r"2|c\\d"]);
    assert_reads(None, "1→C:\\temp\\new\n2→\\N", &[r"1|C:\temp\new", "2|∅"]);
    assert_reads(None, "1→a\\tb\n2→\\d+\n3→\\N\n4→dir\\", &[r"1|a\tb", r"2|\d+", "3|∅", r"4|dir\"]);
    assert_reads(None, "1,\"dir\\\"\n2,\"a\\\"\"b\"\n3,\"\\N\"", &[r"1|dir\", r#"2|a\"b"#, r"3|\N"]);
    assert_reads(None, "1,\"a\\tb\"\n2,\\N", &[r"1|a\tb", "2|∅"]);
    assert_reads(Some(Escape::None), "1→\\N\n2→a\\tb", &[r"1|\N", r"2|a\tb"]);
}

#[test]
fn a_quote_after_a_backslash_is_text_where_only_that_makes_rows() {
    assert_reads(None, r#"1,"a \"b\" c""#, &[r#"1|a "b" c"#]);
    assert_reads(None, "1,\"\\\"x\\\",\ny\\\\\"\n2,c\\d\n3,", &["1|\"x\",\ny\\", r"2|c\d", "3|∅"]);
    assert_reads(None, "1→\"a \\\"b\\\"\"\n2→c", &[r#"1|a "b""#, "2|c"]);
}

#[test]
fn escapes_are_noticed_however_far_down_they_begin() {
    for (last, value) in [("\\N\ta\\tb", "∅|a\tb"), ("1\t\"a \\\"b\\\"\"", "1|a \"b\"")] {
        let mut loads =
            Loads::of("t.tsv", format!("a\tb\n{}{last}\n", format!("1\t{}\n", "x".repeat(1000)).repeat(1100)));
        assert_eq!(loads.values().last().unwrap(), value);
    }
}

#[test]
fn quotes_in_tsv_are_text_unless_a_writer_would_have_added_them() {
    assert_reads(None, "1→\"hi\"\n2→x\n3→\"a→b\"\n4→\"5\"\" nail\"", &["1|\"hi\"", "2|x", "3|a\tb", "4|5\" nail"]);
    assert_reads(None, "1→\"hi, you\"\n2→5\" nail", &["1|\"hi, you\"", "2|5\" nail"]);
    assert_reads(None, "1→\"hi\"\n2→\"ho\"", &["1|hi", "2|ho"]);
}

#[test]
fn spaces_are_kept_unless_the_header_has_them_too() {
    for (content, values) in [
        ("a,b\n x , y \n", " x | y "),
        ("a, b\n x,  y \n", " x| y "),
        ("a    | b\n x x | y  \n", "x x|y"),
        ("a,b  \n x ,y  \n", " x |y"),
        ("\"a\",\"b\"\n\"x\",\"\"\n", "x|∅"),
        ("a,b\n\"\",\" \"\n", "| "),
    ] {
        assert_eq!(Loads::of("t.csv", content).values(), ["a b", values], "{content}");
    }
    assert_eq!(Loads::of("t.csv", "\"a\",\"b\"\n\"x\",\"\"\n\"y\",\n").values(), ["a b", "x|", "y|∅"]);
}

#[test]
fn a_log_is_read_by_the_directives_in_force_also_when_it_is_resumed() {
    let mut loads = Loads::of("u_ex.log", "#Software: IIS\r\n#Fields: date cs(Referer) s\r\n2024-03-10 - \"tag\"\r\n");
    loads.append("u_ex.log", "#Date: 2024-03-10\r\n#Fields: s date\r\nC:\\new 2024-03-11\r\n");
    assert_eq!(loads.values(), ["date cs(Referer) s", "2024-03-10|∅|\"tag\"", "s date", r"C:\new|2024-03-11"]);
    loads.append("u_ex.log", "200 2024-03-12\r\n");
    assert_eq!(loads.values(), ["s date", "200|2024-03-12"]);

    loads.write("E2.gz", gzip("#Version: 1.0\n#Fields: date agent\n2024-03-10\ta b%20c\n"));
    assert_eq!(loads.values(), ["date agent", "2024-03-10|a b%20c"]);

    let header = "#separator \\x09\n#empty_field\t(empty)\n#unset_field\t-\n#fields\tid.p\tq\n#types\tport\tstring\n";
    loads.write("dns.log", format!("{header}-\t(empty)\n"));
    assert_eq!(loads.values(), ["id.p q", "∅|"]);
    loads.append("dns.log", "53\t\\x2d\n53\ta\\x09\\\\\n53\t\\xff\n#close\t2024-03-10\n");
    assert_eq!(loads.values(), ["id.p q", "53|-", "53|a\t\\", r"53|\xff"]);
}
