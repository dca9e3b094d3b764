//! Between JSON and WIT values, as `schema.rs` describes them.

use serde::Deserialize;
use serde_json::{Value, json};
use wasmtime::component::{Type, Val};

use super::snake;

type Lowered<T = Val> = Result<T, String>;

/// A field of an object. A missing one is null.
pub(super) fn field(object: &Value, name: &str, kind: &Type) -> Lowered {
    let name = snake(name);
    lower(&object[&name], kind).map_err(|reason| format!("`{name}`: {reason}"))
}

fn lower(value: &Value, kind: &Type) -> Lowered {
    let each =
        |kind: Type| items(value)?.iter().map(|item| lower(item, &kind)).collect::<Lowered<_>>();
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
        Type::Float32 => Val::Float32(
            Some(parse::<f32>(value)?)
                .filter(|number| number.is_finite())
                .ok_or("it is too large")?,
        ),
        Type::Float64 => Val::Float64(parse(value)?),
        Type::Char => Val::Char(parse(value)?),
        Type::String => Val::String(parse(value)?),
        Type::List(list) => Val::List(each(list.ty())?),
        Type::FixedLengthList(list) => Val::FixedLengthList(each(list.ty())?),
        Type::Map(map) => {
            let entry = |(key, item): (&String, _)| {
                // A key that is not text is written as its JSON.
                let key = lower(&json!(key), &map.key())
                    .or_else(|reason| lower(&key.parse().map_err(|_| reason)?, &map.key()));
                Ok((key?, lower(item, &map.value())?))
            };
            Val::Map(
                value
                    .as_object()
                    .ok_or("expected an object")?
                    .iter()
                    .map(entry)
                    .collect::<Lowered<_>>()?,
            )
        }
        Type::Tuple(tuple) => Val::Tuple(
            items(value)?
                .iter()
                .zip(tuple.types())
                .map(|(item, kind)| lower(item, &kind))
                .collect::<Lowered<_>>()?,
        ),
        Type::Record(record) => Val::Record(
            record
                .fields()
                .map(|own| Ok((own.name.into(), field(value, own.name, &own.ty)?)))
                .collect::<Lowered<_>>()?,
        ),
        Type::Enum(cases) => Val::Enum(name(value, cases.names())?),
        Type::Flags(flags) => Val::Flags(
            items(value)?.iter().map(|flag| name(flag, flags.names())).collect::<Lowered<_>>()?,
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
            inner => Some(Box::new(lower(value, &inner)?)),
        }),
        Type::Own(_) | Type::Borrow(_) | Type::Future(_) | Type::Stream(_) | Type::ErrorContext => {
            return Err("it has no JSON form".into());
        }
    })
}

fn parse<'a, T: Deserialize<'a>>(value: &'a Value) -> Lowered<T> {
    T::deserialize(value).map_err(|error| error.to_string())
}

fn items(value: &Value) -> Lowered<&Vec<Value>> {
    value.as_array().ok_or_else(|| "expected a list".into())
}

fn name<'a>(value: &Value, mut names: impl Iterator<Item = &'a str>) -> Lowered<String> {
    names
        .find(|name| *value == snake(name))
        .map(Into::into)
        .ok_or_else(|| format!("there is no {value}"))
}

fn case<'a>(
    value: &Value,
    cases: impl IntoIterator<Item = (&'a str, Option<Type>)>,
) -> Lowered<(&'a str, Option<Box<Val>>)> {
    let (name, kind) = cases
        .into_iter()
        .find(|(name, _)| value.get(snake(name)).is_some())
        .ok_or("it names no case")?;
    Ok((name, kind.map(|kind| field(value, name, &kind)).transpose()?.map(Box::new)))
}

pub(super) fn lift(value: Val) -> Value {
    let case = |name: &str, payload: Option<Box<Val>>| json!({ snake(name): payload.map(|payload| lift(*payload)) });
    // By its shortest text, so that 0.1 in 32 bits does not become 0.10000000149. JSON has no NaN.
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
            items.into_iter().map(lift).collect()
        }
        Val::Map(entries) => entries
            .into_iter()
            .map(|(key, item)| (super::text(Some(key), ""), lift(item)))
            .collect(),
        Val::Record(fields) => {
            fields.into_iter().map(|(name, item)| (snake(&name), lift(item))).collect()
        }
        Val::Enum(name) => snake(&name).into(),
        Val::Flags(names) => names.iter().map(|name| snake(name)).collect(),
        Val::Variant(name, payload) => case(&name, payload),
        Val::Result(Ok(payload)) => case("ok", payload),
        Val::Result(Err(payload)) => case("err", payload),
        Val::Option(Some(inner)) if matches!(*inner, Val::Option(_)) => case("some", Some(inner)),
        Val::Option(inner) => inner.map_or(Value::Null, |inner| lift(*inner)),
        // An export that returns one of these is skipped when it is loaded.
        Val::Resource(_) | Val::Future(_) | Val::Stream(_) | Val::ErrorContext(_) => Value::Null,
    }
}
