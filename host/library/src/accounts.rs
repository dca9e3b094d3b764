//! The keys, budgets and audit log of `folkmoot serve`, which are kept in the store.

use std::time::SystemTime;

use folkmoot_core::{journal::StoreError, types::text::shorten};
use folkmoot_store::AccountStore;
#[doc(inline)]
pub use folkmoot_store::{ApiKey, AuditAction, AuditEntry, Budget, Spending};

use crate::{
    error::Error,
    host::{Host, random_seed},
};

/// Every key starts with this, so that a leaked one can be recognised.
const KEY_PREFIX: &str = "fmk_";
const LONGEST_NAME: usize = 200;

/// The accounts in a host's store. Each change of a key is written to the audit log.
///
/// ```
/// use folkmoot_host::{Host, accounts::Budget};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), folkmoot_host::Error> {
/// let host = Host::builder().store_in_memory().build()?;
/// let secret = host.accounts()?.add_key("ada", Budget::default()).await?;
/// let key = host.accounts()?.find_key(&secret).await?;
/// assert_eq!(key.map(|key| key.user).as_deref(), Some("ada"));
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Copy)]
pub struct Accounts<'a>(&'a dyn AccountStore);

impl Host {
    /// Returns the keys, the spending and the audit log.
    ///
    /// # Errors
    ///
    /// If the host has a store of your own, which keeps none of these.
    pub fn accounts(&self) -> Result<Accounts<'_>, Error> {
        let cause = "only SQLite and PostgreSQL keep accounts";
        let unusable = || StoreError::unusable(self.store_name(), cause);
        Ok(Accounts(self.account_store().ok_or_else(unusable)?))
    }
}

/// Each method fails if the store cannot be used.
impl Accounts<'_> {
    /// Makes a key for a user who has none, and returns its secret. Only its hash is stored.
    pub async fn add_key(self, user: &str, budget: Budget) -> Result<String, Error> {
        self.add(user, false, budget).await
    }

    /// As [`add_key`](Self::add_key), for a key that can see and do everything.
    pub async fn add_admin_key(self, user: &str) -> Result<String, Error> {
        self.add(user, true, Budget::default()).await
    }

    /// Returns the keys by their users' names, revoked ones too.
    pub async fn keys(self) -> Result<Vec<ApiKey>, Error> {
        Ok(self.0.keys().await?)
    }

    /// Whether a key has ever been added.
    pub async fn has_keys(self) -> Result<bool, Error> {
        Ok(self.0.has_keys().await?)
    }

    /// Returns the valid key with this secret.
    pub async fn find_key(self, secret: &str) -> Result<Option<ApiKey>, Error> {
        if !secret.starts_with(KEY_PREFIX) {
            return Ok(None);
        }
        Ok(self.0.find_key(blake3::hash(secret.as_bytes()).into()).await?)
    }

    /// Returns a user's valid key.
    pub async fn key_of(self, user: &str) -> Result<Option<ApiKey>, Error> {
        Ok(self.keys().await?.into_iter().find(|key| key.user == user && !key.is_revoked))
    }

    /// Makes a user's key stop working. Their runs stay, and a new key gives them back.
    pub async fn revoke_key(self, user: &str) -> Result<(), Error> {
        if !self.0.revoke_key(user).await? {
            return Err(no_key(user));
        }
        self.audit(&AuditEntry::new(None, AuditAction::RevokeKey, user, "")).await
    }

    /// Replaces the budget of a user's key. An admin's key cannot have one.
    pub async fn set_budget(self, user: &str, budget: Budget) -> Result<(), Error> {
        if self.key_of(user).await?.is_some_and(|key| key.is_admin) {
            return Err(Error::Usage("an admin can act as any user, and so has no budget".into()));
        }
        if !self.0.set_budget(user, budget).await? {
            return Err(no_key(user));
        }
        self.audit(&AuditEntry::new(None, AuditAction::SetBudget, user, &budget.to_string())).await
    }

    /// Returns what a user's runs have spent today.
    pub async fn spending(self, user: &str) -> Result<Spending, Error> {
        Ok(self.0.spending(user).await?)
    }

    /// Appends to the audit log.
    pub async fn audit(self, entry: &AuditEntry) -> Result<(), Error> {
        Ok(self.0.audit(entry).await?)
    }

    /// Returns the latest entries with their numbers, newest first. `before` is such a number.
    pub async fn audit_log(
        self,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<(i64, AuditEntry)>, Error> {
        Ok(self.0.audit_log(before.unwrap_or(i64::MAX), limit).await?)
    }

    async fn add(self, user: &str, is_admin: bool, budget: Budget) -> Result<String, Error> {
        check_name(user)?;
        let secret = format!("{KEY_PREFIX}{}", blake3::Hash::from(random_seed()));
        let key = ApiKey {
            user: user.into(),
            hash: blake3::hash(secret.as_bytes()).into(),
            is_admin,
            budget,
            created: SystemTime::now(),
            is_revoked: false,
        };
        if !self.0.add_key(&key).await? {
            return Err(Error::Usage(format!("`{user}` has a key; revoke it to make another")));
        }
        let detail = if is_admin { "admin".into() } else { budget.to_string() };
        self.audit(&AuditEntry::new(None, AuditAction::AddKey, user, &detail)).await?;
        Ok(secret)
    }
}

impl std::fmt::Debug for Accounts<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Accounts").finish_non_exhaustive()
    }
}

/// Checks a name for a key's user or a run's reader.
///
/// # Errors
///
/// If it is empty or too long, or could be mistaken for another name when it is shown.
pub fn check_name(user: &str) -> Result<(), Error> {
    let has_length = (1..=LONGEST_NAME).contains(&user.chars().count());
    if has_length && user.trim() == user && !user.contains(char::is_control) {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "a user's name has 1 to {LONGEST_NAME} characters, no control character, and no space at either end"
    )))
}

fn no_key(user: &str) -> Error {
    Error::Usage(format!("`{}` has no valid key", shorten(user, 100)))
}
