//! Durations, sizes and other values that a team file writes in a form of its own.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Value;

/// A length of time with its unit, such as `"10s"`. A bare number is refused.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String", rename = "Span")]
pub(super) struct TimeSpan(Duration);

impl TimeSpan {
    pub(super) fn duration(self) -> Duration {
        self.0
    }
}

impl TryFrom<Value> for TimeSpan {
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

/// A number of bytes with its unit, such as `"256MiB"`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String")]
pub(super) struct Size(u64);

impl Size {
    pub(super) fn bytes(self) -> u64 {
        self.0
    }
}

impl TryFrom<Value> for Size {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value.as_str().unwrap_or_default().trim();
        match text.parse::<bytesize::ByteSize>() {
            Ok(size) if text.ends_with(char::is_alphabetic) => Ok(Self(size.as_u64())),
            _ => Err(r#"expected a size with its unit, such as "64KiB" or "256MiB""#),
        }
    }
}

/// Names and their values.
// This type exists because serde's own error would quote a value of the wrong type, and these values
// are often secrets.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "BTreeMap<String, String>")]
pub(super) struct Pairs(BTreeMap<String, String>);

impl Pairs {
    pub(super) fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }
}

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

/// Lets any builder take a setting that the file may have left out.
pub(super) trait Maybe: Sized {
    /// Calls the builder's method `set` if there is a value.
    fn maybe<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<Builder> Maybe for Builder {}
