//! Lets the attributes accept a function that returns either a `Result` or a plain value.
//!
//! One trait cannot cover both, because a `Result` is also a value. So the generated code calls
//! `(&output).kind()`, and method lookup decides. It finds [`ReturnsResult`] first if that applies,
//! since [`ReturnsValue`] needs one more `&`.
//!
//! `(&value).output_format()` chooses between [`ReturnsContent`] and [`ReturnsJson`] in the same way.
#![allow(missing_docs, reason = "public only for the attributes to reach")]

use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;

use crate::{Content, Image};

pub trait ReturnsResult {
    fn kind(&self) -> ResultKind {
        ResultKind
    }
}

impl<T, E> ReturnsResult for Result<T, E> {}

pub trait ReturnsValue {
    fn kind(&self) -> ValueKind {
        ValueKind
    }
}

impl<T> ReturnsValue for &T {}

#[derive(Debug)]
pub struct ResultKind;

impl ResultKind {
    pub fn into_result<T>(self, output: Result<T, impl Display>) -> Result<T, String> {
        output.map_err(|error| format!("{error:#}"))
    }
}

#[derive(Debug)]
pub struct ValueKind;

impl ValueKind {
    pub fn into_result<T>(self, output: T) -> Result<T, String> {
        Ok(output)
    }
}

pub trait ReturnsContent {
    fn output_format(&self) -> ContentFormat {
        ContentFormat
    }
}

impl ReturnsContent for Content {}
impl ReturnsContent for Image {}

pub trait ReturnsJson {
    fn output_format(&self) -> JsonFormat {
        JsonFormat
    }
}

impl<T> ReturnsJson for &T {}

#[derive(Debug)]
pub struct ContentFormat;

impl ContentFormat {
    pub fn into_content(self, value: impl Into<Content>) -> Result<Content, String> {
        Ok(value.into())
    }
}

#[derive(Debug)]
pub struct JsonFormat;

impl JsonFormat {
    /// A string stays unchanged, without quotes.
    pub fn into_content(self, value: impl Serialize) -> Result<Content, String> {
        match serde_json::to_value(value).map_err(|error| error.to_string())? {
            Value::String(text) => Ok(text.into()),
            other => Ok(other.to_string().into()),
        }
    }
}
