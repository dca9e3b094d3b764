//! Searches facts by their meaning, and merges that ranking with the ranking by words.

use std::{error::Error, iter};

use folkmoot_core::journal::{Fact, MemoryScope, MemoryStore};
use folkmoot_models::Embeddings;

/// How many facts are embedded and stored at a time. With the query, a request has 64 texts.
const BATCH_SIZE: u32 = 63;
/// The usual constant of reciprocal rank fusion, which keeps a first place from outweighing all else.
const FIRST_RANK: u32 = 60;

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

/// Merges two rankings by reciprocal rank fusion, which puts the facts that both hold first.
pub(super) fn fuse(rankings: [Vec<Fact>; 2], limit: u32) -> Vec<Fact> {
    struct Scored {
        fact: Fact,
        score: f64,
    }
    let mut merged = Vec::<Scored>::new();
    for ranking in rankings {
        for (rank, fact) in (FIRST_RANK..).zip(ranking) {
            let score = f64::from(rank).recip();
            match merged.iter_mut().find(|known| known.fact.id == fact.id) {
                Some(known) => known.score += score,
                None => merged.push(Scored { fact, score }),
            }
        }
    }
    merged.sort_by(|one, other| other.score.total_cmp(&one.score));
    merged.into_iter().take(limit as usize).map(|scored| scored.fact).collect()
}
