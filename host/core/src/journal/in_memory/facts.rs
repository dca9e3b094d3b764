//! The stored memories, and how they are searched.

use std::{
    collections::{BTreeMap, HashSet},
    iter,
    time::SystemTime,
};

use async_trait::async_trait;

use super::InMemoryStore;
use crate::journal::{Fact, MemoryScope, MemoryStore, StoreError};

#[async_trait]
impl MemoryStore for InMemoryStore {
    async fn remember(&self, scope: &MemoryScope, text: &str) -> Result<bool, StoreError> {
        let mut facts = self.facts.lock();
        if facts.newest_in(scope).any(|stored| stored.fact.text == text) {
            return Ok(true);
        }
        if facts.newest_in(scope).count() >= MemoryScope::CAPACITY as usize {
            return Ok(false);
        }
        facts.last_id += 1;
        let fact = Fact::new(facts.last_id, scope.clone(), text.into(), SystemTime::now());
        facts.by_id.insert(fact.id, StoredFact { fact, embedding: None });
        Ok(true)
    }

    async fn search(
        &self,
        scope: &MemoryScope,
        query: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let wanted = words(query);
        let facts = self.facts.lock();
        let scored = facts.newest_in(scope).map(|stored| {
            let shared_words = words(&stored.fact.text).intersection(&wanted).count();
            (shared_words as f32, &stored.fact)
        });
        Ok(best(scored.filter(|(score, _)| *score > 0.0).collect(), limit))
    }

    async fn unembedded(
        &self,
        scope: &MemoryScope,
        model: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let facts = self.facts.lock();
        let unembedded = facts.newest_in(scope).filter(|stored| stored.vector(model).is_none());
        Ok(unembedded.take(limit as usize).map(|stored| stored.fact.clone()).collect())
    }

    async fn embed(&self, model: &str, vectors: Vec<(i64, Vec<f32>)>) -> Result<(), StoreError> {
        let mut facts = self.facts.lock();
        for (id, vector) in vectors {
            // The fact may have been forgotten while its vector was being computed.
            if let Some(stored) = facts.by_id.get_mut(&id) {
                stored.embedding = Some(Embedding { model: model.into(), vector });
            }
        }
        Ok(())
    }

    async fn nearest(
        &self,
        scope: &MemoryScope,
        model: &str,
        vector: Vec<f32>,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let facts = self.facts.lock();
        let scored = facts.newest_in(scope).filter_map(|stored| {
            // The dot product of two unit vectors is their cosine similarity.
            let similarity = iter::zip(stored.vector(model)?, &vector).map(|(a, b)| a * b).sum();
            Some((similarity, &stored.fact))
        });
        Ok(best(scored.collect(), limit))
    }

    async fn facts(&self, user: Option<&str>) -> Result<Vec<Fact>, StoreError> {
        let facts = self.facts.lock();
        let all = facts.by_id.values().map(|stored| &stored.fact);
        Ok(all.filter(|fact| user.is_none() || fact.user.as_deref() == user).cloned().collect())
    }

    async fn forget(&self, ids: Vec<i64>) -> Result<u64, StoreError> {
        let mut facts = self.facts.lock();
        Ok(ids.iter().filter_map(|id| facts.by_id.remove(id)).count() as u64)
    }
}

#[derive(Default)]
pub(super) struct Facts {
    by_id: BTreeMap<i64, StoredFact>,
    last_id: i64,
}

impl Facts {
    /// Returns the facts of one scope, newest first.
    fn newest_in(&self, scope: &MemoryScope) -> impl Iterator<Item = &StoredFact> {
        let newest_first = self.by_id.values().rev();
        newest_first
            .filter(|stored| stored.fact.memory == scope.name && stored.fact.user == scope.user)
    }
}

struct StoredFact {
    fact: Fact,
    embedding: Option<Embedding>,
}

struct Embedding {
    model: String,
    vector: Vec<f32>,
}

impl StoredFact {
    /// Returns the vector only if `model` made it, since two models' vectors cannot be compared.
    fn vector(&self, model: &str) -> Option<&[f32]> {
        let embedding = self.embedding.as_ref().filter(|embedding| embedding.model == model)?;
        Some(&embedding.vector)
    }
}

fn words(text: &str) -> HashSet<String> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Returns the facts with the highest scores. Facts with equal scores keep their order.
fn best(mut scored: Vec<(f32, &Fact)>, limit: u32) -> Vec<Fact> {
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    scored.into_iter().take(limit as usize).map(|(_, fact)| fact.clone()).collect()
}
