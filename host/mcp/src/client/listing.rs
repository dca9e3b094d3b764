//! Reads a server's list of tools, page by page.

use std::collections::HashSet;

use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams};
use serde_json::Value;

use super::session::Session;

#[derive(Default)]
pub(super) struct Listing {
    /// The tools are untyped, so that one malformed tool does not fail its whole page.
    pub(super) tools: Vec<Value>,
    pub(super) warnings: Vec<String>,
}

/// Reads every page. `limit` is the most bytes in all pages together.
pub(super) async fn read(session: &Session, limit: usize) -> Result<Listing, String> {
    let mut listing = Listing::default();
    let mut size = 0_usize;
    let mut cursor = None;
    let mut seen_cursors = HashSet::new();
    loop {
        let request =
            ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let mut page =
            match session.service.send_request(ClientRequest::ListToolsRequest(request)).await {
                Ok(page) => serde_json::to_value(page).unwrap_or_default(),
                Err(error) => return Err(session.describe_error(error).await),
            };
        size = size.saturating_add(page.to_string().len());
        if size > limit {
            return Err(format!("has a list of tools over `max_message`, which is {limit} bytes"));
        }
        let Some(Value::Array(tools)) = page.get_mut("tools").map(Value::take) else {
            return Err("answered `tools/list` with no list of tools".into());
        };
        listing.tools.extend(tools);
        cursor = match page["nextCursor"].as_str() {
            None => return Ok(listing),
            Some(next) if seen_cursors.insert(next.to_owned()) => Some(next.to_owned()),
            Some(_) => {
                listing.warnings.push("repeated a cursor, so its list of tools ends there".into());
                return Ok(listing);
            }
        };
    }
}
