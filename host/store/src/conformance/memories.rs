//! Cases about memories.

use std::time::{Duration, SystemTime};

use folkmoot_core::journal::{Fact, MemoryScope, MemoryStore};
use futures_util::TryFutureExt as _;

use super::{
    Case,
    expect::{BrokenRule, CaseResult, expect_empty, expect_eq, expect_ok},
    fixtures::AWKWARD_TEXT,
};

pub(super) const CASES: &[Case<dyn MemoryStore>] = cases![
    facts_are_listed_oldest_first,
    a_text_is_remembered_once,
    scopes_are_kept_apart,
    search_finds_shared_words,
    a_query_is_only_words,
    facts_await_a_vector_from_each_model,
    nearest_ranks_by_cosine_similarity,
    a_forgotten_fact_is_gone,
];

pub(super) const CAPACITY_CASES: &[Case<dyn MemoryStore>] = cases![a_full_scope_refuses_new_facts];

const MODEL: &str = "embedder";

async fn facts_are_listed_oldest_first(store: &dyn MemoryStore) -> CaseResult {
    expect_empty("a new store has no facts", store.facts(None).await?)?;
    store.remember(&scope("team", Some("ann")), "zebra").await?;
    store.remember(&scope("team", None), "yak").await?;
    store.remember(&scope("other", Some("ann")), "wolf").await?;
    let awkward = scope(AWKWARD_TEXT, Some(AWKWARD_TEXT));
    expect_ok("any text can be remembered", store.remember(&awkward, AWKWARD_TEXT).await)?;

    let facts = store.facts(None).await?;
    let fields = Vec::from_iter(
        facts.iter().map(|fact| (fact.memory.as_str(), fact.user.as_deref(), fact.text.as_str())),
    );
    let expected = [
        ("team", Some("ann"), "zebra"),
        ("team", None, "yak"),
        ("other", Some("ann"), "wolf"),
        (AWKWARD_TEXT, Some(AWKWARD_TEXT), AWKWARD_TEXT),
    ];
    expect_eq("`facts` lists every scope's facts, oldest first", fields, expected)?;
    let rule = "`facts` with a user lists only that user's facts, from every memory";
    expect_eq(rule, texts(store.facts(Some("ann")).await?), ["zebra", "wolf"])?;
    expect_empty(rule, store.facts(Some("")).await?)?;

    // This allows for a database whose clock differs a little from this machine's.
    let tolerance = Duration::from_secs(60);
    let recent = SystemTime::now() - tolerance..SystemTime::now() + tolerance;
    let wrong = facts.iter().filter(|fact| !recent.contains(&fact.stored));
    expect_empty("`stored` is the time at which a fact was remembered", wrong.collect())
}

async fn a_text_is_remembered_once(store: &dyn MemoryStore) -> CaseResult {
    let rule = "`remember` returns `true` for a new text, and for one that the scope has already";
    for text in ["tea", "tea", "Tea"] {
        expect_eq(rule, store.remember(&shared(), text).await?, true)?;
    }
    expect_eq("a scope holds each exact text once", texts(store.facts(None).await?), ["tea", "Tea"])
}

async fn scopes_are_kept_apart(store: &dyn MemoryStore) -> CaseResult {
    let scopes = [
        scope("team", None),
        scope("team", Some("")),
        scope("team", Some("ann")),
        scope("team", Some("Ann")),
        scope("teamann", None),
        scope("other", Some("ann")),
    ];
    for scope in &scopes {
        store.remember(scope, "tea").await?;
    }
    let all = ids(store.facts(None).await?);
    expect_eq("each scope can hold the same text", all.len(), scopes.len())?;

    for (scope, id) in scopes.iter().zip(all.clone()) {
        let found = store.search(scope, "tea", 10).await?;
        expect_eq("`search` sees only its own scope", ids(found), [id])?;
        let found = store.unembedded(scope, MODEL, 10).await?;
        expect_eq("`unembedded` sees only its own scope", ids(found), [id])?;
    }
    store.embed(MODEL, all.iter().map(|id| (*id, vec![1.0, 0.0])).collect()).await?;
    for (scope, id) in scopes.iter().zip(all) {
        let found = store.nearest(scope, MODEL, vec![1.0, 0.0], 10).await?;
        expect_eq("`nearest` sees only its own scope", ids(found), [id])?;
    }
    Ok(())
}

async fn search_finds_shared_words(store: &dyn MemoryStore) -> CaseResult {
    let facts =
        ["Ann buys black tea.", "Bob buys green tea.", "Cy buys milk tea.", "Di owns cats."];
    remember_all(store, facts).await?;
    let scope = shared();
    let search = |query, limit| store.search(&scope, query, limit).map_ok(texts);

    let rule = "`search` finds the facts that have any word of the query, in any case";
    expect_eq(rule, search("CATS, zebras?", 10).await?, [facts[3]])?;
    expect_eq(rule, search("tea", 10).await?.len(), 3)?;
    expect_empty("`search` leaves out facts that share no word", search("zebras", 10).await?)?;
    let rule = "`search` puts the best match first, and `limit` keeps the best";
    expect_eq(rule, search("green tea", 1).await?, [facts[1]])
}

async fn a_query_is_only_words(store: &dyn MemoryStore) -> CaseResult {
    remember_all(store, ["green tea"]).await?;
    let rule = "no character of a query has a special meaning";
    for query in ["\"tea", "-tea", "tea NOT green", "tea & !(x:* <-> '", "\0 tea \\"] {
        let found = expect_ok(rule, store.search(&shared(), query, 10).await)?;
        expect_eq(rule, texts(found), ["green tea"])?;
    }
    let rule = "a query with no words finds nothing";
    for query in ["", " ", "%*"] {
        expect_empty(rule, expect_ok(rule, store.search(&shared(), query, 10).await)?)?;
    }
    Ok(())
}

async fn facts_await_a_vector_from_each_model(store: &dyn MemoryStore) -> CaseResult {
    let [_, second, _] = remember_all(store, ["one", "two", "three"]).await?;
    let scope = shared();
    let unembedded = |model, limit| store.unembedded(&scope, model, limit).map_ok(texts);
    let rule = "`unembedded` lists the newest facts first, up to `limit`";
    expect_eq(rule, unembedded(MODEL, 2).await?, ["three", "two"])?;

    store.embed(MODEL, vec![(second, vec![1.0, 0.0])]).await?;
    let rule = "`unembedded` leaves out only the facts that have a vector from that model";
    expect_eq(rule, unembedded(MODEL, 10).await?, ["three", "one"])?;
    expect_eq(rule, unembedded("other", 10).await?, ["three", "two", "one"])
}

async fn nearest_ranks_by_cosine_similarity(store: &dyn MemoryStore) -> CaseResult {
    let [far, nearest, near, foreign, _] =
        remember_all(store, ["far", "nearest", "near", "foreign", "unembedded"]).await?;
    let vectors = vec![(far, vec![0.0, 1.0]), (nearest, vec![1.0, 0.0]), (near, vec![0.8, 0.6])];
    store.embed(MODEL, vectors).await?;
    store.embed("other", vec![(foreign, vec![1.0, 0.0])]).await?;

    let found = store.nearest(&shared(), MODEL, vec![0.96, 0.28], 10).await?;
    let rule = "`nearest` ranks the facts that have a vector from that model, most similar first";
    expect_eq(rule, texts(found), ["nearest", "near", "far"])?;
    let found = store.nearest(&shared(), MODEL, vec![0.0, 1.0], 2).await?;
    expect_eq("`limit` keeps the most similar facts", texts(found), ["far", "near"])
}

async fn a_forgotten_fact_is_gone(store: &dyn MemoryStore) -> CaseResult {
    let [kept, forgotten] = remember_all(store, ["black tea", "green tea"]).await?;
    store.embed(MODEL, vec![(kept, vec![1.0]), (forgotten, vec![1.0])]).await?;
    let rule = "`forget` counts only the facts that existed";
    expect_eq(rule, store.forget(vec![forgotten, i64::MAX]).await?, 1)?;
    expect_eq(rule, store.forget(vec![forgotten]).await?, 0)?;
    let rule = "`embed` ignores a fact that has been forgotten";
    expect_ok(rule, store.embed(MODEL, vec![(forgotten, vec![1.0])]).await)?;

    let rule = "no call returns a forgotten fact";
    expect_eq(rule, ids(store.facts(None).await?), [kept])?;
    expect_eq(rule, ids(store.search(&shared(), "green tea", 10).await?), [kept])?;
    expect_eq(rule, ids(store.nearest(&shared(), MODEL, vec![1.0], 10).await?), [kept])?;

    let [_, again] = remember_all(store, ["black tea", "green tea"]).await?;
    expect_eq("a fact's id is never used again", again == forgotten, false)
}

async fn a_full_scope_refuses_new_facts(store: &dyn MemoryStore) -> CaseResult {
    for number in 0..MemoryScope::CAPACITY {
        let is_stored = store.remember(&shared(), &number.to_string()).await?;
        expect_eq("a scope holds `MemoryScope::CAPACITY` facts", is_stored, true)?;
    }
    let rule = "`remember` returns `false` and stores nothing if the scope is full";
    expect_eq(rule, store.remember(&shared(), "new").await?, false)?;
    let mut all = ids(store.facts(None).await?);
    expect_eq(rule, all.len(), MemoryScope::CAPACITY as usize)?;

    let rule = "`remember` returns `true` for a text that a full scope has already";
    expect_eq(rule, store.remember(&shared(), "0").await?, true)?;
    let rule = "each scope has its own capacity";
    expect_eq(rule, store.remember(&scope("team", Some("ann")), "new").await?, true)?;

    all.truncate(1);
    store.forget(all).await?;
    expect_eq("forgetting a fact makes room", store.remember(&shared(), "new").await?, true)
}

fn scope(name: &str, user: Option<&str>) -> MemoryScope {
    MemoryScope { name: name.into(), user: user.map(Into::into) }
}

/// Returns the scope that most cases use.
fn shared() -> MemoryScope {
    scope("team", None)
}

/// Remembers the texts in the [`shared`] scope, and returns their ids. The store must hold no others.
async fn remember_all<const N: usize>(
    store: &dyn MemoryStore,
    texts: [&str; N],
) -> CaseResult<[i64; N]> {
    for text in texts {
        store.remember(&shared(), text).await?;
    }
    ids(store.facts(None).await?).try_into().map_err(|ids: Vec<_>| BrokenRule {
        rule: "`facts` lists each remembered text once",
        detail: format!("expected {N} facts, got {}", ids.len()),
    })
}

fn texts(facts: Vec<Fact>) -> Vec<String> {
    facts.into_iter().map(|fact| fact.text).collect()
}

fn ids(facts: Vec<Fact>) -> Vec<i64> {
    facts.into_iter().map(|fact| fact.id).collect()
}
