//! Brings an index up to date with its folders, by reading only what has changed.
//!
//! Each batch is stored as soon as it is read, so an update that is interrupted loses little.

use std::{collections::BTreeMap, fs::File, io, iter, num::NonZeroUsize, sync::Arc, thread};

use folkmoot_core::{
    role::{Executor, ExecutorError},
    types::ProgressStep,
};
use folkmoot_models::Embeddings;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use tokio::task::spawn_blocking;

use crate::{
    error::{Error, Unreadable, Warning},
    folder::{self, Folder, Source},
    format,
    index::{Change, Contents, Index, StoredDocument},
    parser::{self, Job, Parsed},
    passage,
    services::Services,
};

/// The most documents that are read and stored together.
const BATCH_DOCUMENTS: usize = 32;
/// A batch ends once it has this many bytes, so that large documents are read in parallel.
const BATCH_BYTES: u64 = 2 << 20;
/// The most batches that are read at once.
const PARALLEL_LIMIT: usize = 4;
/// How many passages go in one request for embeddings.
const EMBEDDING_BATCH: usize = 64;

/// A document that must be read.
struct Pending {
    source: Source,
    hash: String,
}

#[derive(Default)]
struct Plan {
    /// The changes that need no document to be read.
    changes: Vec<Change>,
    pending: Vec<Pending>,
    warnings: Vec<Warning>,
}

/// Reads the new and changed documents, and forgets those that are gone.
pub(crate) async fn passages(
    index: &Index,
    folders: &[Folder],
    services: &Arc<dyn Services>,
) -> Result<Vec<Warning>, Error> {
    let stored = index.documents().await?;
    let planning = {
        let folders = folders.to_vec();
        let services = Arc::clone(services);
        spawn_blocking(move || plan(&folders, &*services, stored))
    };
    let Plan { changes, pending, mut warnings } = planning.await??;
    index.apply(changes).await?;

    let (complex, plain): (Vec<_>, _) =
        pending.into_iter().partition(|pending| pending.source.format.needs_sandbox());
    let mut sandbox = None;
    if !complex.is_empty() {
        let paths = folders.iter().map(|folder| folder.canonical.clone());
        sandbox = Some(services.sandbox((0..).map(folder::mount_path).zip(paths).collect()).await?);
    }
    let total = complex.len() + plain.len();
    if total > 0 {
        let mut progress =
            ProgressStep::counting(services.on_progress(), "Indexing documents", total);
        store(index, plain, None, &mut progress).await?;
        store(index, complex, sandbox.as_deref(), &mut progress).await?;
    }

    for (name, reason) in index.skipped().await? {
        warnings.push(Warning::Skipped { name, reason });
    }
    for (name, pages) in index.partly_scanned().await? {
        warnings.push(Warning::Scans { name, pages });
    }
    if index.is_empty().await? {
        warnings.push(Warning::Empty);
    }
    Ok(warnings)
}

/// Embeds the passages that have no vector yet. If the model fails, the next update goes on from
/// there.
pub(crate) async fn vectors(
    index: &Index,
    embeddings: &Embeddings,
    services: &dyn Services,
) -> Result<Option<Warning>, Error> {
    let missing = index.unembedded(embeddings.model()).await?;
    if missing.is_empty() {
        return Ok(None);
    }
    if let Err(error) = embeddings.prepare().await {
        return Ok(Some(Warning::Embeddings(error)));
    }
    let mut progress =
        ProgressStep::counting(services.on_progress(), "Embedding passages", missing.len());
    for ids in missing.chunks(EMBEDDING_BATCH) {
        let passages = index.passages(ids.to_vec()).await?;
        let texts =
            Vec::from_iter(passages.iter().map(|it| format!("{}\n{}", it.heading, it.text)));
        let texts = Vec::from_iter(texts.iter().map(|text| text.trim_start()));
        let vectors = match embeddings.embed(&texts).await {
            Ok(vectors) => vectors,
            Err(error) => return Ok(Some(Warning::Embeddings(error))),
        };
        let vectors = passages.iter().map(|passage| passage.id).zip(vectors).collect();
        index.store_vectors(embeddings.model(), vectors).await?;
        progress.advance(ids.len());
    }
    Ok(None)
}

/// Compares the folders with what is stored. This blocks.
fn plan(
    folders: &[Folder],
    services: &dyn Services,
    mut stored: BTreeMap<String, StoredDocument>,
) -> Result<Plan, Error> {
    let listing = folder::list(folders, services)?;
    let mut plan = Plan { warnings: listing.warnings, ..Plan::default() };
    for source in listing.sources {
        let known = stored.remove(&source.name);
        if known.as_ref().is_some_and(|known| known.stamp == source.stamp) {
            continue;
        }
        match hash(&source) {
            // A skipped document is tried again when it is touched, in case it only ran out of time.
            Ok(hash) if known.is_some_and(|known| known.hash == hash && !known.is_skipped) => {
                plan.changes.push(Change::Restamp { name: source.name, stamp: source.stamp });
            }
            Ok(hash) => plan.pending.push(Pending { source, hash }),
            Err(error) => {
                plan.changes.push(Change::Remove { name: source.name.clone() });
                plan.warnings
                    .push(Warning::Skipped { name: source.name, reason: error.to_string() });
            }
        }
    }
    plan.changes.extend(stored.into_keys().map(|name| Change::Remove { name }));
    Ok(plan)
}

fn hash(source: &Source) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(&source.path)?)?.finalize().to_string())
}

/// Reads and stores these documents. With no sandbox, they must be text or Markdown.
async fn store(
    index: &Index,
    documents: Vec<Pending>,
    sandbox: Option<&dyn Executor>,
    progress: &mut ProgressStep<'_>,
) -> Result<(), Error> {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let reads = Vec::from_iter(batches(documents).into_iter().map(|batch| read(batch, sandbox)));
    let mut results = stream::iter(reads).buffered(cores.min(PARALLEL_LIMIT));
    while let Some(changes) = results.try_next().await? {
        let count = changes.len();
        index.apply(changes).await?;
        progress.advance(count);
    }
    Ok(())
}

fn batches(documents: Vec<Pending>) -> Vec<Vec<Pending>> {
    let mut batches = Vec::<Vec<Pending>>::new();
    let has_room = |batch: &[Pending]| {
        let bytes: u64 = batch.iter().map(|pending| pending.source.size).sum();
        batch.len() < BATCH_DOCUMENTS && bytes < BATCH_BYTES
    };
    for document in documents {
        match batches.last_mut() {
            Some(batch) if has_room(batch) => batch.push(document),
            _ => batches.push(vec![document]),
        }
    }
    batches
}

async fn read(batch: Vec<Pending>, sandbox: Option<&dyn Executor>) -> Result<Vec<Change>, Error> {
    let Some(sandbox) = sandbox else {
        let read_one = |pending: Pending| {
            let parsed = format::read_text(&pending.source.path, pending.source.format);
            replacement(pending, parsed)
        };
        return Ok(spawn_blocking(move || batch.into_iter().map(read_one).collect()).await?);
    };
    let mut jobs = Vec::new();
    for Pending { source, .. } in &batch {
        jobs.push(Job { path: &source.guest_path, format: source.format, url: None });
    }
    let workspace = tempfile::tempdir().map_err(ExecutorError::new)?;
    let results = parser::parse(sandbox, &jobs, workspace.path()).await?;
    Ok(iter::zip(batch, results).map(|(pending, parsed)| replacement(pending, parsed)).collect())
}

fn replacement(Pending { source, hash }: Pending, parsed: Parsed) -> Change {
    let scans = parsed.as_deref().ok().and_then(passage::scans);
    let passages = match parsed.map(passage::split) {
        Ok(passages) if passages.is_empty() => Err(Unreadable("it has no text".into())),
        other => other,
    };
    Change::Replace {
        name: source.name,
        contents: Contents { stamp: source.stamp, hash, passages, scans },
    }
}
