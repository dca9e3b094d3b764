//! The JSON Schema of a WIT type.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;

use super::{Docs, snake};

type Schema = Result<Value, String>;

pub(super) fn of(kind: &Type, docs: &Docs) -> Schema {
    let integer = |minimum: i64, maximum: u64| json!({ "type": "integer", "minimum": minimum, "maximum": maximum });
    let names = |names: &mut dyn Iterator<Item = &str>| json!({ "type": "string", "enum": names.map(snake).collect::<Value>() });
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
            json!({ "type": "array", "items": of(&list.ty(), docs)?, "minItems": list.len(), "maxItems": list.len() })
        }
        Type::Map(map) => {
            json!({ "type": "object", "additionalProperties": of(&map.value(), docs)? })
        }
        Type::Tuple(tuple) => {
            let items = tuple.types().map(|kind| of(&kind, docs)).collect::<Result<Vec<_>, _>>()?;
            // A client of `folkmoot mcp` may pass this on as it is, and OpenAI needs `items`.
            json!({ "type": "array", "prefixItems": items, "items": {}, "minItems": items.len(), "maxItems": items.len() })
        }
        Type::Record(record) => object(
            record.fields().map(|field| (field.name, field.ty, docs.field(field.name))),
            docs,
        )?,
        Type::Enum(cases) => names(&mut cases.names()),
        Type::Flags(flags) => json!({ "type": "array", "items": names(&mut flags.names()) }),
        Type::Variant(variant) => one_of(variant.cases().map(|case| (case.name, case.ty)), docs)?,
        Type::Result(result) => {
            one_of([("ok", result.ok()), ("err", result.err())].into_iter(), docs)?
        }
        Type::Option(option) => match option.ty() {
            // Null alone could not say which of the two is absent.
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

/// An object of named and described fields, of which the options may be left out.
pub(super) fn object<'a>(
    fields: impl Iterator<Item = (&'a str, Type, Option<&'a str>)>,
    docs: &Docs,
) -> Schema {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, kind, description) in fields {
        let mut schema = of(&kind, docs)?;
        if let Some(description) = description {
            schema["description"] = description.into();
        }
        required.extend((!matches!(kind, Type::Option(_))).then(|| snake(name)));
        properties.insert(snake(name), schema);
    }
    Ok(json!({ "type": "object", "properties": properties, "required": required }))
}

/// `{"case": value}`, with null for a case that has none.
fn one_of<'a>(cases: impl Iterator<Item = (&'a str, Option<Type>)>, docs: &Docs) -> Schema {
    let case = |(name, kind): (&str, Option<Type>)| {
        Ok((snake(name), kind.map_or(Ok(json!({ "type": "null" })), |kind| of(&kind, docs))?))
    };
    let properties = cases.map(case).collect::<Result<Map<_, _>, String>>()?;
    Ok(
        json!({ "type": "object", "properties": properties, "additionalProperties": false, "minProperties": 1, "maxProperties": 1 }),
    )
}

fn or_null(mut schema: Value) -> Value {
    schema["type"] = json!([schema["type"], "null"]);
    if let Some(Value::Array(cases)) = schema.get_mut("enum") {
        cases.push(Value::Null);
    }
    schema
}
