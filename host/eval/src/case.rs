//! The file of cases, one JSON object a line.

use std::collections::HashMap;

use jsonschema::Validator;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::metric::Metric;

/// A task, and what must come of it.
#[derive(Deserialize)]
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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expect {
    /// An empty list expects no call at all.
    pub(crate) tools: Option<Vec<Call>>,
    pub(crate) contains: Vec<String>,
    pub(crate) schema: Option<Schema>,
    pub(crate) judge: Option<String>,
    pub(crate) metrics: Vec<Metric>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"an object such as {"name": "add", "arguments": {"a": 2}}"#
)]
pub(crate) struct Call {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) arguments: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Schema(pub(crate) Validator);

impl TryFrom<Value> for Schema {
    type Error = String;

    fn try_from(schema: Value) -> Result<Self, String> {
        // By default, a validator takes `format` for a comment.
        jsonschema::options()
            .should_validate_formats(true)
            .build(&schema)
            .map(Self)
            .map_err(|error| format!("`schema` is invalid: {error}"))
    }
}

/// A line that is no case.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {fault}")]
pub struct BadLine {
    line: usize,
    fault: String,
}

/// Reads every case. Blank lines are skipped.
///
/// # Errors
///
/// The first line that is wrong.
pub fn parse(text: &str) -> Result<Vec<Case>, BadLine> {
    let (mut cases, mut names) = (Vec::new(), HashMap::new());
    for (line, json) in (1..).zip(text.lines()).filter(|(_, json)| !json.trim().is_empty()) {
        let unreadable = |error: serde_json::Error| BadLine {
            line,
            fault: error
                .to_string()
                .replace(" at line 1 column ", " at column ")
                .replace("recursion limit exceeded", "it nests past 128 levels"),
        };
        let case = Case { line, ..serde_json::from_str(json).map_err(unreadable)? };
        if let Some(what) = case.blank_part() {
            return Err(case.bad(format!("{what} is empty")));
        }
        if let Some(earlier) = names.insert(case.name().to_owned(), line) {
            return Err(case.bad(format!(
                "line {earlier} has the same name or task; give this one a `name` of its own"
            )));
        }
        cases.push(case);
    }
    Ok(cases)
}

impl Case {
    /// Whether a model is to judge it.
    pub fn needs_judge(&self) -> bool {
        self.expect.judge.is_some()
    }

    /// Whether a tool is to measure it.
    pub fn needs_metrics(&self) -> bool {
        !self.expect.metrics.is_empty()
    }

    /// By which it is found in an earlier result.
    pub(crate) fn name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.task)
    }

    /// A check of an empty text could not fail.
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

    pub(crate) fn bad(&self, fault: String) -> BadLine {
        BadLine { line: self.line, fault }
    }
}
