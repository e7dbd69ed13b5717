//! `${NAME}` in the value of a property.

/// As in Hadoop. It also ends a value that names itself.
const MAX_SUBSTITUTIONS: usize = 20;

/// `value` with each `${NAME}` replaced, from the inside out, up to the first that has no value.
pub fn expanded(value: &str, mut variable: impl FnMut(&str) -> Option<String>) -> String {
    let mut value = value.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let end = value.find("${").and_then(|first| Some(first + value[first..].find('}')?));
        let Some((start, end)) = end.and_then(|end| Some((value[..end].rfind("${")?, end))) else { break };
        let Some(replacement) = variable(&value[start + 2..end]) else { break };
        value.replace_range(start..=end, &replacement);
    }
    value
}
