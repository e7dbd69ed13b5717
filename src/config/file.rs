//! Reads a configuration file into names and values.

use toml::{Table, Value};

use super::given::{ConfigFile, Pairs, Section};
use super::setting::Setting;
use crate::migration::{Translation, translate};

/// Settings that hold for a whole process, and so for no one table.
const OF_THE_PROCESS: [&str; 7] = ["table", "follow", "group", "shard", "memory", "offsets-in", "offsets-out"];

/// The settings in the file, and what is wrong with it. No message quotes the file, which may hold passwords.
pub fn read(path: &str, is_flag: &dyn Fn(&str) -> bool, problems: &mut Vec<String>) -> ConfigFile {
    let mut found = Vec::new();
    let is_properties = path.to_lowercase().ends_with(".properties");
    let file = if is_properties {
        translate(path, is_flag, &mut found).and_then(translated)
    } else {
        read_toml(path, &mut found)
    };
    let file = file.map_err(|problem| found.push(problem)).unwrap_or_default();
    problems.extend(found.iter().map(|problem| format!("{path}: {problem}")));
    file
}

fn translated(translation: Translation) -> Result<ConfigFile, String> {
    let Translation { mut defaults, by_topic, own, unused, usual_time_fields } = translation;
    for (key, value) in own {
        let name = setting_for(&key)?.name;
        defaults.retain(|(other, _)| *other != name);
        defaults.push((name, value));
    }
    let section = |(topic, own)| Section { table: None, pairs: [vec![("topic", topic)], own].concat() };
    Ok(ConfigFile { defaults, sections: by_topic.into_iter().map(section).collect(), unused, usual_time_fields })
}

fn read_toml(path: &str, problems: &mut Vec<String>) -> Result<ConfigFile, String> {
    let (mut top, mut sections) = (parse(path)?, Vec::new());
    let tables = top.remove("tables").map(|tables| in_sections("", tables)).transpose()?;
    for (name, table) in tables.unwrap_or_default() {
        let mut pairs = pairs(table, problems);
        for (setting, _) in pairs.iter().filter(|(setting, _)| OF_THE_PROCESS.contains(setting)) {
            problems.push(format!("`{setting}` cannot be set for `{name}` alone"));
        }
        if pairs.iter().all(|(setting, _)| !matches!(*setting, "topic" | "file")) {
            pairs.extend(name.rsplit('.').next().map(|topic| ("topic", topic.into())));
        }
        pairs.push(("table", name.clone()));
        sections.push(Section { table: Some(name), pairs });
    }
    Ok(ConfigFile { defaults: pairs(top, problems), sections, ..ConfigFile::default() })
}

/// TOML reads an unquoted `[tables.web.clicks]` as tables inside tables.
fn in_sections(prefix: &str, value: Value) -> Result<Vec<(String, Table)>, String> {
    let Value::Table(table) = value else { return Err("each table needs a heading such as [tables.NAME]".into()) };
    let is_name = |(key, value): (&String, &Value)| {
        value.is_table() && setting_named(key).is_none_or(|it| it.name != "kafka-property")
    };
    if !prefix.is_empty() && (table.is_empty() || !table.iter().all(is_name)) {
        return Ok(vec![(prefix.trim_end_matches('.').into(), table)]);
    }
    let each = table.into_iter().map(|(key, value)| in_sections(&format!("{prefix}{key}."), value));
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

fn setting_named(key: &str) -> Option<&'static Setting> {
    Setting::named(&key.to_lowercase().replace('_', "-"))
}

/// The setting that a file may give under this key.
fn setting_for(key: &str) -> Result<&'static Setting, String> {
    match setting_named(key) {
        None => Err(format!("there is no setting `{key}`{}", similar(key))),
        Some(setting) if setting.is_flag_only || setting.name == "config" => Err(format!("`{key}` is only a flag")),
        Some(setting) => Ok(setting),
    }
}

fn pairs(table: Table, problems: &mut Vec<String>) -> Pairs {
    let mut pairs = Vec::new();
    for (key, value) in table {
        let wrong_kind = || format!("`{key}` cannot be this {}; write text in quotes", value.type_str());
        match setting_for(&key).and_then(|setting| Ok((setting, values(setting, &value).ok_or_else(wrong_kind)?))) {
            Ok((setting, values)) => pairs.extend(values.into_iter().map(|value| (setting.name, value))),
            Err(problem) => problems.push(problem),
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
