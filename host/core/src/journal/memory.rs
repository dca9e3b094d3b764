//! What a store does for memories, which outlive a run.

use std::time::SystemTime;

use async_trait::async_trait;
use auto_impl::auto_impl;

use super::StoreError;

/// Whose memories a call is about. It must never read or change those of another scope.
#[derive(Clone, Debug)]
pub struct MemoryScope {
    /// The memory's name, which is its team's unless several share it.
    pub name: String,
    /// `None` if the whole team shares the memory, or the run has no user.
    pub user: Option<String>,
}

impl MemoryScope {
    /// The most facts that one scope may hold.
    pub const CAPACITY: u32 = 10_000;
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
    /// A fact with these fields, for a [`MemoryStore`] to return.
    pub fn new(id: i64, scope: MemoryScope, text: String, stored: SystemTime) -> Self {
        Self { id, memory: scope.name, user: scope.user, text, stored }
    }
}

/// Holds the memories of many scopes.
#[async_trait]
#[auto_impl(Arc)]
pub trait MemoryStore: Send + Sync {
    /// Adds a text, unless the scope has exactly that text already. Returns `false` if the text is
    /// new and the scope is full.
    async fn remember(&self, scope: &MemoryScope, text: &str) -> Result<bool, StoreError>;

    /// The facts that share words with the query, best first. Case is ignored, and no character is
    /// an operator.
    async fn search(
        &self,
        scope: &MemoryScope,
        query: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError>;

    /// The facts that have no vector from this embedding model, newest first.
    async fn unembedded(
        &self,
        scope: &MemoryScope,
        model: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError>;

    /// Stores a unit vector for each of these facts, by its id. Unknown ids are ignored.
    async fn embed(&self, model: &str, vectors: Vec<(i64, Vec<f32>)>) -> Result<(), StoreError>;

    /// The facts whose vectors from this model have the highest cosine similarity, best first.
    async fn nearest(
        &self,
        scope: &MemoryScope,
        model: &str,
        vector: Vec<f32>,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError>;

    /// The facts of one user, or else everyone's, oldest first.
    async fn facts(&self, user: Option<&str>) -> Result<Vec<Fact>, StoreError>;

    /// Deletes facts for good, and returns how many there were. Unknown ids are ignored.
    async fn forget(&self, ids: Vec<i64>) -> Result<u64, StoreError>;
}
