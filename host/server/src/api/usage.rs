//! Adds up the runs, tokens and cost of the caller, or of everyone for an admin.

use axum::Json;
use folkmoot_host::{
    event::Usage,
    store::{RunQuery, UsageGroup, parse_time},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{app::AppState, caller::Caller, error::ApiError, extract::Query};

#[derive(Deserialize)]
pub(super) struct UsageQuery {
    by: Option<String>,
    since: Option<String>,
    until: Option<String>,
    team: Option<String>,
    user: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct UsageList {
    usage: Vec<UsageRow>,
}

#[derive(Serialize, JsonSchema)]
struct UsageRow {
    /// The row's `day`, `team`, `user` or `model`, as `by` has asked.
    #[serde(flatten)]
    group: Map<String, Value>,
    runs: u64,
    #[serde(flatten)]
    usage: UsageView,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Usage")]
pub(crate) struct UsageView {
    input_tokens: u64,
    output_tokens: u64,
    /// This is null unless every model call had a price.
    cost: Option<f64>,
}

impl From<Usage> for UsageView {
    fn from(Usage { input_tokens, output_tokens, cost, .. }: Usage) -> Self {
        Self { input_tokens, output_tokens, cost: cost.map(Into::into) }
    }
}

pub(super) async fn report(
    app: AppState,
    caller: Caller,
    Query(UsageQuery { by, since, until, team, user }): Query<UsageQuery>,
) -> Result<Json<UsageList>, ApiError> {
    let time = |name: &str, text: Option<String>| {
        let time = text.as_deref().map(parse_time).transpose();
        time.map_err(|error| ApiError::unprocessable(format!("`{name}`: {error}")))
    };
    let mut query = RunQuery::from(u32::MAX);
    query.since = time("since", since)?;
    query.until = time("until", until)?;
    query.team = team;
    query.user = user;
    let names = Vec::from_iter(by.as_deref().unwrap_or("day").split(','));
    let groups = names.iter().map(|name| parse_group(name)).collect::<Result<Vec<_>, _>>()?;

    let mut usage = Vec::new();
    for (key, total) in app.host.usage(caller.own(query)?, &groups).await?.groups {
        let group = names.iter().zip(key).map(|(name, value)| (name.to_string(), value.into()));
        usage.push(UsageRow {
            group: group.collect(),
            runs: total.runs,
            usage: total.usage.into(),
        });
    }
    Ok(Json(UsageList { usage }))
}

fn parse_group(name: &str) -> Result<UsageGroup, ApiError> {
    match name {
        "day" => Ok(UsageGroup::Day),
        "team" => Ok(UsageGroup::Team),
        "user" => Ok(UsageGroup::User),
        "model" => Ok(UsageGroup::Model),
        _ => {
            Err(ApiError::bad_request("`by` takes day, team, user and model, with commas between"))
        }
    }
}
