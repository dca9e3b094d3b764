//! The connection to a server, which lasts as long as its tools do. It opens a new MCP session
//! whenever the previous one has ended.

use std::sync::{Arc, Once};

use folkmoot_core::types::{secrets::Secrets, text::shorten};
use humantime::format_duration;
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::Notify, time::timeout};

use super::{
    Address, McpError, McpServer, OAuthClient,
    listing::{self, Listing},
    oauth::Bearer,
    secrets,
    session::Session,
};

/// The most bytes of a server's output that one error or warning quotes.
const MAX_QUOTED_BYTES: usize = 3000;
/// The most bytes of a server's instructions, which go into every request to a model.
const MAX_INSTRUCTIONS_BYTES: usize = 32 << 10;
/// How many users' sessions stay open. The one that was used longest ago is closed first.
const MAX_USERS: usize = 256;
/// How often one request gets a new token with no person's help. The second may have more scopes.
const MAX_RENEWALS: u32 = 2;

pub(super) struct Connection {
    pub(super) name: String,
    pub(super) server: McpServer,
    pub(super) result_secrets: Secrets,
    pub(super) error_secrets: Secrets,
    /// The instructions from the first session, worded for a system prompt.
    pub(super) instructions: Option<String>,
    pub(super) oauth: Option<OAuthClient>,
    /// The newest list of tools that is known.
    pub(super) listing: Mutex<Arc<Listing>>,
    /// This is notified when any session hears that the tools have changed.
    pub(super) tools_changed: Arc<Notify>,
    pub(super) watcher: Once,
    /// This lists the tools, and serves the runs that have no user.
    no_user: Arc<UserConnection>,
    users: Mutex<LruCache<String, Arc<UserConnection>>>,
}

/// The part of a connection that only one user's runs use.
pub(super) struct UserConnection {
    bearer: Option<Arc<Bearer>>,
    /// This stays locked while a session starts, so that parallel calls share the new one.
    session: tokio::sync::Mutex<Option<Arc<Session>>>,
}

impl UserConnection {
    fn new(oauth: Option<&OAuthClient>, user: Option<&str>) -> Arc<Self> {
        let bearer = oauth.map(|client| Arc::new(Bearer::new(client.clone(), user)));
        Arc::new(Self { bearer, session: None.into() })
    }

    /// Removes the user's tokens from something that the server has sent.
    pub(super) fn redact(&self, value: Value) -> Value {
        match &self.bearer {
            Some(bearer) => bearer.secrets().redact_json(value),
            None => value,
        }
    }
}

impl Connection {
    pub(super) async fn open(name: String, server: McpServer) -> Result<Self, McpError> {
        let oauth = server.oauth_client(&name);
        let mut connection = Self {
            name,
            result_secrets: secrets::in_results(&server),
            error_secrets: secrets::in_errors(&server),
            server,
            instructions: None,
            listing: Mutex::default(),
            tools_changed: Arc::default(),
            watcher: Once::new(),
            no_user: UserConnection::new(oauth.as_ref(), None),
            users: Mutex::new(LruCache::unbounded()),
            oauth,
        };
        let user = connection.for_user(None);
        let start = || connection.with_start_timeout(connection.start(&user));
        let started = connection.authorized(&user, start).await;
        let (session, listing) = started.map_err(|error| connection.attribute(&user, error))?;
        connection.instructions =
            session.instructions().map(|text| connection.attribute_instructions(&user, text));
        *connection.listing.get_mut() = Arc::new(listing);
        *user.session.lock().await = Some(Arc::new(session));
        Ok(connection)
    }

    /// A command is one process, so all users share its session.
    pub(super) fn for_user(&self, user: Option<&str>) -> Arc<UserConnection> {
        let (Some(name), Address::Url(_)) = (user, &self.server.address) else {
            return Arc::clone(&self.no_user);
        };
        let mut users = self.users.lock();
        let new = || UserConnection::new(self.oauth.as_ref(), user);
        let found = Arc::clone(users.get_or_insert(name.into(), new));
        if users.len() > MAX_USERS {
            users.pop_lru();
        }
        found
    }

    /// Returns the user's session, and opens one if there is none.
    pub(super) async fn session(&self, user: &UserConnection) -> Result<Arc<Session>, McpError> {
        self.with_start_timeout(async {
            let mut current = user.session.lock().await;
            if let Some(session) = current.as_ref().filter(|session| session.is_usable()) {
                return Ok(Arc::clone(session));
            }
            *current = None;
            // The list is read in each session, since it tells rmcp which arguments go in headers.
            let (session, _) = self.start(user).await?;
            Ok(Arc::clone(current.insert(Arc::new(session))))
        })
        .await
    }

    /// Lists the tools again, and has the server report its changes from now on.
    pub(super) async fn list_tools(&self) -> Result<Listing, McpError> {
        let user = &self.no_user;
        let list = || async {
            let session = self.session(user).await?;
            self.with_start_timeout(async {
                session.subscribe(&self.tools_changed).await;
                self.read_listing(&session, user).await
            })
            .await
        };
        self.authorized(user, list).await
    }

    /// Does some work, and does it again with a new token if the server has refused the old one.
    pub(super) async fn authorized<T, Work>(
        &self,
        user: &UserConnection,
        work: impl Fn() -> Work,
    ) -> Result<T, McpError>
    where
        Work: Future<Output = Result<T, McpError>>,
    {
        let mut renewals = 0;
        loop {
            let error = match work().await {
                Ok(output) => return Ok(output),
                Err(error) => error,
            };
            let (Some(bearer), Some(challenge)) = (&user.bearer, error.challenge()) else {
                return Err(error);
            };
            if renewals == MAX_RENEWALS || !bearer.renew(challenge).await? {
                return Err(bearer.explain_refusal(error));
            }
            renewals += 1;
        }
    }

    /// Returns "the MCP server `NAME`" followed by `message`, with the server's secrets redacted.
    pub(super) fn describe(&self, message: &str) -> String {
        format!(
            "the MCP server `{}` {}",
            self.name,
            shorten(&self.error_secrets.redact(message), MAX_QUOTED_BYTES)
        )
    }

    /// Names the server in an error, and redacts its secrets and the user's tokens.
    pub(super) fn attribute(&self, user: &UserConnection, error: McpError) -> McpError {
        let message = user.redact(error.message.as_str().into());
        McpError { message: self.describe(message.as_str().unwrap_or_default()), ..error }
    }

    /// Attributes the instructions to the server, so that a model does not take them for its
    /// user's.
    fn attribute_instructions(&self, user: &UserConnection, instructions: String) -> String {
        let instructions = self.result_secrets.redact_json(user.redact(instructions.into()));
        format!(
            "The MCP server `{}` says this about its tools:\n{}",
            self.name,
            shorten(instructions.as_str().unwrap_or_default(), MAX_INSTRUCTIONS_BYTES)
        )
    }

    async fn start(&self, user: &UserConnection) -> Result<(Session, Listing), McpError> {
        let session =
            Session::open(&self.server, user.bearer.as_ref(), &self.tools_changed).await?;
        let listing = self.read_listing(&session, user).await?;
        Ok((session, listing))
    }

    async fn read_listing(
        &self,
        session: &Session,
        user: &UserConnection,
    ) -> Result<Listing, McpError> {
        let mut listing = listing::read_tools(session, &self.server).await?;
        listing.items = listing.items.into_iter().map(|tool| user.redact(tool)).collect();
        listing.warnings.extend(session.take_stray_line());
        Ok(listing)
    }

    async fn with_start_timeout<T>(
        &self,
        start: impl Future<Output = Result<T, McpError>>,
    ) -> Result<T, McpError> {
        let limit = self.server.start_timeout;
        // It is boxed so that a call on an open session does not pay for a handshake's size.
        timeout(limit, Box::pin(start)).await.unwrap_or_else(|_| {
            let message = format!("did not list its tools within {}", format_duration(limit));
            Err(McpError::unreachable(&self.server, message)
                .with_hint("check that it is an MCP server, or raise `start_timeout`"))
        })
    }
}
