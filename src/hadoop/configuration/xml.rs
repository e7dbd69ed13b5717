//! An XML file as a tree, with the entities that it declares replaced.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use regex_lite::Regex;

const MAX_DEPTH: usize = 64;
/// Entities may name each other, and so multiply a text.
const ENTITY_DEPTH: usize = 10;
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Element {
    /// Without its namespace.
    pub name: String,
    pub attributes: BTreeMap<String, String>,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    fn new(tag: &BytesStart) -> Option<Self> {
        let name = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let attributes = tag.attributes().map(|attribute| {
            let attribute = attribute.ok()?;
            Some((name(attribute.key.as_ref()), attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into()))
        });
        let attributes = attributes.collect::<Option<_>>()?;
        Some(Self { name: name(tag.local_name().as_ref()), attributes, ..Self::default() })
    }
}

/// A nameless element around the root. The reason for a failure quotes none of the text, which may be a secret key.
pub fn parse(text: &str, read_file: impl Fn(&str) -> Option<String>) -> Result<Element, String> {
    let mut text = text.trim_start_matches('\u{feff}').to_owned();
    if text.contains("<!ENTITY") {
        text = with_entities(&text, read_file).ok_or("its entities are too large")?;
    }
    let (mut reader, mut open) = (Reader::from_str(&text), vec![Element::default()]);
    reader.config_mut().expand_empty_elements = true;
    loop {
        let start = reader.buffer_position() as usize;
        let taken = match reader.read_event() {
            Ok(Event::Eof) => break,
            event => event.ok().and_then(|event| take(event, &mut open)),
        };
        let line = || text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
        taken.ok_or_else(|| format!("its XML is malformed at line {}", line()))?;
    }
    let document = open.pop().filter(|_| open.is_empty()).ok_or("an element is never closed")?;
    if document.children.is_empty() { Err("it has no XML element".into()) } else { Ok(document) }
}

/// `open` has the elements that have begun and not ended.
fn take(event: Event, open: &mut Vec<Element>) -> Option<()> {
    match event {
        Event::Start(tag) => open.push(Element::new(&tag).filter(|_| open.len() <= MAX_DEPTH)?),
        Event::End(_) => {
            let ended = open.pop()?;
            open.last_mut()?.children.push(ended);
        }
        Event::Text(text) => open.last_mut()?.text += &text.xml10_content().ok()?,
        Event::CData(text) => open.last_mut()?.text += &text.xml10_content().ok()?,
        Event::GeneralRef(name) => open.last_mut()?.text += &unescape(&format!("&{};", name.decode().ok()?)).ok()?,
        _ => {}
    }
    Some(())
}

/// Replaces each `&name;` that is declared, as in `<!ENTITY name "text">` or `<!ENTITY name SYSTEM "file">`.
fn with_entities(text: &str, read_file: impl Fn(&str) -> Option<String>) -> Option<String> {
    static DECLARATION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?s)<!--.*?-->|<!ENTITY\s+(\S+)\s+(SYSTEM\s+)?("[^"]*"|'[^']*')"#).ok());
    let (mut entities, mut end) = (Vec::new(), 0);
    for found in DECLARATION.as_ref()?.captures_iter(text).filter(|found| found.get(1).is_some()) {
        let quoted = &found[3][1..found[3].len() - 1];
        let content = if found.get(2).is_some() { read_file(quoted) } else { Some(quoted.into()) };
        entities.extend(content.map(|content| (format!("&{};", &found[1]), content)));
        end = found.get(0)?.end();
    }
    let (declarations, mut rest) = (&text[..end], text[end..].to_owned());
    for (reference, content) in entities.iter().cycle().take(entities.len() * ENTITY_DEPTH) {
        if rest.len() + rest.matches(reference).count() * content.len() > MAX_BYTES {
            return None;
        }
        rest = rest.replace(reference, content);
    }
    Some(declarations.to_owned() + &rest)
}
