//! Tests for your own implementation of [`Store`], [`Journal`] and [`MemoryStore`].
//!
//! Call these functions from a test. Each runs many named cases, every one on a new and empty
//! store, and returns all the rules that the store breaks.
//!
//! ```
//! use folkmoot_store::{SqliteStore, conformance};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), conformance::Violations> {
//! conformance::check_store(async || SqliteStore::in_memory()).await?;
//! conformance::check_memory_store(async || SqliteStore::in_memory()).await?;
//! # Ok(())
//! # }
//! ```
//!
//! The cases use one store value in one process. They cannot check that a run is freed when its
//! process dies, that an append is all or nothing in a crash, or that a commit survives a power cut.
//!
//! [`Journal`]: folkmoot_core::journal::Journal

/// Lists async functions as [`Case`]s, each under its own name.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        &[$($crate::conformance::Case {
            name: stringify!($case),
            run: |store| Box::pin($case(store)),
        }),*]
    };
}

mod deletion;
mod entries;
mod expect;
mod filters;
mod fixtures;
mod leases;
mod listing;
mod memories;
mod sessions;
#[cfg(test)]
mod tests;
mod workers;

use std::{error::Error, fmt};

use folkmoot_core::journal::{MemoryStore, Store};
use futures_util::future::BoxFuture;

use expect::CaseResult;

/// Checks a [`Store`] and its journals: the order of entries, ownership, workers' claims, sessions,
/// listing, usage and deletion. `empty_store` is called once for each case.
///
/// # Errors
///
/// Returns the first broken rule of each case that failed.
pub async fn check_store<S: Store + 'static>(
    mut empty_store: impl AsyncFnMut() -> S,
) -> Result<(), Violations> {
    let groups = [
        entries::CASES,
        leases::CASES,
        workers::CASES,
        sessions::CASES,
        listing::CASES,
        filters::CASES,
        deletion::CASES,
    ];
    let mut violations = Vec::new();
    for case in groups.into_iter().flatten() {
        violations.extend(case.check(&empty_store().await).await);
    }
    Violations::into_result(violations)
}

/// Checks a [`MemoryStore`]: scopes, search by words and by vectors, and forgetting. `empty_store`
/// is called once for each case.
///
/// # Errors
///
/// Returns the first broken rule of each case that failed.
pub async fn check_memory_store<S: MemoryStore + 'static>(
    mut empty_store: impl AsyncFnMut() -> S,
) -> Result<(), Violations> {
    let mut violations = Vec::new();
    for case in memories::CASES {
        violations.extend(case.check(&empty_store().await).await);
    }
    Violations::into_result(violations)
}

/// Checks that a full scope of a [`MemoryStore`] refuses new facts. This is separate from
/// [`check_memory_store`] because it stores ten thousand facts one by one, which can take minutes.
///
/// # Errors
///
/// Returns the first broken rule.
pub async fn check_memory_capacity(
    empty_store: impl MemoryStore + 'static,
) -> Result<(), Violations> {
    let mut violations = Vec::new();
    for case in memories::CAPACITY_CASES {
        violations.extend(case.check(&empty_store).await);
    }
    Violations::into_result(violations)
}

/// The rules that a store breaks. There is at least one.
#[derive(Clone)]
pub struct Violations(Vec<Violation>);

impl Violations {
    /// Returns one violation for each case that failed, in the order in which the cases ran.
    pub fn as_slice(&self) -> &[Violation] {
        &self.0
    }

    fn into_result(violations: Vec<Violation>) -> Result<(), Self> {
        if violations.is_empty() { Ok(()) } else { Err(Self(violations)) }
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the store does not conform:")?;
        for violation in &self.0 {
            write!(formatter, "\n  {violation}")?;
        }
        Ok(())
    }
}

/// The same as `Display`, because a test prints its error with `Debug`.
impl fmt::Debug for Violations {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Error for Violations {}

/// One rule that a store breaks.
#[derive(Clone, Debug, thiserror::Error)]
#[error("case `{case}` breaks the rule that {rule}: {detail}")]
#[non_exhaustive]
pub struct Violation {
    /// The name of the case that failed.
    pub case: &'static str,
    /// The rule, such as "a superseded journal cannot append".
    pub rule: &'static str,
    /// What was expected, and what the store did instead.
    pub detail: String,
}

/// A named test of the trait `S`.
struct Case<S: ?Sized> {
    name: &'static str,
    run: fn(&S) -> BoxFuture<'_, CaseResult>,
}

impl<S: ?Sized> Case<S> {
    async fn check(&self, store: &S) -> Option<Violation> {
        let broken = (self.run)(store).await.err()?;
        Some(Violation { case: self.name, rule: broken.rule, detail: broken.detail })
    }
}
