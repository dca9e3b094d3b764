//! A team as a tool: its name, its arguments and its results.

use std::collections::BTreeMap;

use folkmoot_host::{Content, Recording, RunOptions, Team, event::Stop};
use rmcp::model::{CallToolResult, JsonObject, MetaObject, Tool, object};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::ApiError;

/// The longest name that models' APIs accept for a tool.
const NAME_LIMIT: usize = 64;
const HASH_LENGTH: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    task: Option<String>,
    session: Option<String>,
    variables: Option<BTreeMap<String, String>>,
    pub(super) run: Option<String>,
    pub(super) answer: Option<String>,
}

impl Arguments {
    pub(super) fn parse(arguments: JsonObject) -> Result<Self, ApiError> {
        // Some models fill in every parameter, with empty text for those that they have no use for.
        let given = arguments.into_iter().filter(|(_, value)| value != "");
        let parsed: Self =
            serde_path_to_error::deserialize(Value::from_iter(given)).map_err(|error| {
                ApiError::bad_request(format!("the arguments are invalid: {error}"))
            })?;
        match (&parsed.run, &parsed.task, &parsed.answer) {
            (None, _, Some(_)) => Err(ApiError::bad_request("an `answer` needs its `run`")),
            (Some(_), Some(_), _) => {
                Err(ApiError::bad_request("give a `task` or a `run`, not both"))
            }
            _ => Ok(parsed),
        }
    }

    pub(super) fn run_options(&self, team: &Team) -> Result<RunOptions, ApiError> {
        let task = self.task.as_deref().or(team.default_task()).unwrap_or_default();
        if task.trim().is_empty() {
            return Err(ApiError::unprocessable("there is no `task`"));
        }
        let mut options = RunOptions::new(task);
        if let Some(session) = &self.session {
            options = options.session(session);
        }
        for (name, value) in self.variables.iter().flatten() {
            options = options.variable(name, value);
        }
        Ok(options)
    }
}

/// A team's name that is not fit for a tool is changed, and a hash then keeps it apart from others.
pub(super) fn name(team: &Team) -> String {
    let is_unfit = |letter: char| !letter.is_ascii_alphanumeric() && !matches!(letter, '_' | '-');
    let name = team.name();
    if name.len() <= NAME_LIMIT && !name.contains(is_unfit) {
        return name.into();
    }
    let mut start = name.replace(is_unfit, "_");
    start.truncate(NAME_LIMIT - HASH_LENGTH - 1);
    format!("{start}-{}", &blake3::hash(name.as_bytes()).to_hex()[..HASH_LENGTH])
}

pub(super) fn describe(team: &Team) -> Tool {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let task = match team.default_task() {
        Some(_) => "What the team is to do. Without it, the team does its usual task.",
        None => "What the team is to do. This is needed, unless `run` is given.",
    };
    let required = Vec::from_iter(team.required_variables());
    let variables: Value =
        required.iter().map(|name| (*name, json!({ "type": "string" }))).collect();
    let schema = json!({
        "type": "object",
        "properties": {
            "task": text(task),
            "session": text("Any id. Tasks with the same id are one conversation."),
            "variables": {
                "type": "object",
                "description": "Values for the variables in the team's instructions.",
                "properties": variables,
                "required": required,
                "additionalProperties": { "type": "string" },
            },
            "run": text("In place of `task`: a run to go on with, if a result has told you to."),
            "answer": text("With `run`: the answer to the question that it waits at."),
        },
        "additionalProperties": false,
    });
    let description = match team.description() {
        "" => format!("Gives a task to the team `{}`, and returns its answer.", team.name()),
        description => description.into(),
    };
    Tool::new(name(team), description, object(schema)).with_title(team.name())
}

/// The result of a run that has stopped, and not to wait.
pub(super) fn result(run: &Recording, stop: &Stop) -> Result<CallToolResult, ApiError> {
    let result = if stop.kind.is_failure() || stop.kind.is_resumable() {
        failure(format!("The run {} stopped as `{}`: {}", run.id(), stop.kind, stop.detail))
    } else {
        let answer = run.answer()?.unwrap_or_else(|| Content::from(""));
        let mut result = CallToolResult::success(folkmoot_mcp::content_blocks(&answer));
        result.structured_content = answer.text().parse().ok().filter(Value::is_object);
        result
    };
    Ok(with_meta(result, json!({ "folkmoot/run": run.id(), "folkmoot/stop": stop })))
}

/// The result of a run that waits. It is an error, so that no program takes it for the answer.
pub(super) fn waiting(run: &Recording, text: String) -> CallToolResult {
    let meta = json!({ "folkmoot/run": run.id(), "folkmoot/questions": run.questions() });
    with_meta(failure(text), meta)
}

pub(super) fn failure(text: String) -> CallToolResult {
    CallToolResult::error(folkmoot_mcp::content_blocks(&text.into()))
}

fn with_meta(mut result: CallToolResult, meta: Value) -> CallToolResult {
    result.meta = Some(MetaObject::from(object(meta)));
    result
}
