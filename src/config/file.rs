//! Reads a configuration file into names and values.

use toml::{Table, Value};

use super::Setting;

/// The settings in the file, and what is wrong with it. No message quotes the file, which may hold passwords.
pub fn read(path: &str, problems: &mut Vec<String>) -> Vec<(&'static Setting, String)> {
    let mut pairs = Vec::new();
    for (key, value) in parse(path).map_err(|problem| problems.push(format!("{path}: {problem}"))).unwrap_or_default() {
        let values = match Setting::named(&key.to_lowercase().replace('_', "-")) {
            None => Err(format!("there is no setting `{key}`{}", similar(&key))),
            Some(setting) if setting.is_flag_only || setting.name == "config" => Err(format!("`{key}` is only a flag")),
            Some(setting) => values(setting, &value)
                .map(|values| values.into_iter().map(move |value| (setting, value)))
                .ok_or_else(|| format!("`{key}` cannot be this {}; write text in quotes", value.type_str())),
        };
        match values {
            Ok(values) => pairs.extend(values),
            Err(problem) => problems.push(format!("{path}: {problem}")),
        }
    }
    pairs
}

fn parse(path: &str) -> Result<Table, String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {} is not TOML: {}", before.matches('\n').count() + 1, error.message())
    })
}

fn similar(key: &str) -> String {
    let likeness = |setting: &&Setting| strsim::jaro(key, setting.name);
    let closest = Setting::all().iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    closest.filter(|setting| likeness(setting) > 0.8).map_or(String::new(), |it| format!("; similar: `{}`", it.name))
}

fn values(setting: &Setting, value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(items) => {
            let items = items.iter().map(scalar).collect::<Option<Vec<_>>>()?;
            Some(if setting.repeats { items } else { vec![items.join(",")] })
        }
        Value::Table(properties) if setting.name == "kafka-property" => dotted(properties),
        _ => scalar(value).map(|text| vec![text]),
    }
}

/// TOML reads an unquoted `fetch.max.bytes = 1` as tables inside tables.
fn dotted(table: &Table) -> Option<Vec<String>> {
    let mut pairs = Vec::new();
    for (key, value) in table {
        match value {
            Value::Table(inner) => pairs.extend(dotted(inner)?.iter().map(|pair| format!("{key}.{pair}"))),
            _ => pairs.push(format!("{key}={}", scalar(value)?)),
        }
    }
    Some(pairs)
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Boolean(switch) => Some(switch.to_string()),
        Value::Datetime(time) => Some(time.to_string()),
        // No setting takes a fraction, and an unquoted name such as 1.10 would lose its zero.
        Value::Float(_) | Value::Array(_) | Value::Table(_) => None,
    }
}
