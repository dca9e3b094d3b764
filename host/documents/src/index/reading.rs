//! The SQL that reads and searches an index.

use std::collections::BTreeMap;

use folkmoot_core::types::words;
use rusqlite::{OptionalExtension as _, Row, params};

use super::{Index, normalize, vector::Quantized};
use crate::error::Error;

pub(crate) type PassageId = i64;

/// What the index knows of a document's file.
pub(crate) struct StoredDocument {
    pub(crate) stamp: String,
    pub(crate) hash: String,
    pub(crate) is_skipped: bool,
}

/// A passage, and where it comes from.
#[derive(Clone, Debug)]
pub struct Hit {
    pub(crate) id: PassageId,
    /// The document's name, such as `handbook/travel.md`.
    pub document: String,
    /// Such as `page 7` or `slide 2`. This is empty in a format that has no pages.
    pub page: String,
    /// The headings above it, as in `Travel > Hotels`. This is empty if there are none.
    pub heading: String,
    /// The passage itself.
    pub text: String,
}

impl Index {
    /// Returns every document, by its name.
    pub(crate) async fn documents(&self) -> Result<BTreeMap<String, StoredDocument>, Error> {
        self.run(|connection| {
            let mut select =
                connection.prepare("SELECT name, stamp, hash, problem NOTNULL FROM documents")?;
            let rows = select.query_map([], |row| {
                let (name, stamp, hash, is_skipped) = row.try_into()?;
                Ok((name, StoredDocument { stamp, hash, is_skipped }))
            })?;
            rows.collect()
        })
        .await
    }

    /// Returns the name of each document that was skipped, and the reason.
    pub(crate) async fn skipped(&self) -> Result<Vec<(String, String)>, Error> {
        self.pairs("SELECT name, problem FROM documents WHERE problem NOTNULL ORDER BY name").await
    }

    /// Returns the name of each document that has pages of pictures alone, and those pages.
    pub(crate) async fn partly_scanned(&self) -> Result<Vec<(String, String)>, Error> {
        self.pairs("SELECT name, scans FROM documents WHERE scans NOTNULL ORDER BY name").await
    }

    async fn pairs(&self, sql: &'static str) -> Result<Vec<(String, String)>, Error> {
        self.run(move |connection| {
            connection.prepare(sql)?.query_map([], |row| row.try_into())?.collect()
        })
        .await
    }

    pub(crate) async fn is_empty(&self) -> Result<bool, Error> {
        let sql = "SELECT NOT EXISTS (SELECT 1 FROM passages)";
        self.run(|connection| connection.query_row(sql, [], |row| row.get(0))).await
    }

    /// Returns the passages that have no vector from this model.
    pub(crate) async fn unembedded(&self, model: &str) -> Result<Vec<PassageId>, Error> {
        let model = model.to_owned();
        self.run(move |connection| {
            let sql = "SELECT id FROM passages
                       WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE passage = id AND model = ?)";
            connection.prepare(sql)?.query_map([model], |row| row.get(0))?.collect()
        })
        .await
    }

    /// Returns those of these passages that still exist, in the same order.
    pub(crate) async fn passages(&self, ids: Vec<PassageId>) -> Result<Vec<Hit>, Error> {
        self.run(move |connection| {
            let sql = "SELECT id, document, page, heading, text FROM passages WHERE id = ?";
            let mut select = connection.prepare_cached(sql)?;
            let found = ids.iter().map(|id| select.query_row([id], read_hit).optional());
            found.filter_map(Result::transpose).collect()
        })
        .await
    }

    /// Ranks the passages that hold any of the query's words, by BM25.
    pub(crate) async fn by_words(
        &self,
        query: &str,
        limit: usize,
    ) -> Result<Vec<PassageId>, Error> {
        let Some(query) = words::any_word_query(&normalize(query)) else { return Ok(Vec::new()) };
        self.run(move |connection| {
            // With `ORDER BY rank`, FTS5 would sort every match before it applied the limit.
            let sql =
                "SELECT rowid FROM passage_words(?) ORDER BY bm25(passage_words), rowid LIMIT ?";
            let mut select = connection.prepare_cached(sql)?;
            select.query_map(params![query, limit], |row| row.get(0))?.collect()
        })
        .await
    }

    /// Ranks the passages by how near they are to the query's vector. Every one is compared.
    pub(crate) async fn by_meaning(
        &self,
        model: &str,
        query: &[f32],
        limit: usize,
    ) -> Result<Vec<PassageId>, Error> {
        let model = model.to_owned();
        let query = Quantized::new(query);
        self.run(move |connection| {
            let sql = "SELECT passage, scale, components FROM vectors
                       WHERE model = ? AND length(components) = ?";
            let mut select = connection.prepare_cached(sql)?;
            let rows = select.query_map(params![model, query.components.len()], |row| {
                Ok((row.get(0)?, query.similarity(row.get(1)?, row.get_ref(2)?.as_blob()?)))
            })?;
            let mut scored: Vec<(PassageId, f32)> = rows.collect::<Result<_, _>>()?;
            scored.sort_by(|(_, one), (_, other)| other.total_cmp(one));
            Ok(scored.into_iter().take(limit).map(|(id, _)| id).collect())
        })
        .await
    }
}

fn read_hit(row: &Row) -> rusqlite::Result<Hit> {
    let (id, document, page, heading, text) = row.try_into()?;
    Ok(Hit { id, document, page, heading, text })
}
