//! The file of cases, with one JSON object on each line.

use std::collections::HashMap;

use jsonschema::Validator;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::metric::Metric;

/// A task, and what is expected of a run that is given it.
#[derive(Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"an object such as {"task": "…", "expect": {"contains": ["…"]}}"#
)]
pub struct Case {
    #[serde(skip)]
    line: usize,
    name: Option<String>,
    pub(crate) task: String,
    pub(crate) user: Option<String>,
    #[serde(default)]
    pub(crate) expect: Expect,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expect {
    /// An empty list expects no call at all.
    pub(crate) tools: Option<Vec<ExpectedCall>>,
    pub(crate) contains: Vec<String>,
    pub(crate) schema: Option<Schema>,
    pub(crate) judge: Option<String>,
    pub(crate) metrics: Vec<Metric>,
}

#[derive(Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"an object such as {"name": "add", "arguments": {"a": 2}}"#
)]
pub(crate) struct ExpectedCall {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) arguments: Map<String, Value>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Schema(pub(crate) Validator);

impl TryFrom<Value> for Schema {
    type Error = String;

    fn try_from(schema: Value) -> Result<Self, String> {
        // By default, a validator treats `format` as a comment.
        jsonschema::options()
            .should_validate_formats(true)
            .build(&schema)
            .map(Self)
            .map_err(|error| format!("`schema` is invalid: {error}"))
    }
}

/// A line that is not a valid case.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {message}")]
pub struct CaseError {
    line: usize,
    message: String,
}

/// Reads every case. Blank lines are skipped.
///
/// # Errors
///
/// Returns the first line that is invalid.
pub fn parse(text: &str) -> Result<Vec<Case>, CaseError> {
    let mut cases = Vec::new();
    let mut lines_by_name = HashMap::new();
    for (line, json) in (1..).zip(text.lines()).filter(|(_, json)| !json.trim().is_empty()) {
        let unreadable = |error: serde_json::Error| CaseError {
            line,
            message: error
                .to_string()
                .replace(" at line 1 column ", " at column ")
                .replace("recursion limit exceeded", "it nests past 128 levels"),
        };
        let case = Case { line, ..serde_json::from_str(json).map_err(unreadable)? };
        if let Some(what) = case.blank_part() {
            return Err(case.error(format!("{what} is empty")));
        }
        if let Some(earlier) = lines_by_name.insert(case.name().to_owned(), line) {
            return Err(case.error(format!(
                "line {earlier} has the same name or task; give this one a `name` of its own"
            )));
        }
        cases.push(case);
    }
    Ok(cases)
}

impl Case {
    /// Returns whether a model must judge this case.
    pub fn needs_judge(&self) -> bool {
        self.expect.judge.is_some()
    }

    /// Returns whether a tool must score this case.
    pub fn needs_metrics(&self) -> bool {
        !self.expect.metrics.is_empty()
    }

    /// Returns the name that identifies this case in an earlier result.
    pub(crate) fn name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.task)
    }

    /// Names the first text that is empty. Such a case is rejected, because its check could not fail.
    fn blank_part(&self) -> Option<&'static str> {
        let is_blank = |text: &String| text.trim().is_empty();
        if is_blank(&self.task) {
            Some("`task`")
        } else if self.user.as_ref().is_some_and(is_blank) {
            Some("`user`")
        } else if self.expect.judge.as_ref().is_some_and(is_blank) {
            Some("`judge`")
        } else if self.expect.contains.iter().any(String::is_empty) {
            Some("a text in `contains`")
        } else {
            None
        }
    }

    pub(crate) fn error(&self, message: String) -> CaseError {
        CaseError { line: self.line, message }
    }
}
