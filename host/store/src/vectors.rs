//! Stores and compares the vectors of memories. A vector is stored as little-endian 32-bit floats.

use std::iter;

use folkmoot_core::journal::Fact;

pub(crate) struct ScoredFact {
    pub(crate) similarity: f32,
    pub(crate) fact: Fact,
}

/// Returns the most similar facts first. A scope holds few enough facts that all can be compared.
pub(crate) fn most_similar(mut scored: Vec<ScoredFact>, limit: u32) -> Vec<Fact> {
    scored.sort_by(|left, right| right.similarity.total_cmp(&left.similarity));
    scored.into_iter().map(|scored| scored.fact).take(limit as usize).collect()
}

pub(crate) fn encode(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|component| component.to_le_bytes()).collect()
}

/// Returns the dot product, which for unit vectors is the cosine similarity.
pub(crate) fn similarity(stored: &[u8], vector: &[f32]) -> f32 {
    iter::zip(stored.as_chunks().0, vector)
        .map(|(bytes, component)| f32::from_le_bytes(*bytes) * component)
        .sum()
}
