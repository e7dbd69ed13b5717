//! Reads the name of a partition's folder, as Hive, Spark, Arrow or a shell script writes it.

use super::keys::{canonical, is_supported};
use crate::model::{Column, HivePartitionName, excerpt};

/// The value in a folder's name `KEY=VALUE`, spelled as Hive spells it. The error says why there is none.
pub fn folder_value(key: &Column, folder: &str) -> Result<String, String> {
    let written = folder.split_once('=').filter(|(name, _)| name.eq_ignore_ascii_case(&key.name));
    let (_, written) = written.ok_or_else(|| format!("its name does not begin with `{}=`", key.name))?;
    match unescaped(written) {
        value if value.is_empty() => Err(format!("it has no value for `{}`", key.name)),
        value if value.contains('\0') => Err("its value has a NUL character".into()),
        value => spelled(key, &value).ok_or_else(|| format!("`{}` is not {}", excerpt(&value), key.hive_type)),
    }
}

pub fn spelled(key: &Column, value: &str) -> Option<String> {
    let is_free = value == HivePartitionName::DEFAULT_VALUE || !is_supported(&key.hive_type);
    if is_free { Some(value.into()) } else { canonical(value, &key.hive_type) }
}

/// One name for all spellings of these values.
pub fn name_of(keys: &[Column], values: &[String]) -> HivePartitionName {
    let values = Vec::from_iter(
        keys.iter().zip(values).map(|(key, value)| spelled(key, value).unwrap_or_else(|| value.clone())),
    );
    HivePartitionName::new(keys.iter().zip(&values).map(|(key, value)| (key.name.as_str(), value.as_str())))
}

/// Hive escapes only ASCII. Tools that write URLs escape each byte of UTF-8.
pub fn unescaped(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    loop {
        rest = match rest {
            [b'%', high, low, after @ ..] if let Some((high, low)) = digit(high).zip(digit(low)) => {
                bytes.push((high * 16 + low) as u8);
                after
            }
            [byte, after @ ..] => {
                bytes.push(*byte);
                after
            }
            [] => return String::from_utf8(bytes).unwrap_or_else(|_| text.into()),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(key: &str, folder: &str) -> Result<String, String> {
        folder_value(&Column::parse_list(key).unwrap()[0], folder)
    }

    #[test]
    fn reads_what_other_tools_write() {
        for (key, folder, expected) in [
            ("k string", "K=10%3a30", "10:30"),
            ("k string", "k=S%C3%A3o%20Paulo", "São Paulo"),
            ("k string", "k=100%", "100%"),
            ("k string", "k=a=b", "a=b"),
            ("k string", "k=07", "07"),
            ("k int", "k=07", "7"),
            ("k boolean", "k=True", "true"),
            ("k int", "k=__HIVE_DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__"),
            ("k timestamp", "k=2014-01-10 10%3A00%3A00", "2014-01-10 10:00:00"),
        ] {
            assert_eq!(value(key, folder).as_deref(), Ok(expected));
        }
        for (folder, problem) in [("k=x", "is not int"), ("k=", "no value"), ("j=1", "`k=`"), ("k=%00", "NUL")] {
            assert!(value("k int", folder).unwrap_err().contains(problem), "{folder}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn reads_what_beekeep_writes(text in "[%/=a-fé0-9 ]{1,12}") {
            assert_eq!(value("k string", &HivePartitionName::new([("k", &*text)]).to_string()), Ok(text));
        }
    }
}
