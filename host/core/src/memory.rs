//! What a store does for memories, which outlive a run.

use std::time::SystemTime;

use async_trait::async_trait;

use crate::journal::StoreError;

/// The most memories in one [`Scope`].
pub const CAPACITY: u32 = 10_000;

/// Whose memories. No call reaches past the scope that it is given.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The memory's name, which is its team's unless several share it.
    pub name: String,
    /// `None` is the whole team's, or that of runs that are for nobody in particular.
    pub user: Option<String>,
}

/// One thing that was remembered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fact {
    /// Unique in the store, and never used again.
    pub id: i64,
    /// The name of the memory that holds it.
    pub memory: String,
    /// Whose it is.
    pub user: Option<String>,
    /// What it says.
    pub text: String,
    /// When it was stored.
    pub stored: SystemTime,
}

impl Fact {
    #[doc(hidden)]
    pub fn new(id: i64, scope: Scope, text: String, stored: SystemTime) -> Self {
        Self { id, memory: scope.name, user: scope.user, text, stored }
    }
}

/// Holds the memories of many scopes.
#[async_trait]
pub trait MemoryStore: Send + Sync {
    /// Adds a text, unless the scope has it already. Gives `false` if the scope is full.
    async fn remember(&self, scope: &Scope, text: &str) -> Result<bool, StoreError>;

    /// Those that share words with the query, best first.
    async fn search(&self, scope: &Scope, query: &str, limit: u32)
    -> Result<Vec<Fact>, StoreError>;

    /// Those that have no vector from this model, newest first.
    async fn unembedded(
        &self,
        scope: &Scope,
        model: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError>;

    /// Gives facts their vectors, which are of length 1.
    async fn embed(&self, model: &str, vectors: Vec<(i64, Vec<f32>)>) -> Result<(), StoreError>;

    /// Those whose vectors from this model point most nearly the same way, best first.
    async fn nearest(
        &self,
        scope: &Scope,
        model: &str,
        vector: Vec<f32>,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError>;

    /// The facts of one user, or else everyone's, oldest first.
    async fn facts(&self, user: Option<&str>) -> Result<Vec<Fact>, StoreError>;

    /// Deletes facts for good, and gives how many there were.
    async fn forget(&self, ids: Vec<i64>) -> Result<u64, StoreError>;
}
