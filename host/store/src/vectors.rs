//! A memory's vector, stored as little-endian floats of 32 bits.

use std::iter;

use folkmoot_core::journal::Fact;

pub(crate) fn encode(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|part| part.to_le_bytes()).collect()
}

pub(crate) fn likeness(stored: &[u8], vector: &[f32]) -> f32 {
    iter::zip(stored.as_chunks().0, vector)
        .map(|(bytes, part)| f32::from_le_bytes(*bytes) * part)
        .sum()
}

/// Every vector of a scope is compared, which its capacity keeps quick.
pub(crate) fn best(mut compared: Vec<(f32, Fact)>, limit: u32) -> Vec<Fact> {
    compared.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    compared.into_iter().map(|(_, fact)| fact).take(limit as usize).collect()
}
