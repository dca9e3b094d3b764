//! The OAuth client that keeps each user's tokens for one server.
//!
//! rmcp makes every request to an authorization server. All state is in the [`TokenStore`], so one
//! process may begin a sign-in, another finish it, and a third use its token.

mod bearer;
mod discovery;
mod grant;
mod settings;
mod sign_in;

use std::{
    fmt,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use async_trait::async_trait;
use folkmoot_core::{
    journal::StoreError,
    types::{secrets::Secrets, text::shorten},
};
use reqwest::Url;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::McpError;
pub(super) use bearer::Bearer;
pub use settings::OAuth;

/// The most bytes of an authorization server's error that are quoted.
const MAX_QUOTED_BYTES: usize = 1000;

/// Keeps tokens, as text under names. A `Host` is one, which uses its store.
#[async_trait]
pub trait TokenStore: Send + Sync {
    /// Returns the text that has this name.
    async fn get(&self, name: &str) -> Result<Option<String>, StoreError>;

    /// In one atomic step, replaces the text if it is still `old`, and returns whether it was. `None`
    /// is no text.
    async fn swap(
        &self,
        name: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError>;
}

#[derive(Clone)]
pub(super) struct OAuthConfig {
    pub(super) settings: OAuth,
    pub(super) store: Arc<dyn TokenStore>,
}

impl PartialEq for OAuthConfig {
    fn eq(&self, other: &Self) -> bool {
        self.settings == other.settings
    }
}

/// Signs users in to one server, and out. The user `None` is that of the runs that have no user.
#[derive(Clone)]
pub struct OAuthClient {
    name: String,
    id: String,
    url: Url,
    settings: Arc<OAuth>,
    store: Arc<dyn TokenStore>,
}

/// What is stored for each user of a server.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Item {
    /// Their tokens.
    Grant,
    /// The server's latest refusal, which says where to sign in and with which scopes.
    Challenge,
    /// A sign-in that is under way.
    Attempt,
}

impl OAuthClient {
    pub(super) fn new(name: &str, url: Url, config: OAuthConfig) -> Self {
        let OAuthConfig { settings, store } = config;
        let identity = json!([url.as_str(), settings.client_id, settings.uses_client_credentials]);
        let id = blake3::hash(identity.to_string().as_bytes()).to_hex()[..32].to_owned();
        Self { name: name.into(), id, url, settings: Arc::new(settings), store }
    }

    /// The server's name in its team.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The server's host.
    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// Teams whose servers have the same URL and client have the same id, and share their sign-ins.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Forgets a user's tokens. Returns whether there were any.
    ///
    /// # Errors
    ///
    /// If the store cannot be used.
    pub async fn sign_out(&self, user: Option<&str>) -> Result<bool, McpError> {
        let remove = async {
            self.replace(user, Item::Attempt, None).await?;
            self.replace(user, Item::Challenge, None).await?;
            Ok(self.replace(user, Item::Grant, None).await?.is_some())
        };
        remove.await.map_err(|error| self.attribute(error))
    }

    /// Returns a value that changes whenever the user signs in or out.
    pub async fn sign_in_version(&self, user: Option<&str>) -> Option<[u8; 32]> {
        let stored = self.read_text(user, Item::Grant).await.ok()??;
        Some(blake3::hash(stored.as_bytes()).into())
    }

    /// Where the page of `folkmoot serve` signs its user in.
    pub(super) fn page(&self) -> String {
        format!("#connect/{}", self.id)
    }

    async fn read<T: DeserializeOwned>(
        &self,
        user: Option<&str>,
        item: Item,
    ) -> Result<Option<T>, McpError> {
        Ok(self.read_text(user, item).await?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    async fn read_text(&self, user: Option<&str>, item: Item) -> Result<Option<String>, McpError> {
        self.store.get(&self.key(user, item)).await.map_err(|error| self.failure(error))
    }

    async fn write(
        &self,
        user: Option<&str>,
        item: Item,
        value: &(impl Serialize + Sync),
    ) -> Result<(), McpError> {
        self.replace(user, item, Some(&json!(value).to_string())).await.map(drop)
    }

    /// Returns the text that was there.
    async fn replace(
        &self,
        user: Option<&str>,
        item: Item,
        new: Option<&str>,
    ) -> Result<Option<String>, McpError> {
        loop {
            let old = self.read_text(user, item).await?;
            if old.as_deref() == new || self.swap(user, item, old.as_deref(), new).await? {
                return Ok(old);
            }
        }
    }

    async fn swap(
        &self,
        user: Option<&str>,
        item: Item,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, McpError> {
        self.store.swap(&self.key(user, item), old, new).await.map_err(|error| self.failure(error))
    }

    fn key(&self, user: Option<&str>, item: Item) -> String {
        // A token that the client gets in its own name is the same for every user.
        let user = user.filter(|_| !self.settings.uses_client_credentials);
        let hash = blake3::hash(json!([self.id, user, item]).to_string().as_bytes());
        format!("mcp/{hash}")
    }

    fn failure(&self, reason: impl fmt::Display) -> McpError {
        // An error may quote the URL, whose query may hold a key.
        let query = self.url.query().map(String::from);
        let secrets =
            Secrets::exactly(self.settings.client_secret.clone().into_iter().chain(query));
        let reason = secrets.redact(reason.to_string());
        McpError::new("oauth", format!("gave no token: {}", shorten(&reason, MAX_QUOTED_BYTES)))
    }

    fn attribute(&self, error: McpError) -> McpError {
        McpError { message: format!("the MCP server `{}` {}", self.name, error.message), ..error }
    }
}

impl fmt::Debug for OAuthClient {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("OAuthClient").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Returns the seconds since 1970.
fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
