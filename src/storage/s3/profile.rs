//! One profile of AWS's shared `config` and `credentials` files.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use crate::error::{Error, Result};

pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// It has no `Debug`, since it holds keys.
pub struct Profile {
    pub name: String,
    values: BTreeMap<String, String>,
}

impl Profile {
    /// The one that `AWS_PROFILE` names, which must exist; else the default one, which need not.
    pub fn read(variables: Variables) -> Result<Self> {
        let named = variables("AWS_PROFILE").or_else(|| variables("AWS_DEFAULT_PROFILE"));
        let name = named.clone().unwrap_or_else(|| "default".into());
        let mut values: Option<BTreeMap<_, _>> = None;
        for (variable, file) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
            let in_home = || Some(PathBuf::from(variables("HOME")?).join(".aws").join(file));
            let Some(path) = variables(variable).map(PathBuf::from).or_else(in_home) else { continue };
            let bytes = match std::fs::read(&path) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
                bytes => bytes.map_err(|error| {
                    Error::usage(format!("cannot read {}", path.display()))
                        .because(error)
                        .next(format!("give this user access to it, or name another file in {variable}"))
                })?,
            };
            if let Some(found) = section(&String::from_utf8_lossy(&bytes), &name) {
                values.get_or_insert_default().extend(found);
            }
        }
        if values.is_none() && named.is_some() && name != "default" {
            return Err(Error::usage(format!("neither of AWS's shared files has the profile `{name}`"))
                .next("check AWS_PROFILE, AWS_CONFIG_FILE and AWS_SHARED_CREDENTIALS_FILE"));
        }
        Ok(Self { name, values: values.unwrap_or_default() })
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.values.get(key).filter(|value| !value.is_empty()).cloned()
    }
}

/// The settings under `[NAME]` or `[profile NAME]`. Those nested under `s3 =` count as the profile's own.
fn section(text: &str, name: &str) -> Option<BTreeMap<String, String>> {
    let (mut values, mut is_inside, mut is_foreign) = (None::<BTreeMap<_, _>>, false, false);
    for line in text.trim_start_matches('\u{feff}').lines() {
        let is_indented = line.starts_with([' ', '\t']);
        let comment = line.match_indices(['#', ';']).find(|(at, _)| *at == 0 || line[..*at].ends_with([' ', '\t']));
        let line = line[..comment.map_or(line.len(), |(at, _)| at)].trim();
        if let Some((title, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let title = title.trim();
            (is_inside, is_foreign) = (title.strip_prefix("profile ").unwrap_or(title).trim() == name, false);
            if is_inside {
                values.get_or_insert_default();
            }
        } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside && !(is_indented && is_foreign)) {
            let (key, value) = (key.trim().to_lowercase(), value.trim());
            is_foreign = !is_indented && value.is_empty() && key != "s3";
            values.get_or_insert_default().insert(key, value.to_owned());
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_value_is_found_however_the_file_is_saved(
            value in "[A-Za-z0-9/+=][A-Za-z0-9/+=#;]{0,40}",
            others in "[ -Z\n\té]{0,80}",
            start in "\u{feff}?(# keys\n)?",
            title in "\\[ ?(profile )?work ?\\]( ; mine)?",
            key in " {0,2}(region|REGION) ?= ?",
            end in "( # why)? ?\r?\n",
        ) {
            let nested = "sts =\n  region = theirs\n";
            let text = format!("{start}{title}\n{key}{value}{end}{nested}[workers]\nregion = no\n{others}");
            prop_assert_eq!(&section(&text, "work").unwrap()["region"], &value);
            prop_assert!(section(&text, "default").is_none());
        }
    }
}
