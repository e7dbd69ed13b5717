//! The ways to share files out among tasks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::error::{Error, Result};
use crate::model::bucket_named;
use crate::task::PartitionFiles;

/// A file, by the index of its Hive partition, its name and its size.
pub type Placed<'a> = (usize, &'a String, u64);

/// The number in `part-7`, `part-r-00007.gz`, `part-00007-ID.parquet` or `000007_0`.
pub fn part_named(file: &str) -> Option<u64> {
    let Some(rest) = file.strip_prefix("part-") else { return bucket_named(file).map(u64::from) };
    let rest = ["m-", "r-"].iter().find_map(|kind| rest.strip_prefix(kind)).unwrap_or(rest);
    let digits = rest.split(['.', '-', '_']).next()?;
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// By the `number` in their names. The first `least` groups are there even if they get no file.
pub fn numbered<'a>(
    files: impl Iterator<Item = Placed<'a>>,
    least: u64,
    number: impl Fn(&str) -> Option<u64>,
    partitions: &[PartitionFiles],
    what: &str,
) -> Result<BTreeMap<u64, Vec<Placed<'a>>>> {
    let mut groups = BTreeMap::from_iter((0..least).map(|number| (number, Vec::new())));
    for file @ (partition, name, _) in files {
        let nameless = || {
            let file = partitions[partition].folder.join(name);
            Error::usage(format!("the name of {file} gives no {what} of its table"))
                .next("leave its partition out with --partition, or give --split-by size")
        };
        groups.entry(number(name).ok_or_else(nameless)?).or_default().push(file);
    }
    Ok(groups)
}

/// At most `count` groups of nearly one size.
pub fn balanced(mut files: Vec<Placed>, count: usize) -> Vec<Vec<Placed>> {
    files.sort_by_key(|(.., size)| Reverse(*size));
    let mut groups = vec![Vec::new(); count.min(files.len())];
    let mut loads = BinaryHeap::from_iter((0..groups.len()).map(|index| Reverse((0, 0, index))));
    for file in files {
        let Some(Reverse((bytes, files, index))) = loads.pop() else { break };
        groups[index].push(file);
        loads.push(Reverse((bytes + file.2, files + 1, index)));
    }
    groups
}

/// Neighbours, up to `most` bytes together. A larger file is a group of its own.
pub fn packed<'a>(files: impl Iterator<Item = Placed<'a>>, most: u64) -> Vec<Vec<Placed<'a>>> {
    /// Keeps a line far below what a task may be.
    const MOST_FILES: usize = 10_000;
    let (mut groups, mut bytes) = (Vec::<Vec<_>>::new(), 0);
    for file in files {
        bytes += file.2;
        match groups.last_mut().filter(|group| bytes <= most && group.len() < MOST_FILES) {
            Some(group) => group.push(file),
            None => {
                groups.push(vec![file]);
                bytes = file.2;
            }
        }
    }
    groups
}

pub fn gathered(files: Vec<Placed>, partitions: &[PartitionFiles]) -> Vec<PartitionFiles> {
    let mut own = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (at, name, size) in files {
        own.entry(at).or_default().insert(name.clone(), size);
    }
    let partition = |(at, files): (usize, _)| {
        let PartitionFiles { name, folder, format, dialect, .. } = &partitions[at];
        PartitionFiles { name: name.clone(), folder: folder.clone(), format: *format, dialect: dialect.clone(), files }
    };
    own.into_iter().map(partition).collect()
}

#[cfg(test)]
mod tests {
    use super::part_named;

    #[test]
    fn reads_the_part_numbers_of_mapreduce_spark_and_hive() {
        for name in [
            "part-7",
            "part-00007",
            "part-r-00007.gz",
            "part-m-00007",
            "part-00007-3f2a-c000.parquet",
            "000007_0_copy_1",
        ] {
            assert_eq!(part_named(name), Some(7), "{name}");
        }
        for name in ["part-", "part-7f3a.parquet", "part-+7", "events_7", "7", "+7_0"] {
            assert_eq!(part_named(name), None, "{name}");
        }
    }
}
