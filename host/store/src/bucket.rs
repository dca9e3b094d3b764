//! Runs' files in an S3-compatible bucket.
//!
//! Each version of a file is an object of its own, called `WORKSPACE/HASH-RANDOM`.

mod folder;

use std::{error::Error, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use folkmoot_core::journal::{FileHashes, StoreError, WorkspaceStore};
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use object_store::{
    ObjectStore, ObjectStoreExt as _, RetryConfig, aws::AmazonS3Builder, buffered::BufWriter,
    prefix::PrefixStore,
};
use tokio::{fs::File, io::AsyncWriteExt as _};

use folder::{Hashes, has_hash, is_folder, unless_gone};

const TRANSFERS: usize = 8;
/// As long as a database is waited for.
const PATIENCE: Duration = Duration::from_secs(30);

type Fault = Box<dyn Error + Send + Sync>;

/// A bucket, reached as the `AWS_` variables say.
pub struct Bucket {
    url: String,
    objects: Arc<dyn ObjectStore>,
}

impl Bucket {
    /// The one at `s3://BUCKET` or `s3://BUCKET/PREFIX`.
    ///
    /// # Errors
    ///
    /// If the URL or the variables are wrong.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let place = url.strip_prefix("s3://").filter(|place| !place.contains('@'));
        let advice = "write it as s3://BUCKET/PREFIX, with the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
        let place = place.ok_or_else(|| StoreError::workspace("S3", advice))?;
        let (name, prefix) = place.split_once('/').unwrap_or((place, ""));
        if name.is_empty()
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
        {
            return Err(StoreError::workspace("S3", advice));
        }
        let retries = RetryConfig { retry_timeout: PATIENCE, ..RetryConfig::default() };
        let bucket = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retries).build();
        let bucket = bucket.map_err(|error| StoreError::workspace(url, error))?;
        Ok(Self { url: url.into(), objects: Arc::new(PrefixStore::new(bucket, prefix)) })
    }

    async fn bring(&self, workspace: &str, files: &FileHashes, folder: &Path) -> Result<(), Fault> {
        let missing = folder::make_way(folder, files.clone()).await?;
        let download = async |(path, version): (_, String)| {
            let mut chunks = self.objects.get(&object(workspace, &version)).await?.into_stream();
            let mut file = File::create(path).await?;
            while let Some(chunk) = chunks.try_next().await? {
                file.write_all(&chunk).await?;
            }
            Ok(file.flush().await?)
        };
        stream::iter(missing).map(Ok).try_for_each_concurrent(TRANSFERS, download).await
    }

    async fn send(
        &self,
        workspace: &str,
        known: &FileHashes,
        folder: &Path,
    ) -> Result<FileHashes, Fault> {
        let mut present: Hashes = folder::hashes(folder).await?;
        let gone = known
            .iter()
            .filter(|(path, version)| version.is_some() && !present.contains_key(*path));
        let mut changes: FileHashes = gone.map(|(path, _)| (path.clone(), None)).collect();
        present.retain(
            |path, hash| !matches!(known.get(path), Some(Some(version)) if has_hash(version, hash)),
        );
        let upload = async |(path, hash): (String, String)| {
            if is_folder(&path) {
                return Ok((path, Some(hash)));
            }
            let Some(mut file) = unless_gone(File::open(folder.join(&path)).await)? else {
                return Ok((path, None));
            };
            // A script that is still running may change the file, so its hash alone is no safe name.
            let version = format!("{hash}-{:016x}", getrandom::u64()?);
            let mut writer = BufWriter::new(Arc::clone(&self.objects), object(workspace, &version));
            tokio::io::copy(&mut file, &mut writer).await?;
            writer.shutdown().await?;
            Ok::<_, Fault>((path, Some(version)))
        };
        changes.extend(
            stream::iter(present)
                .map(upload)
                .buffer_unordered(TRANSFERS)
                .try_collect::<Vec<_>>()
                .await?,
        );
        Ok(changes)
    }

    fn explain(&self, fault: impl ToString) -> StoreError {
        StoreError::workspace(&self.url, fault)
    }
}

#[async_trait]
impl WorkspaceStore for Bucket {
    async fn download(
        &self,
        workspace: &str,
        files: &FileHashes,
        folder: &Path,
    ) -> Result<(), StoreError> {
        self.bring(workspace, files, folder).await.map_err(|fault| self.explain(fault))
    }

    async fn upload(
        &self,
        workspace: &str,
        known: &FileHashes,
        folder: &Path,
    ) -> Result<FileHashes, StoreError> {
        self.send(workspace, known, folder).await.map_err(|fault| self.explain(fault))
    }

    async fn delete(&self, workspace: &str) -> Result<(), StoreError> {
        let all = self.objects.list(Some(&workspace.into())).map_ok(|object| object.location);
        let deleted = self.objects.delete_stream(all.boxed()).try_for_each(async |_| Ok(()));
        deleted.await.map_err(|fault| self.explain(fault))
    }
}

fn object(workspace: &str, version: &str) -> object_store::path::Path {
    [workspace, version].into_iter().collect()
}
