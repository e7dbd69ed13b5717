//! Generates the metastore's structs and calls from `idl/`, for `src/catalog/metastore/wire/` to include.

use std::collections::VecDeque;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const IDL: &str = "idl/metastore.thrift";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The words and signs of the IDL. It uses a small part of Thrift's language, and anything else is refused.
struct Tokens<'a>(VecDeque<&'a str>);

/// A struct's field, a call's argument, or an exception that it throws.
struct Field<'a> {
    id: i16,
    is_optional: bool,
    rust_type: String,
    name: &'a str,
}

impl<'a> Tokens<'a> {
    fn of(idl: &'a str) -> Self {
        let is_sign = |character: char| !character.is_alphanumeric() && character != '_';
        let code = idl.lines().filter_map(|line| line.split("//").next());
        let pieces = code.flat_map(|line| line.split_inclusive(is_sign));
        let tokens = pieces.flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(is_sign).len())));
        Self(tokens.filter(|token| !matches!(token.trim(), "" | ",")).collect())
    }

    fn next(&mut self) -> Result<&'a str> {
        Ok(self.0.pop_front().ok_or(format!("{IDL} ends too soon"))?)
    }

    fn skip(&mut self, token: &str) -> bool {
        self.0.pop_front_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.skip(token) { Ok(()) } else { Err(format!("{IDL}: expected {token}, not {}", self.next()?).into()) }
    }

    fn rust_type(&mut self) -> Result<String> {
        let name = match self.next()? {
            "void" => "()",
            "double" => "f64",
            "binary" => "Binary",
            "string" => "String",
            "list" => "Vec",
            "map" => "BTreeMap",
            same => same,
        };
        if !self.skip("<") {
            return Ok(name.into());
        }
        let mut parameters = Vec::new();
        while !self.skip(">") {
            parameters.push(self.rust_type()?);
        }
        Ok(format!("{name}<{}>", parameters.join(", ")))
    }

    fn fields(&mut self, [open, close]: [&str; 2]) -> Result<Vec<Field<'a>>> {
        self.expect(open)?;
        let mut fields = Vec::new();
        while !self.skip(close) {
            let id = self.next()?.parse()?;
            self.expect(":")?;
            fields.push(Field {
                id,
                is_optional: self.skip("optional"),
                rust_type: self.rust_type()?,
                name: self.next()?,
            });
        }
        Ok(fields)
    }
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={IDL}");
    let idl = fs::read_to_string(IDL)?;
    let (mut tokens, mut code, mut exceptions) = (Tokens::of(&idl), String::new(), Vec::new());
    while !tokens.0.is_empty() {
        match (tokens.next()?, tokens.next()?) {
            ("struct", name) => write_struct(&mut code, name, &mut tokens)?,
            ("exception", name) => tokens.fields(["{", "}"]).map(|_| exceptions.push(name))?,
            ("service", _) => {
                tokens.expect("{")?;
                while !tokens.skip("}") {
                    write_call(&mut code, &mut tokens)?;
                }
            }
            (other, _) => return Err(format!("{IDL}: cannot generate a {other}").into()),
        }
    }
    writeln!(code, "#[derive(Clone, Copy, Debug, PartialEq, Eq)]\npub enum Exception {{ {} }}", exceptions.join(", "))?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("metastore.rs"), code)?)
}

fn write_struct(code: &mut String, name: &str, tokens: &mut Tokens) -> Result<()> {
    let (mut members, mut writes, mut reads) = (String::new(), String::new(), String::new());
    for Field { id, is_optional, rust_type, name } in tokens.fields(["{", "}"])? {
        if is_optional {
            writeln!(members, "    pub {name}: Option<{rust_type}>,")?;
            writeln!(writes, "        fields.extend(self.{name}.map(|value| ({id}, value.into_value())));")?;
            writeln!(reads, "            {name}: take_field(&mut fields, {id})?,")?;
        } else {
            writeln!(members, "    pub {name}: {rust_type},")?;
            writeln!(writes, "        fields.push(({id}, self.{name}.into_value()));")?;
            writeln!(reads, "            {name}: take_field(&mut fields, {id})?.unwrap_or_default(),")?;
        }
    }
    if tokens.skip("(") {
        ["keeps_unknown", ")"].into_iter().try_for_each(|token| tokens.expect(token))?;
        members += "    pub unknown: Fields,\n";
        writes.insert_str(0, "        fields.extend(self.unknown);\n");
        reads += "            unknown: fields,\n";
    }
    Ok(writeln!(
        code,
        "#[derive(Clone, Debug, Default, PartialEq)]
pub struct {name} {{
{members}}}

impl Wire for {name} {{
    const TYPE: TType = TType::Struct;

    #[allow(clippy::vec_init_then_push, reason = \"it is generated field by field\")]
    fn into_value(self) -> Value {{
        let mut fields = Fields::new();
{writes}        Value::Struct(fields)
    }}

    fn from_value(value: Value) -> Option<Self> {{
        let Value::Struct(mut fields) = value else {{ return None }};
        Some(Self {{
{reads}        }})
    }}
}}
"
    )?)
}

fn write_call(code: &mut String, tokens: &mut Tokens) -> Result<()> {
    let (result, name) = (tokens.rust_type()?, tokens.next()?);
    let (mut parameters, mut arguments, mut exceptions) = (Vec::new(), Vec::new(), Vec::new());
    for Field { id, name, rust_type, .. } in tokens.fields(["(", ")"])? {
        parameters.push(format!("{name}: {rust_type}"));
        arguments.push(format!("({id}, {name}.into_value())"));
    }
    if tokens.skip("throws") {
        for Field { id, rust_type, .. } in tokens.fields(["(", ")"])? {
            exceptions.push(format!("({id}, Exception::{rust_type})"));
        }
    }
    let [parameters, arguments, exceptions] = [parameters, arguments, exceptions].map(|list| list.join(", "));
    Ok(writeln!(
        code,
        "#[allow(non_snake_case, reason = \"the metastore names it\")]
pub fn {name}({parameters}) -> Call<{result}> {{
    Call::new({name:?}, vec![{arguments}], &[{exceptions}])
}}
"
    )?)
}
