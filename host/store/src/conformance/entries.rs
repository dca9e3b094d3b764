//! Cases about storing entries and reading them back.

use folkmoot_core::journal::{Claimant, Store, StoreError};
use futures_util::future::try_join_all;
use serde_json::json;

use super::{
    Case,
    expect::{CaseResult, expect_empty, expect_eq, expect_error, expect_ok},
    fixtures::{AWKWARD_TEXT, all_runs, appended, entry, logged, run},
};

pub(super) const CASES: &[Case<dyn Store>] = cases![
    an_empty_store,
    entries_keep_their_order,
    known_entries_are_left_out,
    entries_come_back_unchanged,
    runs_append_at_the_same_time,
    an_id_is_used_once,
    a_prefix_finds_one_run,
];

async fn an_empty_store(store: &dyn Store) -> CaseResult {
    expect_empty("a new store lists no runs", store.list(all_runs()).await?)?;
    let missing = || StoreError::NoSuchRun("a".into());
    expect_error("an unknown run cannot be read", store.read("a", 0).await, missing())?;
    let claimed = store.claim("a", 0, Claimant::Process).await;
    expect_error("an unknown run cannot be claimed", claimed, missing())?;
    expect_ok("`reclaim` succeeds with nothing to erase", store.reclaim().await)
}

async fn entries_keep_their_order(store: &dyn Store) -> CaseResult {
    let mut expected = run("a").first_entries();
    let journal = run("a").create(store).await?;
    expect_eq("`create` stores the first entries", &store.read("a", 0).await?, &expected)?;

    // The keys descend and repeat, so a store that sorts or merges by key is noticed.
    for turn in (1..=12).rev() {
        let key = turn.to_string();
        let batch = [logged(&key, "same"), logged(&key, "same"), logged("1", &key)];
        journal.append(&batch).await?;
        expected.extend(batch);
    }
    let rule = "every entry is read in the order written, whatever its key";
    expect_eq(rule, store.read("a", 0).await?, expected)
}

async fn known_entries_are_left_out(store: &dyn Store) -> CaseResult {
    let entries = [logged("1", "one"), logged("2", "two")];
    run("a").create(store).await?.append(&entries).await?;
    let rule = "`read` leaves out the first `known` entries";
    expect_eq(rule, store.read("a", 3).await?, &entries[1..])?;
    expect_empty(rule, store.read("a", 4).await?)?;
    expect_empty(rule, store.read("a", 5).await?)?;

    let (_journal, unknown) = store.claim("a", 3, Claimant::Process).await?;
    expect_eq("`claim` returns the entries after the first `known`", unknown, &entries[1..])
}

async fn entries_come_back_unchanged(store: &dyn Store) -> CaseResult {
    let value = json!({ "z": u64::MAX, "a": [0.5, null, -1], AWKWARD_TEXT: {} });
    let entries = [
        logged(AWKWARD_TEXT, AWKWARD_TEXT),
        entry("1", json!({ "type": "observed", "value": value })),
        logged("2", &"long ".repeat(300_000)),
    ];
    let rule = "any key and any record can be stored";
    expect_ok(rule, run("a").create(store).await?.append(&entries).await)?;
    // This compares the JSON text, because the order of an object's keys goes into request hashes.
    let rule = "an entry is read back exactly as written, with its JSON keys in the same order";
    expect_eq(rule, json!(appended(store, "a").await?).to_string(), json!(entries).to_string())
}

async fn runs_append_at_the_same_time(store: &dyn Store) -> CaseResult {
    let ids = ["a", "b", "c", "d"];
    let entries_of = |id| Vec::from_iter((1..=5).map(|turn| logged(&turn.to_string(), id)));
    let write = |id| async move {
        let journal = run(id).create(store).await?;
        for entry in entries_of(id) {
            journal.append(&[entry]).await?;
        }
        Ok(())
    };
    expect_ok("different runs can be written at once", try_join_all(ids.map(write)).await)?;
    for id in ids {
        expect_eq("a run holds only its own entries", appended(store, id).await?, entries_of(id))?;
    }
    Ok(())
}

async fn an_id_is_used_once(store: &dyn Store) -> CaseResult {
    run("a").complete(store).await?;
    let before = store.read("a", 0).await?;
    let again = run("a").create(store).await;
    expect_error("`create` refuses an id that is stored", again, StoreError::Exists("a".into()))?;
    expect_eq("a refused `create` changes nothing", store.read("a", 0).await?, before)
}

async fn a_prefix_finds_one_run(store: &dyn Store) -> CaseResult {
    run("abc1").interrupt(store).await?;
    run("abd2").interrupt(store).await?;
    let expected = run("abc1").first_entries();
    let rule = "`read` accepts a prefix that only one id has";
    expect_eq(rule, &expect_ok(rule, store.read("abc", 0).await)?, &expected)?;

    let rule = "a prefix of several ids is refused";
    expect_error(rule, store.read("ab", 0).await, StoreError::Ambiguous("ab".into()))?;

    let rule = "a prefix is literal text, and an empty one matches no run";
    for prefix in ["", "bc1", "abc12", "ABC", "a_c", "%1", "a*", AWKWARD_TEXT] {
        expect_error(rule, store.read(prefix, 0).await, StoreError::NoSuchRun(prefix.into()))?;
    }

    let rule = "`claim` accepts a prefix that only one id has";
    let (_journal, entries) = expect_ok(rule, store.claim("abc", 0, Claimant::Process).await)?;
    expect_eq(rule, entries, expected)
}
