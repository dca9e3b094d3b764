//! The workspace store on an S3-compatible bucket.
//!
//! Each version of a file is an object of its own, called `WORKSPACE/HASH-RANDOM`.

mod folder;

use std::{error::Error, fmt, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use folkmoot_core::journal::{FileHashes, StoreError, WorkspaceStore};
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use object_store::{
    ObjectStore, ObjectStoreExt as _, RetryConfig, aws::AmazonS3Builder, buffered::BufWriter,
    prefix::PrefixStore,
};
use tokio::{fs::File, io::AsyncWriteExt as _};

use folder::{MissingFile, has_hash, ignore_not_found, is_folder};

const PARALLEL_TRANSFERS: usize = 8;
/// The same time as the PostgreSQL store waits for its database.
const RETRY_TIMEOUT: Duration = Duration::from_secs(30);

type TransferError = Box<dyn Error + Send + Sync>;

/// An S3-compatible bucket. The `AWS_` environment variables give its endpoint and keys.
pub struct Bucket {
    url: String,
    objects: Arc<dyn ObjectStore>,
}

impl Bucket {
    /// Uses the bucket at `s3://BUCKET` or `s3://BUCKET/PREFIX`.
    ///
    /// # Errors
    ///
    /// Fails if the URL or the environment variables are invalid.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        // This error leaves the URL out, because a URL with `@` may hold a key.
        let bad_url = || {
            let advice = "write it as s3://BUCKET/PREFIX, with the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
            StoreError::workspace("S3", advice)
        };
        let location = url.strip_prefix("s3://").ok_or_else(bad_url)?;
        let (name, prefix) = location.split_once('/').unwrap_or((location, ""));
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        if location.contains('@') || name.is_empty() || !name.bytes().all(is_allowed) {
            return Err(bad_url());
        }
        let retries = RetryConfig { retry_timeout: RETRY_TIMEOUT, ..RetryConfig::default() };
        let bucket = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retries).build();
        let bucket = bucket.map_err(|error| StoreError::workspace(url, error))?;
        Ok(Self { url: url.into(), objects: Arc::new(PrefixStore::new(bucket, prefix)) })
    }

    async fn download_missing(
        &self,
        workspace: &str,
        files: &FileHashes,
        folder: &Path,
    ) -> Result<(), TransferError> {
        let missing = folder::prepare(folder, files.clone()).await?;
        let download = async |MissingFile { path, version }| {
            let object = self.objects.get(&object_path(workspace, &version)).await?;
            let mut chunks = object.into_stream();
            let mut file = File::create(path).await?;
            while let Some(chunk) = chunks.try_next().await? {
                file.write_all(&chunk).await?;
            }
            Ok(file.flush().await?)
        };
        stream::iter(missing).map(Ok).try_for_each_concurrent(PARALLEL_TRANSFERS, download).await
    }

    async fn upload_changed(
        &self,
        workspace: &str,
        known: &FileHashes,
        folder: &Path,
    ) -> Result<FileHashes, TransferError> {
        let mut present = folder::hashes(folder).await?;
        let removed = known
            .iter()
            .filter(|(path, version)| version.is_some() && !present.contains_key(*path));
        let mut changes: FileHashes = removed.map(|(path, _)| (path.clone(), None)).collect();
        present.retain(
            |path, hash| !matches!(known.get(path), Some(Some(version)) if has_hash(version, hash)),
        );
        let upload = async |(path, hash): (String, String)| {
            if is_folder(&path) {
                return Ok((path, Some(hash)));
            }
            let version = self.upload_file(workspace, &folder.join(&path), &hash).await?;
            Ok::<_, TransferError>((path, version))
        };
        let uploads = stream::iter(present).map(upload).buffer_unordered(PARALLEL_TRANSFERS);
        changes.extend(uploads.try_collect::<Vec<_>>().await?);
        Ok(changes)
    }

    /// Returns the new version, or `None` if the file has been deleted since it was hashed.
    async fn upload_file(
        &self,
        workspace: &str,
        path: &Path,
        hash: &str,
    ) -> Result<Option<String>, TransferError> {
        let Some(mut file) = ignore_not_found(File::open(path).await)? else { return Ok(None) };
        // A script that is still running may change the file, so its hash alone is not a safe name.
        let version = format!("{hash}-{:016x}", getrandom::u64()?);
        let mut writer =
            BufWriter::new(Arc::clone(&self.objects), object_path(workspace, &version));
        tokio::io::copy(&mut file, &mut writer).await?;
        writer.shutdown().await?;
        Ok(Some(version))
    }

    fn store_error(&self, cause: impl ToString) -> StoreError {
        StoreError::workspace(&self.url, cause)
    }
}

impl fmt::Debug for Bucket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Bucket").field("url", &self.url).finish_non_exhaustive()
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
        self.download_missing(workspace, files, folder)
            .await
            .map_err(|error| self.store_error(error))
    }

    async fn upload(
        &self,
        workspace: &str,
        known: &FileHashes,
        folder: &Path,
    ) -> Result<FileHashes, StoreError> {
        self.upload_changed(workspace, known, folder).await.map_err(|error| self.store_error(error))
    }

    async fn delete(&self, workspace: &str) -> Result<(), StoreError> {
        let all = self.objects.list(Some(&workspace.into())).map_ok(|object| object.location);
        let deleted = self.objects.delete_stream(all.boxed()).try_for_each(async |_| Ok(()));
        deleted.await.map_err(|error| self.store_error(error))
    }
}

fn object_path(workspace: &str, version: &str) -> object_store::path::Path {
    [workspace, version].into_iter().collect()
}
