//! Converts between JSON and WIT values, in the form that `schema.rs` describes.

use serde::Deserialize;
use serde_json::{Value, json};
use wasmtime::component::{Type, Val};

use super::snake_case;

type Converted<T = Val> = Result<T, String>;

/// Converts one field of an object. A missing field counts as null.
pub(super) fn field_from_json(object: &Value, name: &str, kind: &Type) -> Converted {
    let name = snake_case(name);
    from_json(&object[&name], kind).map_err(|reason| format!("`{name}`: {reason}"))
}

fn from_json(value: &Value, kind: &Type) -> Converted {
    let each = |kind: Type| {
        items(value)?.iter().map(|item| from_json(item, &kind)).collect::<Converted<_>>()
    };
    Ok(match kind {
        Type::Bool => Val::Bool(parse(value)?),
        Type::S8 => Val::S8(parse(value)?),
        Type::S16 => Val::S16(parse(value)?),
        Type::S32 => Val::S32(parse(value)?),
        Type::S64 => Val::S64(parse(value)?),
        Type::U8 => Val::U8(parse(value)?),
        Type::U16 => Val::U16(parse(value)?),
        Type::U32 => Val::U32(parse(value)?),
        Type::U64 => Val::U64(parse(value)?),
        Type::Float32 => match parse::<f32>(value)? {
            number if number.is_finite() => Val::Float32(number),
            _ => return Err("it is too large".into()),
        },
        Type::Float64 => Val::Float64(parse(value)?),
        Type::Char => Val::Char(parse(value)?),
        Type::String => Val::String(parse(value)?),
        Type::List(list) => Val::List(each(list.ty())?),
        Type::FixedLengthList(list) => Val::FixedLengthList(each(list.ty())?),
        Type::Map(map) => {
            let entry = |(key, item): (&String, _)| {
                // A key that is not text is written as its JSON.
                let key = from_json(&json!(key), &map.key())
                    .or_else(|reason| from_json(&key.parse().map_err(|_| reason)?, &map.key()));
                Ok((key?, from_json(item, &map.value())?))
            };
            let object = value.as_object().ok_or("expected an object")?;
            Val::Map(object.iter().map(entry).collect::<Converted<_>>()?)
        }
        Type::Tuple(tuple) => Val::Tuple(
            items(value)?
                .iter()
                .zip(tuple.types())
                .map(|(item, kind)| from_json(item, &kind))
                .collect::<Converted<_>>()?,
        ),
        Type::Record(record) => Val::Record(
            record
                .fields()
                .map(|field| {
                    Ok((field.name.into(), field_from_json(value, field.name, &field.ty)?))
                })
                .collect::<Converted<_>>()?,
        ),
        Type::Enum(cases) => Val::Enum(find_name(value, cases.names())?),
        Type::Flags(flags) => Val::Flags(
            items(value)?
                .iter()
                .map(|flag| find_name(flag, flags.names()))
                .collect::<Converted<_>>()?,
        ),
        Type::Variant(variant) => {
            let (name, payload) = case(value, variant.cases().map(|case| (case.name, case.ty)))?;
            Val::Variant(name.into(), payload)
        }
        Type::Result(result) => match case(value, [("ok", result.ok()), ("err", result.err())])? {
            ("ok", payload) => Val::Result(Ok(payload)),
            (_, payload) => Val::Result(Err(payload)),
        },
        Type::Option(_) if value.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(match option.ty() {
            inner @ Type::Option(_) => case(value, [("some", Some(inner))])?.1,
            inner => Some(Box::new(from_json(value, &inner)?)),
        }),
        Type::Own(_) | Type::Borrow(_) | Type::Future(_) | Type::Stream(_) | Type::ErrorContext => {
            return Err("it has no JSON form".into());
        }
    })
}

fn parse<'a, T: Deserialize<'a>>(value: &'a Value) -> Converted<T> {
    T::deserialize(value).map_err(|error| error.to_string())
}

fn items(value: &Value) -> Converted<&Vec<Value>> {
    value.as_array().ok_or_else(|| "expected a list".into())
}

/// Returns the WIT name that this JSON string stands for.
fn find_name<'a>(value: &Value, mut names: impl Iterator<Item = &'a str>) -> Converted<String> {
    names
        .find(|name| *value == snake_case(name))
        .map(Into::into)
        .ok_or_else(|| format!("there is no {value}"))
}

/// Returns the name and the payload of the case that `{"case": payload}` stands for.
fn case<'a>(
    value: &Value,
    cases: impl IntoIterator<Item = (&'a str, Option<Type>)>,
) -> Converted<(&'a str, Option<Box<Val>>)> {
    let (name, kind) = cases
        .into_iter()
        .find(|(name, _)| value.get(snake_case(name)).is_some())
        .ok_or("it names no case")?;
    Ok((name, kind.map(|kind| field_from_json(value, name, &kind)).transpose()?.map(Box::new)))
}

/// Returns a string as it is, and any other value as JSON text.
pub(super) fn to_text(value: Val) -> String {
    match value {
        Val::String(text) => text,
        other => to_json(other).to_string(),
    }
}

fn to_json(value: Val) -> Value {
    let case = |name: &str, payload: Option<Box<Val>>| {
        let payload = payload.map(|payload| to_json(*payload));
        json!({ snake_case(name): payload })
    };
    // A 32-bit float goes through its shortest text, so that 0.1 does not become 0.10000000149. NaN
    // and the infinities stay text, because JSON has no such numbers.
    let float = |text: String| text.parse().unwrap_or(Value::String(text));
    match value {
        Val::Bool(value) => value.into(),
        Val::S8(value) => value.into(),
        Val::S16(value) => value.into(),
        Val::S32(value) => value.into(),
        Val::S64(value) => value.into(),
        Val::U8(value) => value.into(),
        Val::U16(value) => value.into(),
        Val::U32(value) => value.into(),
        Val::U64(value) => value.into(),
        Val::Float32(value) => float(format!("{value:?}")),
        Val::Float64(value) if value.is_finite() => value.into(),
        Val::Float64(value) => value.to_string().into(),
        Val::Char(letter) => letter.to_string().into(),
        Val::String(text) => text.into(),
        Val::List(items) | Val::FixedLengthList(items) | Val::Tuple(items) => {
            items.into_iter().map(to_json).collect()
        }
        Val::Map(entries) => {
            entries.into_iter().map(|(key, item)| (to_text(key), to_json(item))).collect()
        }
        Val::Record(fields) => {
            fields.into_iter().map(|(name, item)| (snake_case(&name), to_json(item))).collect()
        }
        Val::Enum(name) => snake_case(&name).into(),
        Val::Flags(names) => names.iter().map(|name| snake_case(name)).collect(),
        Val::Variant(name, payload) => case(&name, payload),
        Val::Result(Ok(payload)) => case("ok", payload),
        Val::Result(Err(payload)) => case("err", payload),
        Val::Option(Some(inner)) if matches!(*inner, Val::Option(_)) => case("some", Some(inner)),
        Val::Option(inner) => inner.map_or(Value::Null, |inner| to_json(*inner)),
        // An export that returns one of these is skipped when it is loaded.
        Val::Resource(_) | Val::Future(_) | Val::Stream(_) | Val::ErrorContext(_) => Value::Null,
    }
}
