//! The SQL that changes an index.

use std::path::Path;

use folkmoot_core::types::words;
use rusqlite::{Connection, TransactionBehavior, params};

use super::{Index, PassageId, normalize, vector::Quantized};
use crate::{
    error::{Error, Unreadable},
    passage::Passage,
};

/// A change to the document that has this name.
pub(crate) enum Change {
    Remove {
        name: String,
    },
    /// Its file has been touched, and its contents are the same.
    Restamp {
        name: String,
        stamp: String,
    },
    Replace {
        name: String,
        contents: Contents,
    },
}

pub(crate) struct Contents {
    pub(crate) stamp: String,
    pub(crate) hash: String,
    pub(crate) passages: Result<Vec<Passage>, Unreadable>,
    /// The pages that are only pictures.
    pub(crate) scans: Option<String>,
}

impl Index {
    /// Makes all the changes, or none.
    pub(crate) async fn apply(&self, changes: Vec<Change>) -> Result<(), Error> {
        if changes.is_empty() {
            return Ok(());
        }
        self.run(move |connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for change in changes {
                match change {
                    Change::Remove { name } => remove(&transaction, &name)?,
                    Change::Restamp { name, stamp } => {
                        let sql = "UPDATE documents SET stamp = ? WHERE name = ?";
                        transaction.prepare_cached(sql)?.execute([stamp, name])?;
                    }
                    Change::Replace { name, contents } => {
                        remove(&transaction, &name)?;
                        insert(&transaction, &name, contents)?;
                    }
                }
            }
            transaction.commit()
        })
        .await
    }

    /// Stores the vectors of those of these passages that still exist.
    pub(crate) async fn store_vectors(
        &self,
        model: &str,
        vectors: Vec<(PassageId, Vec<f32>)>,
    ) -> Result<(), Error> {
        let model = model.to_owned();
        self.run(move |connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let sql =
                "INSERT OR REPLACE INTO vectors SELECT id, ?, ?, ? FROM passages WHERE id = ?";
            for (id, vector) in vectors {
                let Quantized { scale, components } = Quantized::new(&vector);
                transaction.prepare_cached(sql)?.execute(params![model, scale, components, id])?;
            }
            transaction.commit()
        })
        .await
    }
}

/// The schema removes the document's passages, words and vectors with it.
fn remove(connection: &Connection, name: &str) -> rusqlite::Result<()> {
    connection.prepare_cached("DELETE FROM documents WHERE name = ?")?.execute([name])?;
    Ok(())
}

fn insert(connection: &Connection, name: &str, contents: Contents) -> rusqlite::Result<()> {
    let problem = contents.passages.as_ref().err().map(|Unreadable(reason)| reason);
    connection.prepare_cached("INSERT INTO documents VALUES (?, ?, ?, ?, ?)")?.execute(params![
        name,
        contents.stamp,
        contents.hash,
        problem,
        contents.scans
    ])?;

    let mut insert_passage =
        connection.prepare_cached("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)")?;
    let mut insert_words =
        connection.prepare_cached("INSERT INTO passage_words (rowid, words) VALUES (?, ?)")?;
    // A file's name often says what all its passages are about.
    let subject = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
    for Passage { page, heading, text } in contents.passages.unwrap_or_default() {
        let id = insert_passage.insert(params![name, page, heading, text])?;
        let words = words::index_text(&normalize(&format!("{subject} {heading} {text}")));
        insert_words.execute(params![id, words])?;
    }
    Ok(())
}
