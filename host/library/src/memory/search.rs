//! Searches facts by their meaning.

use std::{error::Error, iter};

use folkmoot_core::journal::{Fact, MemoryScope, MemoryStore};
use folkmoot_models::Embeddings;

/// How many facts are embedded and stored at a time. With the query, a request has 64 texts.
const BATCH_SIZE: u32 = 63;

/// Returns the facts that are nearest to the query in meaning, best first.
///
/// New facts are embedded here, together with the query, so that `remember` needs no network.
pub(super) async fn by_meaning(
    store: &dyn MemoryStore,
    embeddings: &Embeddings,
    scope: &MemoryScope,
    query: &str,
    limit: u32,
) -> Result<Vec<Fact>, Box<dyn Error + Send + Sync>> {
    let model = embeddings.model();
    loop {
        let facts = store.unembedded(scope, model, BATCH_SIZE).await?;
        let is_last_batch = facts.len() < BATCH_SIZE as usize;
        let texts: Vec<_> = facts.iter().map(|fact| &*fact.text).chain([query]).collect();
        let mut vectors = embeddings.embed(&texts).await?;
        let query_vector = vectors.pop().unwrap_or_default();
        let vectors = iter::zip(facts, vectors).map(|(fact, vector)| (fact.id, vector));
        store.embed(model, vectors.collect()).await?;
        if is_last_batch {
            return Ok(store.nearest(scope, model, query_vector, limit).await?);
        }
    }
}
