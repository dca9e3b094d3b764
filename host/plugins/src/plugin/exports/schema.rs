//! The JSON Schema of a WIT type.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;

use super::{Docs, snake_case};

type Schema = Result<Value, String>;

pub(super) fn of(kind: &Type, docs: &Docs) -> Schema {
    Ok(match kind {
        Type::Bool => json!({ "type": "boolean" }),
        Type::S8 => integer(i8::MIN.into(), i8::MAX as u64),
        Type::S16 => integer(i16::MIN.into(), i16::MAX as u64),
        Type::S32 => integer(i32::MIN.into(), i32::MAX as u64),
        Type::S64 => integer(i64::MIN, i64::MAX as u64),
        Type::U8 => integer(0, u8::MAX.into()),
        Type::U16 => integer(0, u16::MAX.into()),
        Type::U32 => integer(0, u32::MAX.into()),
        Type::U64 => integer(0, u64::MAX),
        Type::Float32 | Type::Float64 => json!({ "type": "number" }),
        Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
        Type::String => json!({ "type": "string" }),
        Type::List(list) => json!({ "type": "array", "items": of(&list.ty(), docs)? }),
        Type::FixedLengthList(list) => {
            let items = of(&list.ty(), docs)?;
            let length = list.len();
            json!({ "type": "array", "items": items, "minItems": length, "maxItems": length })
        }
        Type::Map(map) => {
            json!({ "type": "object", "additionalProperties": of(&map.value(), docs)? })
        }
        Type::Tuple(tuple) => {
            let items = tuple.types().map(|kind| of(&kind, docs)).collect::<Result<Vec<_>, _>>()?;
            // A client of `folkmoot mcp` may pass this on as it is, and OpenAI needs `items`.
            json!({
                "type": "array",
                "prefixItems": items,
                "items": {},
                "minItems": items.len(),
                "maxItems": items.len(),
            })
        }
        Type::Record(record) => {
            let fields = record.fields().map(|field| Field {
                name: field.name,
                kind: field.ty,
                description: docs.field(field.name),
            });
            object(fields, docs)?
        }
        Type::Enum(cases) => enumeration(cases.names()),
        Type::Flags(flags) => json!({ "type": "array", "items": enumeration(flags.names()) }),
        Type::Variant(variant) => one_of(variant.cases().map(|case| (case.name, case.ty)), docs)?,
        Type::Result(result) => {
            one_of([("ok", result.ok()), ("err", result.err())].into_iter(), docs)?
        }
        Type::Option(option) => match option.ty() {
            // In a nested option, null alone could not say which of the two levels is absent.
            inner @ Type::Option(_) => or_null(one_of([("some", Some(inner))].into_iter(), docs)?),
            inner => or_null(of(&inner, docs)?),
        },
        Type::Own(_) | Type::Borrow(_) => {
            return Err("it passes a resource, which a model cannot hold".into());
        }
        Type::Future(_) | Type::Stream(_) | Type::ErrorContext => {
            return Err("it is asynchronous".into());
        }
    })
}

/// A record's field or a function's parameter.
pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) kind: Type,
    pub(super) description: Option<&'a str>,
}

/// Returns the schema of an object with these fields. Those of type `option` may be left out.
pub(super) fn object<'a>(fields: impl Iterator<Item = Field<'a>>, docs: &Docs) -> Schema {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for Field { name, kind, description } in fields {
        let mut schema = of(&kind, docs)?;
        if let Some(description) = description {
            schema["description"] = description.into();
        }
        if !matches!(kind, Type::Option(_)) {
            required.push(snake_case(name));
        }
        properties.insert(snake_case(name), schema);
    }
    Ok(json!({ "type": "object", "properties": properties, "required": required }))
}

/// Returns the schema of `{"case": payload}`. A case that has no payload takes null.
fn one_of<'a>(cases: impl Iterator<Item = (&'a str, Option<Type>)>, docs: &Docs) -> Schema {
    let mut properties = Map::new();
    for (name, payload) in cases {
        let schema = match payload {
            Some(kind) => of(&kind, docs)?,
            None => json!({ "type": "null" }),
        };
        properties.insert(snake_case(name), schema);
    }
    Ok(json!({
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
        "minProperties": 1,
        "maxProperties": 1,
    }))
}

fn integer(minimum: i64, maximum: u64) -> Value {
    json!({ "type": "integer", "minimum": minimum, "maximum": maximum })
}

fn enumeration<'a>(names: impl Iterator<Item = &'a str>) -> Value {
    json!({ "type": "string", "enum": names.map(snake_case).collect::<Value>() })
}

fn or_null(mut schema: Value) -> Value {
    schema["type"] = json!([schema["type"], "null"]);
    if let Some(Value::Array(cases)) = schema.get_mut("enum") {
        cases.push(Value::Null);
    }
    schema
}
