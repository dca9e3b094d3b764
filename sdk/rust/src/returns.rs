//! Lets the attributes accept a function that returns either a `Result` or a plain value.
//!
//! One trait cannot cover both, because a `Result` is also a value. So the generated code calls
//! `(&output).kind()`, and method lookup decides. It finds [`ReturnsResult`] first if that applies,
//! since [`ReturnsValue`] needs one more `&`.
#![allow(missing_docs, reason = "public only for the attributes to reach")]

use std::fmt::Display;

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
