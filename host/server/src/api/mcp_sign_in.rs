//! Signs a caller in to an MCP server of one of their teams.
//!
//! The authorization server sends the browser to a route that cannot tell who is calling, since the
//! page keeps its key to itself. That route only passes the query on to the page, which finishes the
//! sign-in as its user. So a link that someone else began is of no use to anyone who follows it.

use axum::{
    Json,
    extract::RawQuery,
    http::{HeaderMap, StatusCode},
    response::Redirect,
};
use folkmoot_host::mcp::{McpError, OAuthClient};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    app::{App, AppState},
    caller::Caller,
    error::ApiError,
    extract::{JsonBody, Path},
};

pub(crate) const CALLBACK_PATH: &str = "/auth/mcp/callback";

#[derive(Serialize, JsonSchema)]
pub(crate) struct McpAccount {
    /// The server's name in its team.
    name: String,
    host: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct BegunSignIn {
    /// Where the caller's browser is to go.
    url: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FinishedSignIn {
    /// The query with which the browser has come back.
    query: String,
}

pub(super) async fn read(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<McpAccount>, ApiError> {
    Ok(account(&find(&app, &caller, &id)?))
}

pub(super) async fn begin(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<BegunSignIn>, ApiError> {
    let client = find(&app, &caller, &id)?;
    let redirect_uri = format!("{}{CALLBACK_PATH}", app.settings.base_url(&headers));
    let url = client.begin_sign_in(caller.identity().name(), &redirect_uri).await;
    Ok(Json(BegunSignIn { url: url.map_err(refused)? }))
}

pub(super) async fn finish(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<FinishedSignIn>,
) -> Result<Json<McpAccount>, ApiError> {
    let client = find(&app, &caller, &id)?;
    client.finish_sign_in(caller.identity().name(), &body.query).await.map_err(refused)?;
    Ok(account(&client))
}

pub(super) async fn sign_out(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    let client = find(&app, &caller, &id)?;
    client.sign_out(caller.identity().name()).await.map_err(refused)?;
    Ok(StatusCode::NO_CONTENT)
}

pub(crate) async fn callback(
    app: AppState,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Redirect {
    // A header may hold only ASCII, and a browser has escaped all else.
    let query = query.filter(|query| query.is_ascii()).unwrap_or_default();
    Redirect::to(&format!("{}/#connected/{query}", app.settings.base_url(&headers)))
}

fn find(app: &App, caller: &Caller, id: &str) -> Result<OAuthClient, ApiError> {
    let teams = caller.teams();
    let mut clients = teams.iter().flat_map(|team| app.teams.registry().oauth_clients(team.name()));
    let found = clients.find(|client| client.id() == id);
    found.ok_or_else(|| ApiError::not_found("none of your teams has such an MCP server"))
}

fn account(client: &OAuthClient) -> Json<McpAccount> {
    Json(McpAccount { name: client.name().into(), host: client.host().into() })
}

fn refused(error: McpError) -> ApiError {
    ApiError::conflict(error.to_string())
}
