//! Reads one of a server's lists, page by page.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{McpError, McpServer, error::Cause, session::Session};

#[derive(Default)]
pub(super) struct Listing {
    /// These are untyped, so that one malformed item does not fail its whole page.
    pub(super) items: Vec<Value>,
    pub(super) warnings: Vec<String>,
}

/// One of the lists that a server may have.
#[derive(Clone, Copy)]
pub(super) struct List {
    pub(super) method: &'static str,
    /// The field of a page that holds the items.
    pub(super) field: &'static str,
}

pub(super) async fn read_tools(session: &Session, server: &McpServer) -> Result<Listing, McpError> {
    let list = List { method: "tools/list", field: "tools" };
    let page = |params: Value| async move {
        let mut request = session.send(list.method, &params, server).await?;
        session.read_response(request.response().await, server).await
    };
    match read(list, server, page).await {
        // A server may have only resources or prompts.
        Err(McpError { cause: Cause::UnknownMethod, .. }) if !session.declares_tools() => {
            Ok(Listing::default())
        }
        listing => listing,
    }
}

/// Reads every page. `request_page` gets the parameters of a request.
pub(super) async fn read<Page>(
    list: List,
    server: &McpServer,
    request_page: impl Fn(Value) -> Page,
) -> Result<Listing, McpError>
where
    Page: Future<Output = Result<Value, McpError>>,
{
    let List { method, field } = list;
    let limit = server.max_message;
    let mut listing = Listing::default();
    let mut size = 0_usize;
    let mut params = json!({});
    let mut seen_cursors = HashSet::new();
    loop {
        let mut page = request_page(params).await?;
        size = size.saturating_add(page.to_string().len());
        if size > limit {
            let message =
                format!("has a list of {field} over `max_message`, which is {limit} bytes");
            return Err(McpError::unreachable(server, message));
        }
        let Some(Value::Array(items)) = page.get_mut(field).map(Value::take) else {
            let message = format!("answered `{method}` with no list of {field}");
            return Err(McpError::unreachable(server, message));
        };
        listing.items.extend(items);
        params = match page["nextCursor"].as_str() {
            None => return Ok(listing),
            Some(next) if seen_cursors.insert(next.to_owned()) => json!({ "cursor": next }),
            Some(_) => {
                listing
                    .warnings
                    .push(format!("repeated a cursor, so its list of {field} ends there"));
                return Ok(listing);
            }
        };
    }
}
