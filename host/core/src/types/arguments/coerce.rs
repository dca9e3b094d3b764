//! Coerces a model's arguments where the schema leaves only one reading: `"7"` for a number, `"[1]"` for
//! a list, `2.0` for an integer. Every other value stays as it was sent.

use std::ptr;

use jsonschema::{JsonType, JsonTypeSet};
use serde_json::{Map, Value};

use crate::types::json::DEPTH_LIMIT;

pub(super) fn coerce(schema: &Value, arguments: &Value) -> Value {
    Schema { root: schema }.coerce(arguments, &mut Vec::new())
}

/// One level of the path from the arguments down to a value in them.
#[derive(Clone, Copy)]
enum Descent<'a> {
    Field { object: &'a Map<String, Value>, name: &'a str },
    Item(usize),
}

struct Schema<'a> {
    root: &'a Value,
}

impl Schema<'_> {
    fn coerce<'v>(&self, value: &'v Value, path: &mut Vec<Descent<'v>>) -> Value {
        let mut coerce_inner = |descent, inner| {
            path.push(descent);
            let coerced = self.coerce(inner, path);
            path.pop();
            coerced
        };
        match value {
            Value::Object(object) => object
                .iter()
                .map(|(name, field)| (name, coerce_inner(Descent::Field { object, name }, field)))
                .collect(),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| coerce_inner(Descent::Item(index), item))
                .collect(),
            Value::String(text) => self.unquote(text, path).unwrap_or_else(|| value.clone()),
            _ => self.make_integer(value, path).unwrap_or_else(|| value.clone()),
        }
    }

    fn unquote(&self, text: &str, path: &[Descent]) -> Option<Value> {
        let parsed: Value = serde_json::from_str(text).ok()?;
        let allowed = self.types_at(path);
        if parsed.is_string() || allowed.contains(JsonType::String) || path.len() > DEPTH_LIMIT {
            return None;
        }
        let coerced = self.coerce(&parsed, &mut path.to_vec());
        allowed.contains(type_of(&coerced)).then_some(coerced)
    }

    /// JSON Schema takes `2.0` for an integer, and most languages' parsers do not.
    fn make_integer(&self, value: &Value, path: &[Descent]) -> Option<Value> {
        const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        let number = value.as_f64()?;
        if !value.is_f64() || number.fract() != 0.0 || number.abs() >= EXACT {
            return None;
        }
        let allowed = self.types_at(path);
        let needs_integer =
            allowed.contains(JsonType::Integer) && !allowed.contains(JsonType::Number);
        needs_integer.then(|| (number as i64).into())
    }

    fn types_at(&self, path: &[Descent]) -> JsonTypeSet {
        self.types(self.root, path, &[])
    }

    /// The types that `schema` may allow at `path`. A keyword that is not read here can only rule
    /// out more. `followed` has the references that led to it at this level.
    fn types(&self, schema: &Value, path: &[Descent], followed: &[&Value]) -> JsonTypeSet {
        if !schema.is_object() {
            return if *schema == false { JsonTypeSet::empty() } else { JsonTypeSet::all() };
        }
        let mut types = match path.split_first() {
            None => own_types(schema),
            Some((descent, rest)) => self.inner_types(schema, *descent, rest),
        };
        let target =
            schema["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        if let Some(target) = target
            && !followed.iter().any(|earlier| ptr::eq(*earlier, target))
        {
            types = types.intersect(self.types(target, path, &[followed, &[target]].concat()));
        }
        for part in list(&schema["allOf"]) {
            types = types.intersect(self.types(part, path, followed));
        }
        for branches in ["anyOf", "oneOf"].into_iter().filter_map(|union| schema.get(union)) {
            let each = list(branches).iter().map(|branch| self.types(branch, path, followed));
            types = types.intersect(each.fold(JsonTypeSet::empty(), JsonTypeSet::union));
        }
        types
    }

    fn inner_types(&self, schema: &Value, descent: Descent, rest: &[Descent]) -> JsonTypeSet {
        let of = |inner: &Value| self.types(inner, rest, &[]);
        match descent {
            Descent::Item(index) if own_types(schema).contains(JsonType::Array) => {
                match &schema["items"] {
                    Value::Array(tuple) => {
                        of(tuple.get(index).unwrap_or(&schema["additionalItems"]))
                    }
                    items => of(schema["prefixItems"].get(index).unwrap_or(items)),
                }
            }
            Descent::Field { object, name } if may_describe(schema, object) => {
                if let Some(property) = schema["properties"].get(name) {
                    return of(property);
                }
                let by_pattern = schema["patternProperties"].as_object().into_iter().flatten();
                by_pattern.fold(of(&schema["additionalProperties"]), |types, (_, property)| {
                    types.union(of(property))
                })
            }
            _ => JsonTypeSet::empty(),
        }
    }
}

/// Tells the branches of a union apart, by their required fields and their tags.
fn may_describe(schema: &Value, object: &Map<String, Value>) -> bool {
    let mut required = list(&schema["required"]).iter().filter_map(Value::as_str);
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    let has_other_tag = |(name, property): (&String, &Value)| {
        let (Some(tags), Some(given)) = (options(property), object.get(name)) else { return false };
        tags.iter().all(Value::is_string) && !tags.contains(given)
    };
    own_types(schema).contains(JsonType::Object)
        && required.all(|name| object.contains_key(name))
        && !properties.any(has_other_tag)
}

/// `Number` comes with `Integer`, and `Integer` alone means that no fraction is allowed.
fn own_types(schema: &Value) -> JsonTypeSet {
    let named = |name: &Value| name.as_str()?.parse().ok();
    let mut types = match &schema["type"] {
        Value::Null => JsonTypeSet::all(),
        Value::Array(names) => set_of(names.iter().filter_map(named)),
        name => set_of(named(name)),
    };
    if let Some(options) = options(schema) {
        types = types.intersect(set_of(options.iter().map(type_of)));
    }
    types
}

fn set_of(types: impl IntoIterator<Item = JsonType>) -> JsonTypeSet {
    let set = types.into_iter().fold(JsonTypeSet::empty(), JsonTypeSet::insert);
    if set.contains(JsonType::Number) { set.insert(JsonType::Integer) } else { set }
}

fn type_of(value: &Value) -> JsonType {
    match value {
        Value::Null => JsonType::Null,
        Value::Bool(_) => JsonType::Boolean,
        Value::Number(number) if number.is_f64() => JsonType::Number,
        Value::Number(_) => JsonType::Integer,
        Value::String(_) => JsonType::String,
        Value::Array(_) => JsonType::Array,
        Value::Object(_) => JsonType::Object,
    }
}

/// The values that `const` or `enum` allows.
fn options(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| schema.get("enum").map(list))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
