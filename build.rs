//! Generates the metastore's structs and calls from `idl/`, for `src/catalog/wire/` to include.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use pilota_thrift_parser::{Attribute, Field, FileParser, FileSource, Function, Item, StructLike, Ty};

const IDL: &str = "idl/metastore.thrift";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={IDL}");
    let file = FileParser::new(FileSource::new(&fs::read_to_string(IDL)?)).parse()?;
    let mut code = String::new();
    let mut exceptions = Vec::new();
    for item in &file.items {
        match item {
            Item::Struct(definition) => write_struct(&mut code, definition)?,
            Item::Exception(definition) => exceptions.push(definition.name.as_str()),
            Item::Service(service) => service.functions.iter().try_for_each(|call| write_call(&mut code, call))?,
            other => return Err(format!("{IDL}: cannot generate {other:?}").into()),
        }
    }
    writeln!(code, "#[derive(Clone, Copy, Debug, PartialEq, Eq)]\npub enum Exception {{ {} }}", exceptions.join(", "))?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("metastore.rs"), code)?)
}

fn rust_type(thrift_type: &Ty) -> Result<String> {
    Ok(match thrift_type {
        Ty::Void => "()".into(),
        Ty::Bool => "bool".into(),
        Ty::I16 => "i16".into(),
        Ty::I32 => "i32".into(),
        Ty::I64 => "i64".into(),
        Ty::Double => "f64".into(),
        Ty::Binary => "Binary".into(),
        Ty::String => "String".into(),
        Ty::List { value, .. } => format!("Vec<{}>", rust_type(value)?),
        Ty::Map { key, value, .. } => format!("BTreeMap<{}, {}>", rust_type(key)?, rust_type(value)?),
        Ty::Path(path) => path.segments.iter().map(|segment| segment.as_str()).collect(),
        other => return Err(format!("{IDL}: cannot generate the type {other:?}").into()),
    })
}

fn write_struct(code: &mut String, definition: &StructLike) -> Result<()> {
    let (mut members, mut writes, mut reads) = (String::new(), String::new(), String::new());
    for Field { id, name, attribute, ty, .. } in &definition.fields {
        let (name, rust_type) = (name.as_str(), rust_type(ty)?);
        if *attribute == Attribute::Optional {
            writeln!(members, "    pub {name}: Option<{rust_type}>,")?;
            writeln!(writes, "        fields.extend(self.{name}.map(|value| ({id}, value.into_value())));")?;
            writeln!(reads, "            {name}: take_field(&mut fields, {id})?,")?;
        } else {
            writeln!(members, "    pub {name}: {rust_type},")?;
            writeln!(writes, "        fields.push(({id}, self.{name}.into_value()));")?;
            writeln!(reads, "            {name}: take_field(&mut fields, {id})?.unwrap_or_default(),")?;
        }
    }
    let name = definition.name.as_str();
    Ok(writeln!(
        code,
        "#[derive(Clone, Debug, Default, PartialEq)]
pub struct {name} {{
{members}    pub unknown: Fields,
}}

impl Wire for {name} {{
    const TYPE: TType = TType::Struct;

    fn into_value(self) -> Value {{
        let mut fields = self.unknown;
{writes}        Value::Struct(fields)
    }}

    fn from_value(value: Value) -> Option<Self> {{
        let Value::Struct(mut fields) = value else {{ return None }};
        Some(Self {{
{reads}            unknown: fields,
        }})
    }}
}}
"
    )?)
}

fn write_call(code: &mut String, function: &Function) -> Result<()> {
    let (mut parameters, mut arguments, mut exceptions) = (Vec::new(), Vec::new(), Vec::new());
    for Field { id, name, ty, .. } in &function.arguments {
        parameters.push(format!("{}: {}", name.as_str(), rust_type(ty)?));
        arguments.push(format!("({id}, {}.into_value())", name.as_str()));
    }
    for Field { id, ty, .. } in &function.throws {
        exceptions.push(format!("({id}, Exception::{})", rust_type(ty)?));
    }
    let [parameters, arguments, exceptions] = [parameters, arguments, exceptions].map(|list| list.join(", "));
    let (name, result) = (function.name.as_str(), rust_type(&function.result_type)?);
    Ok(writeln!(
        code,
        "#[allow(non_snake_case, reason = \"the metastore names it\")]
pub fn {name}({parameters}) -> Call<{result}> {{
    Call::new({name:?}, vec![{arguments}], &[{exceptions}])
}}
"
    )?)
}
