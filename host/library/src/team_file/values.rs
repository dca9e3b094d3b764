//! Values that a team file spells in a way of its own.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Value;

/// A length of time, such as `"10s"`. A bare number has no unit, and is refused.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String")]
pub(super) struct Span(pub(super) Duration);

impl TryFrom<Value> for Span {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        match value.as_str().and_then(|text| humantime::parse_duration(text.trim()).ok()) {
            Some(duration) if duration.is_zero() || duration > YEAR => {
                Err("a time must be more than 0 and at most a year")
            }
            Some(duration) => Ok(Self(duration)),
            None => Err(r#"expected a time with its unit, such as "500ms", "30s" or "2m""#),
        }
    }
}

/// A number of bytes, such as `"256MiB"`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String")]
pub(super) struct Size(pub(super) u64);

impl TryFrom<Value> for Size {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value.as_str().map(str::trim).filter(|text| text.ends_with(char::is_alphabetic));
        let size = text.and_then(|text| text.parse::<bytesize::ByteSize>().ok());
        size.map(|size| Self(size.as_u64()))
            .ok_or(r#"expected a size with its unit, such as "64KiB" or "256MiB""#)
    }
}

/// Names and their values.
// serde's own error would quote a value of the wrong type.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "BTreeMap<String, String>")]
pub(super) struct Pairs(pub(super) BTreeMap<String, String>);

impl TryFrom<Value> for Pairs {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        value
            .try_into()
            .map(Self)
            .or(Err(r#"expected a table of text, such as { NAME = "value" }"#))
    }
}

/// One name, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name or a list of names")]
pub(super) enum Names {
    One(String),
    Many(Vec<String>),
}

impl Names {
    pub(super) fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}

/// Lets a builder take a setting that the file may have left out.
pub(super) trait Maybe: Sized {
    fn maybe<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<Builder> Maybe for Builder {}
