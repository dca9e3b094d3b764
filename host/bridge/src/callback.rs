//! The app's own functions, behind the role traits.

mod chat_role;
mod content;
mod hook;
mod model;
mod person;
mod recorded;
mod tool;

use std::{sync::Arc, time::Duration};

use folkmoot_host::{Point, team::MemberInfo, team_file::Part};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::{Value, json};

pub(crate) use person::AppPerson;
pub(crate) use tool::{AppTool, ToolDefinition};

use crate::request::{ActiveRuns, Request};
use chat_role::{AppAgent, AppCondition, AppSelector};
use hook::AppHook;
use model::AppModel;

/// How the app describes one of its functions.
#[derive(Deserialize)]
pub(crate) struct Definition {
    #[serde(flatten)]
    pub(crate) signature: Signature,
    #[serde(flatten)]
    role: Role,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Signature {
    /// The key by which the app finds the function.
    pub(crate) key: String,
    /// Its name in events.
    name: String,
    #[serde(deserialize_with = "seconds")]
    timeout: Duration,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Role {
    Tool(ToolDefinition),
    Model,
    Agent,
    Selector { may_end: bool },
    Hook { points: Vec<Point> },
    Condition,
}

/// One of the app's functions, and the way to the request on whose behalf it is called.
pub(crate) struct Function {
    signature: Signature,
    owner: Owner,
}

#[derive(Clone)]
pub(crate) enum Owner {
    /// Each call belongs to the request that started its run.
    Run(ActiveRuns),
    /// The function exists for this one request.
    Request(Arc<Request>),
}

impl Definition {
    pub(crate) fn into_part(self, owner: Owner) -> Part {
        let function = Function { signature: self.signature, owner };
        match self.role {
            Role::Tool(definition) => Part::Tool(Arc::new(AppTool::new(function, definition))),
            Role::Model => Part::Model(Arc::new(AppModel(function))),
            Role::Agent => Part::Agent(Arc::new(AppAgent(function))),
            Role::Selector { may_end } => {
                Part::Selector(Arc::new(AppSelector { function, may_end }))
            }
            Role::Hook { points } => Part::Hook(Arc::new(AppHook { function, points })),
            Role::Condition => Part::Condition(Arc::new(AppCondition(function))),
        }
    }
}

impl Function {
    fn name(&self) -> &str {
        &self.signature.name
    }

    fn key(&self) -> &str {
        &self.signature.key
    }

    fn request(&self, run: Option<&str>) -> Result<Arc<Request>, String> {
        let request = match &self.owner {
            Owner::Run(runs) => run.and_then(|run| runs.request_of(run)),
            Owner::Request(request) => Some(Arc::clone(request)),
        };
        request.ok_or_else(|| "the app no longer waits for this run".into())
    }

    /// Does some work, unless the function's time runs out first.
    async fn in_time<T>(&self, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        let result = tokio::time::timeout(self.signature.timeout, work).await;
        result.unwrap_or_else(|_| Err(self.timed_out()))
    }

    fn timed_out(&self) -> String {
        let limit = humantime::format_duration(self.signature.timeout);
        format!("`{}` did not finish within its `timeout` of {limit}", self.name())
    }
}

fn members<'a>(members: impl Iterator<Item = &'a MemberInfo>) -> Value {
    members.map(|member| json!([member.name(), member.description()])).collect()
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    const YEAR: f64 = 365.0 * 24.0 * 60.0 * 60.0;
    let seconds = f64::deserialize(deserializer)?;
    if seconds <= 0.0 || seconds > YEAR {
        return Err(D::Error::custom("a `timeout` must be more than 0 seconds and at most a year"));
    }
    Ok(Duration::from_millis((seconds * 1000.0).ceil() as u64))
}
