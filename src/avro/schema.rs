//! Reads a schema. Defaults, aliases and documentation play no part in reading data as it was written, so they are
//! not checked.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::quoting::excerpt;

pub type NodeId = usize;

/// Its types refer to each other by number, since they may form a cycle.
#[derive(Debug, Default)]
pub struct Schema {
    nodes: Vec<Node>,
    pub root: NodeId,
}

#[derive(Debug)]
pub struct Node {
    pub kind: AvroType,
    /// The full name of a record, enum or fixed; else the type's.
    pub name: String,
    /// Such as `logicalType`.
    pub properties: Map<String, Value>,
}

#[derive(Debug, PartialEq)]
pub enum AvroType {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum(Vec<String>),
    Array(NodeId),
    Map(NodeId),
    Union(Vec<NodeId>),
    Record(Vec<(String, NodeId)>),
}

impl Node {
    pub fn text(&self, property: &str) -> Option<&str> {
        self.properties.get(property)?.as_str()
    }

    pub fn number(&self, property: &str) -> Option<u64> {
        self.properties.get(property)?.as_u64()
    }
}

impl std::ops::Index<NodeId> for Schema {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Schema {
    /// `references` are other schemas, whose names it may use.
    pub fn parse<'a>(text: &[u8], references: impl IntoIterator<Item = &'a [u8]>) -> Result<Self, String> {
        let json =
            |text: &[u8]| serde_json::from_slice::<Value>(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text));
        let root = json(text).map_err(|error| format!("it is not JSON: {error}"))?;
        let references = Vec::from_iter(references.into_iter().flat_map(json));
        let mut parser = Parser { schema: Self::default(), named: HashMap::new(), elsewhere: HashMap::new(), depth: 0 };
        references.iter().for_each(|reference| parser.note_definitions(reference, ""));
        parser.schema.root = parser.node(&root, "")?;
        Ok(parser.schema)
    }

    /// The one branch of a union that is not null, or the type itself.
    pub fn without_null(&self, id: NodeId) -> Option<NodeId> {
        let AvroType::Union(branches) = &self[id].kind else { return Some(id) };
        let mut others = branches.iter().copied().filter(|branch| self[*branch].kind != AvroType::Null);
        others.next().filter(|_| others.next().is_none())
    }
}

/// Each reference is JSON of limited depth, but a chain of them is not.
const MAX_DEPTH: usize = 256;

struct Parser<'a> {
    schema: Schema,
    named: HashMap<String, NodeId>,
    /// Definitions in the references, each with the namespace around it.
    elsewhere: HashMap<String, (&'a Value, String)>,
    depth: usize,
}

fn full_name(definition: &Value, around: &str) -> Option<String> {
    let name = definition["name"].as_str()?;
    Some(qualified(name, definition["namespace"].as_str().unwrap_or(around)))
}

fn qualified(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") }
}

fn namespace_of(full_name: &str) -> &str {
    full_name.rsplit_once('.').unwrap_or_default().0
}

impl<'a> Parser<'a> {
    fn note_definitions(&mut self, json: &'a Value, around: &str) {
        let is_named = matches!(json["type"].as_str(), Some("record" | "error" | "enum" | "fixed"));
        let name = full_name(json, around).filter(|_| is_named);
        let fields = json["fields"].as_array().into_iter().flatten().map(|field| &field["type"]);
        let items = json.as_array().into_iter().flatten().chain(json.get("items")).chain(json.get("values"));
        for inner in fields.chain(items) {
            self.note_definitions(inner, name.as_deref().map_or(around, namespace_of));
        }
        self.elsewhere.extend(name.map(|name| (name, (json, around.to_owned()))));
    }

    fn push(&mut self, kind: AvroType, name: &str, json: &Value) -> NodeId {
        let is_property = |key: &str| !matches!(key, "type" | "fields" | "items" | "values" | "symbols" | "doc");
        let properties = json.as_object().into_iter().flatten().filter(|(key, _)| is_property(key));
        let properties = properties.map(|(key, value)| (key.clone(), value.clone())).collect();
        self.schema.nodes.push(Node { kind, name: name.into(), properties });
        self.schema.nodes.len() - 1
    }

    fn node(&mut self, json: &'a Value, namespace: &str) -> Result<NodeId, String> {
        if self.depth == MAX_DEPTH {
            return Err(format!("its types are nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let id = match json.get("type").unwrap_or(json) {
            Value::String(name) => self.of_type(name, json, namespace)?,
            Value::Array(branches) => {
                let branches =
                    branches.iter().map(|branch| self.node(branch, namespace)).collect::<Result<Vec<_>, _>>()?;
                if branches.iter().any(|branch| matches!(self.schema[*branch].kind, AvroType::Union(_))) {
                    return Err("it has a union directly inside a union".into());
                }
                self.push(AvroType::Union(branches), "union", &Value::Null)
            }
            inner if json.get("type").is_some() => self.node(inner, namespace)?,
            other => return Err(format!("`{}` is not a type", excerpt(&other.to_string()))),
        };
        self.depth -= 1;
        Ok(id)
    }

    fn of_type(&mut self, name: &str, json: &'a Value, namespace: &str) -> Result<NodeId, String> {
        let kind = match name {
            "null" => AvroType::Null,
            "boolean" => AvroType::Boolean,
            "int" => AvroType::Int,
            "long" => AvroType::Long,
            "float" => AvroType::Float,
            "double" => AvroType::Double,
            "bytes" => AvroType::Bytes,
            "string" => AvroType::String,
            "array" if json.is_object() => AvroType::Array(self.node(&json["items"], namespace)?),
            "map" if json.is_object() => AvroType::Map(self.node(&json["values"], namespace)?),
            "record" | "error" | "enum" | "fixed" if json.is_object() => return self.define(name, json, namespace),
            _ => return self.refer(name, namespace),
        };
        Ok(self.push(kind, name, json))
    }

    fn refer(&mut self, name: &str, namespace: &str) -> Result<NodeId, String> {
        for candidate in [&qualified(name, namespace), name] {
            if let Some(id) = self.named.get(candidate) {
                return Ok(*id);
            }
            if let Some((definition, around)) = self.elsewhere.remove(candidate) {
                return self.node(definition, &around);
            }
        }
        Err(format!("it uses the type `{}`, which nothing defines", excerpt(name)))
    }

    fn define(&mut self, type_name: &str, json: &'a Value, namespace: &str) -> Result<NodeId, String> {
        let name = full_name(json, namespace).ok_or_else(|| format!("one {type_name} has no name"))?;
        let lacks = |what: &str| format!("the {type_name} `{}` has no {what}", excerpt(&name));
        let id = self.push(AvroType::Null, &name, json);
        self.named.insert(name.clone(), id);
        self.schema.nodes[id].kind = match type_name {
            "fixed" => AvroType::Fixed(
                json["size"].as_u64().and_then(|size| size.try_into().ok()).ok_or_else(|| lacks("size"))?,
            ),
            "enum" => AvroType::Enum(serde_json::from_value(json["symbols"].clone()).map_err(|_| lacks("symbols"))?),
            _ => {
                let mut fields = Vec::new();
                for field in json["fields"].as_array().ok_or_else(|| lacks("fields"))? {
                    let field_name = field["name"]
                        .as_str()
                        .filter(|it| !it.is_empty())
                        .ok_or_else(|| lacks("name for one field"))?;
                    fields.push((field_name.to_owned(), self.node(&field["type"], namespace_of(&name))?));
                }
                AvroType::Record(fields)
            }
        };
        Ok(id)
    }
}
