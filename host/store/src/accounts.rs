//! What a server keeps about the people who use it: their keys, spending and credentials, and an
//! audit log.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use folkmoot_core::{
    journal::StoreError,
    types::{Cost, text::counted},
};
use serde::{Deserialize, Serialize};

use crate::rows::{from_millis, to_millis};

const DAY_IN_MILLIS: i64 = 24 * 60 * 60 * 1000;

/// Holds keys, spending, credentials and the audit log. A user has at most one key.
#[async_trait]
pub trait AccountStore: Send + Sync {
    /// Adds a key, or replaces its user's revoked one. Returns `false` if the user has a valid key.
    async fn add_key(&self, key: &ApiKey) -> Result<bool, StoreError>;

    /// Returns the keys by their users' names, revoked ones too.
    async fn keys(&self) -> Result<Vec<ApiKey>, StoreError>;

    /// Whether there is any key. A revoked one counts, so that revoking never opens a server.
    async fn has_keys(&self) -> Result<bool, StoreError>;

    /// Returns the valid key with this hash.
    async fn find_key(&self, hash: [u8; 32]) -> Result<Option<ApiKey>, StoreError>;

    /// Returns `false` if the user has no valid key.
    async fn revoke_key(&self, user: &str) -> Result<bool, StoreError>;

    /// Returns `false` if the user has no valid key.
    async fn set_budget(&self, user: &str, budget: Budget) -> Result<bool, StoreError>;

    /// Returns what a user's runs have spent today. Deleting a run takes nothing off.
    async fn spending(&self, user: &str) -> Result<Spending, StoreError>;

    /// Returns a credential for another service, such as an OAuth token.
    async fn credential(&self, name: &str) -> Result<Option<String>, StoreError>;

    /// Replaces a credential if it is still `old`, and returns whether it was. `None` is no credential.
    async fn swap_credential(
        &self,
        name: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError>;

    /// Appends to the audit log.
    async fn audit(&self, entry: &AuditEntry) -> Result<(), StoreError>;

    /// Returns the latest entries whose numbers are under `before`, newest first, with their numbers.
    async fn audit_log(
        &self,
        before: i64,
        limit: u32,
    ) -> Result<Vec<(i64, AuditEntry)>, StoreError>;
}

/// A key for the server, without its secret.
#[derive(Clone, Debug, PartialEq)]
pub struct ApiKey {
    /// The user whom it identifies.
    pub user: String,
    /// The BLAKE3 hash of its secret. A secret is 256 random bits, so it needs no salt.
    pub hash: [u8; 32],
    /// Whether it can see and do everything.
    pub is_admin: bool,
    /// What its user may spend.
    pub budget: Budget,
    /// When it was made.
    pub created: SystemTime,
    /// Whether it has been revoked.
    pub is_revoked: bool,
}

/// What one user may spend. `None` sets no limit. A day begins at midnight in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// Tokens sent and received.
    pub tokens_per_day: Option<u64>,
    /// The cost of the model calls that have a price.
    pub cost_per_day: Option<Cost>,
    /// Runs that are queued or running.
    pub runs_at_once: Option<u32>,
}

impl fmt::Display for Budget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut limits = Vec::new();
        limits.extend(
            self.tokens_per_day.map(|tokens| format!("{} a day", counted(tokens, "token"))),
        );
        limits.extend(self.cost_per_day.map(|cost| format!("a cost of {cost} a day")));
        limits.extend(self.runs_at_once.map(|runs| format!("{} at once", counted(runs, "run"))));
        if limits.is_empty() {
            return formatter.pad("no limit");
        }
        formatter.pad(&limits.join(", "))
    }
}

/// What one user has spent in a day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spending {
    /// Tokens sent and received.
    pub tokens: u64,
    /// The cost of the model calls that had a price.
    pub cost: Cost,
    /// When the day ends.
    pub renews: SystemTime,
}

impl Spending {
    pub(crate) fn new(day: i64, tokens: f64, cost: f64) -> Self {
        let renews = from_millis(day * DAY_IN_MILLIS) + Duration::from_hours(24);
        Self { tokens: tokens as u64, cost: cost.into(), renews }
    }
}

/// Returns the number of days since 1970.
pub(crate) fn today() -> i64 {
    to_millis(SystemTime::now()) / DAY_IN_MILLIS
}

/// Something that was done, and who did it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AuditEntry {
    /// When, in RFC 3339.
    pub at: String,
    /// Who. This is `None` for the command line, and for the server's own token.
    pub user: Option<String>,
    /// What was done.
    pub action: AuditAction,
    /// What it was done to: a run's id, a user's name or a team's file.
    pub subject: String,
    /// More about it, for people to read.
    pub detail: String,
}

impl AuditEntry {
    /// An entry for something that has just been done.
    pub fn new(user: Option<&str>, action: AuditAction, subject: &str, detail: &str) -> Self {
        Self {
            at: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            user: user.map(Into::into),
            action,
            subject: subject.into(),
            detail: detail.into(),
        }
    }
}

/// The kinds of [`AuditEntry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AuditAction {
    /// A key was made.
    AddKey,
    /// A key's budget was changed.
    SetBudget,
    /// A key was revoked.
    RevokeKey,
    /// A tool call or a plan was approved.
    Approve,
    /// A tool call or a plan was denied.
    Deny,
    /// A run's readers were changed.
    ShareRun,
    /// A run was deleted.
    DeleteRun,
    /// A team's file was saved.
    EditTeam,
}
