//! However content is cut up, by reads, limits or a writer, the same records come out.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;

const PIECES: &[&[u8]] = &[b"\n", b"\r", b" ", b"x", b"1", b"{", b"\"", b"\xFF", b"\xFF}x"];

/// Lines of JSON objects, or empty ones. The last may lack its line ending.
fn json_lines() -> impl Strategy<Value = String> {
    let value = prop_oneof![4 => r#"\{"a":("[a-cé\}]{0,4}"|[1-9][0-9]{0,2}|\{\})\}"#, 1 => "[ \t]{0,2}"];
    let line = (select(&["", "", "\u{FEFF}"][..]), value, select(&["\n", "\r\n"][..]));
    (vec(line, 0..8), any::<bool>()).prop_map(|(lines, is_ended)| {
        let text: String = lines.into_iter().map(|(mark, value, ending)| format!("{mark}{value}{ending}")).collect();
        if is_ended { text } else { text.trim_end().into() }
    })
}

fn expected(content: &[u8]) -> Vec<String> {
    let lines = (1..).zip(content.split(|byte| *byte == b'\n')).map(|(number, line)| {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        (number, line.strip_prefix(content::BYTE_ORDER_MARK).unwrap_or(line))
    });
    let filled = lines.filter(|(_, line)| !line.trim_ascii().is_empty());
    filled.map(|(number, line)| format!("{number}:{}", String::from_utf8_lossy(line))).collect()
}

/// Gives its bytes in pieces of the given sizes, where zero is a pause.
struct Trickle(VecDeque<u8>, std::vec::IntoIter<usize>);

impl io::Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.1.next().unwrap_or(usize::MAX).min(buffer.len()) {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            size => self.0.read(&mut buffer[..size]),
        }
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn any_bytes_in_any_pieces_give_the_same_lines(
        pieces in vec(select(PIECES), 0..40),
        sizes in vec(0..6usize, 0..40),
        most in 1..5usize,
    ) {
        let content = [b"first\n".to_vec(), pieces.concat()].concat();
        let mut stream = Stream::new("pipe", Box::new(Trickle(content.clone().into(), sizes.into_iter())));
        let (mut batch, mut records) = (Batch::default(), Vec::new());
        while !stream.is_finished() {
            batch.clear();
            read_lines(&mut stream, &mut batch, most, 1000).unwrap();
            prop_assert!(batch.records.len() <= most);
            records.extend(described(&batch));
        }
        prop_assert_eq!(records, expected(&content));
        let position = stream.position();
        prop_assert_eq!(position.offset + position.unfinished, content.len() as u64);
        prop_assert_eq!(position.hash, xxhash_rust::xxh3::xxh3_64(&content[..position.offset as usize]));
    }

    #[test]
    fn limited_runs_add_up_to_the_whole(
        (plain, packed) in (json_lines(), json_lines()),
        limits in vec(0..4u64, 0..8),
    ) {
        let mut loads = Loads::of_all(&[("a", plain.clone().into_bytes()), ("b.gz", gzip(&packed))]);
        let mut left = [expected(plain.as_bytes()), expected(packed.as_bytes())].concat();
        for limit in limits.into_iter().map(Some).chain([None, None]) {
            loads.options.limit = limit;
            let next: Vec<_> = left.drain(..left.len().min(limit.unwrap_or(u64::MAX) as usize)).collect();
            prop_assert_eq!(loads.load(&[""]).unwrap(), next);
        }
    }

    #[test]
    fn a_file_loaded_while_it_is_written_gives_each_whole_record_once(
        content in json_lines(),
        cuts in vec(any::<Index>(), 0..8),
    ) {
        let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(content.len() + 1)).chain([0, content.len()]).collect();
        cuts.sort();
        let (mut loads, mut records) = (Loads::new(), Vec::new());
        for piece in cuts.windows(2) {
            loads.append("f", &content.as_bytes()[piece[0]..piece[1]]);
            records.extend(loads.load(&["f"]).unwrap());
        }
        // The rest are the unfinished lines, which decoding rejects.
        records.retain(|it| serde_json::from_str::<serde_json::Value>(it.split_once(':').unwrap().1).is_ok());
        prop_assert_eq!(records, expected(content.as_bytes()));
    }
}
