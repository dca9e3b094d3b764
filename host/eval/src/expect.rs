//! What a case expects of a team.

use jsonschema::Validator;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::metric::Metric;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expect {
    /// An empty list expects no call at all.
    pub(crate) tools: Option<Vec<ExpectedCall>>,
    pub(crate) not_called: Vec<ExpectedCall>,
    pub(crate) contains: Vec<String>,
    pub(crate) not_said: Vec<String>,
    pub(crate) schema: Option<Schema>,
    pub(crate) judge: Option<String>,
    pub(crate) metrics: Vec<Metric>,
}

impl Expect {
    /// Names the first text that is empty. Such a check would give the same result for any run.
    pub(crate) fn blank_part(&self) -> Option<&'static str> {
        if self.judge.as_ref().is_some_and(|criteria| criteria.trim().is_empty()) {
            Some("`judge`")
        } else if self.contains.iter().any(String::is_empty) {
            Some("a text in `contains`")
        } else if self.not_said.iter().any(String::is_empty) {
            Some("a text in `not_said`")
        } else if self.not_called.iter().any(|call| call.name.trim().is_empty()) {
            Some("a name in `not_called`")
        } else {
            None
        }
    }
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
