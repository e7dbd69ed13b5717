use std::io::{Read, Write};
use std::process::Command;

use flate2::bufread::MultiGzDecoder;
use proptest::prelude::*;

use super::huffman::codes;
use super::*;
use crate::testing::seeded;

fn packed(members: &mut Members, text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    members.text.extend_from_slice(text);
    members.compress(&mut out);
    out
}

fn unpacked(packed: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    MultiGzDecoder::new(packed).read_to_end(&mut text).unwrap();
    text
}

/// Runs of bytes from alphabets of all sizes, and copies of all lengths from near, far and just out of reach.
fn repetitive(seed: u64, size: usize) -> Vec<u8> {
    let (mut random, mut text) = (fastrand::Rng::with_seed(seed), Vec::new());
    let (longest, highest) = (1 << random.u32(1..11), random.u8(..));
    while text.len() < size {
        let length = random.usize(1..longest);
        let distance = [random.usize(1..40), random.usize(1..70_000), random.usize(32_766..32_771)][random.usize(..3)];
        match text.len().checked_sub(distance).filter(|_| random.bool()) {
            Some(from) => (from..from + length).for_each(|at| text.push(text[at])),
            None => text.extend((0..length).map(|_| random.u8(..=highest) >> random.u32(..8))),
        }
    }
    text.truncate(size);
    text
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_text_comes_back(seed: u64, sizes in prop::collection::vec(prop_oneof![1..40usize, 1..100_000usize], 2)) {
        let mut members = Members::new();
        for size in sizes {
            let text = repetitive(seed, size);
            prop_assert!(unpacked(&packed(&mut members, &text)) == text);
        }
    }

    #[test]
    fn codes_are_complete_and_short_enough(powers in prop::array::uniform30(prop::option::of(0..20u32))) {
        let counts = powers.map(|power| power.map_or(0, |power| 1 << power));
        let codes = codes(&counts, 7);
        prop_assert!(codes.iter().zip(counts).all(|(code, count)| code.length <= 7 && (code.length > 0 || count == 0)));
        prop_assert_eq!(codes.iter().filter(|code| code.length > 0).map(|code| 128 >> code.length).sum::<u32>(), 128);
    }
}

#[test]
fn gzip_reads_members_of_many_blocks() {
    let (mut members, mut file, mut all) = (Members::new(), tempfile::NamedTempFile::new().unwrap(), Vec::new());
    let block = 256 << 10;
    let mut random = fastrand::Rng::with_seed(0);
    let noise = Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(2 * block));
    let texts = (0..8).map(|seed| repetitive(seed, 2 * block + seed as usize - 1));
    for text in texts.chain([noise, vec![b'x'; 3 * block], vec![0]]) {
        file.write_all(&packed(&mut members, &text)).unwrap();
        all.extend(text);
    }
    let output = Command::new("gzip").arg("-dc").stdin(file.reopen().unwrap()).output().unwrap();
    assert!(output.status.success() && output.stdout == all, "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn keys_that_repeat_cost_little() {
    let lines = (0..10_000).map(|id| format!("{{\"eventid\":{id},\"eventtype\":\"INFO\",\"success\":true}}\n"));
    let text = String::from_iter(lines);
    assert!(packed(&mut Members::new(), text.as_bytes()).len() * 10 < text.len());
}
