//! The SQL that deletes runs. What is left of a conversation can always be read.

use std::collections::HashSet;

use folkmoot_core::journal::Deletion;

use super::{
    Fault,
    reading::{Run, find},
    schema::Database,
};
use crate::{custody::Holder, rows::millis};

/// A run that is in no conversation counts as one by itself.
const IDLE: &str = "coalesce(conversation, id) NOT IN (
    SELECT coalesce(conversation, id) FROM runs
    WHERE (SELECT at FROM records WHERE run = number ORDER BY seq DESC LIMIT 1) >= ?
       OR stop = 'waiting' AND NOT EXISTS (
           SELECT * FROM runs later WHERE later.conversation = runs.conversation AND later.number > runs.number))";

pub(super) fn delete(database: &Database, which: &Deletion) -> Result<Vec<String>, Fault> {
    let doomed = match which {
        Deletion::Run(prefix) => {
            let run = find(database, prefix)?;
            run.refuse_if_overtaken(database)?;
            vec![run]
        }
        Deletion::ConversationOf(prefix) => {
            let run = find(database, prefix)?;
            Run::all(database, "id = ? OR conversation = ?", (run.id, run.conversation))?
        }
        Deletion::IdleSince(time) => {
            without_the_living(database, Run::all(database, IDLE, [millis(*time)])?)?
        }
        other => return Err(Fault::Format(format!("it cannot delete {other:?}"))),
    };
    doomed.iter().try_for_each(|run| run.refuse_if_going(database))?;
    for run in &doomed {
        database
            .connection
            .prepare_cached("DELETE FROM runs WHERE number = ?")?
            .execute([run.number])?;
    }
    Ok(doomed.into_iter().map(|run| run.id).collect())
}

fn without_the_living(database: &Database, mut runs: Vec<Run>) -> Result<Vec<Run>, Fault> {
    let conversation = |run: &Run| run.conversation.as_ref().unwrap_or(&run.id).clone();
    let mut living = HashSet::new();
    for run in &runs {
        if run.holder(database)? != Holder::Nobody {
            living.insert(conversation(run));
        }
    }
    runs.retain(|run| !living.contains(&conversation(run)));
    Ok(runs)
}
