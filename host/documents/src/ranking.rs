//! Merges a ranking by words with a ranking by meaning.

/// The usual constant of reciprocal rank fusion, which keeps a first place from outweighing all else.
const FIRST_RANK: u32 = 60;

/// Merges two rankings by reciprocal rank fusion, which puts the items that both hold first. Two
/// items are the same if they have the same `id`.
pub fn fuse<T>(rankings: [Vec<T>; 2], id: impl Fn(&T) -> i64) -> Vec<T> {
    struct Scored<T> {
        item: T,
        score: f64,
    }
    let mut merged = Vec::<Scored<T>>::new();
    for ranking in rankings {
        for (rank, item) in (FIRST_RANK..).zip(ranking) {
            let score = f64::from(rank).recip();
            match merged.iter_mut().find(|known| id(&known.item) == id(&item)) {
                Some(known) => known.score += score,
                None => merged.push(Scored { item, score }),
            }
        }
    }
    merged.sort_by(|one, other| other.score.total_cmp(&one.score));
    merged.into_iter().map(|scored| scored.item).collect()
}
