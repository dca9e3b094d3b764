//! Tells callers who they are, and admins what has been done.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    app::AppState,
    caller::Caller,
    error::ApiError,
    extract::{Query, page_size},
};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Me {
    /// This is null for the server's own token, and on a server that asks for no key.
    user: Option<String>,
    admin: bool,
    budget: Budget,
    /// What the caller's runs have spent today.
    spent: Spent,
    /// When today ends, in RFC 3339.
    renews: String,
}

/// A null sets no limit.
#[derive(Serialize, JsonSchema)]
struct Budget {
    tokens_per_day: Option<u64>,
    cost_per_day: Option<f64>,
    runs_at_once: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Spent {
    tokens: u64,
    cost: f64,
}

pub(super) async fn me(app: AppState, caller: Caller) -> Result<Json<Me>, ApiError> {
    let identity = caller.identity();
    let budget = identity.budget();
    let spent = app.host.accounts()?.spending(identity.name().unwrap_or_default()).await?;
    Ok(Json(Me {
        user: identity.name().map(Into::into),
        admin: identity.is_admin(),
        budget: Budget {
            tokens_per_day: budget.tokens_per_day,
            cost_per_day: budget.cost_per_day.map(Into::into),
            runs_at_once: budget.runs_at_once,
        },
        spent: Spent { tokens: spent.tokens, cost: spent.cost.into() },
        renews: humantime::format_rfc3339_seconds(spent.renews).to_string(),
    }))
}

#[derive(Deserialize)]
pub(super) struct AuditQuery {
    limit: Option<u32>,
    before: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct AuditLog {
    /// Each has a `number`, `at`, `user`, `action`, `subject` and `detail`. The newest is first.
    entries: Vec<Value>,
}

pub(super) async fn audit_log(
    app: AppState,
    caller: Caller,
    Query(query): Query<AuditQuery>,
) -> Result<Json<AuditLog>, ApiError> {
    caller.require_admin()?;
    let log = app.host.accounts()?.audit_log(query.before, page_size(query.limit)?).await?;
    let mut entries = Vec::new();
    for (number, entry) in log {
        let mut entry = json!(entry);
        entry["number"] = number.into();
        entries.push(entry);
    }
    Ok(Json(AuditLog { entries }))
}
