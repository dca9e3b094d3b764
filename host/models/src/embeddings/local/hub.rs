//! Downloads a model from the Hugging Face hub.
//!
//! The model's folder appears complete or not at all, so one that exists needs no network.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    time::Duration,
};

use folkmoot_core::types::{ModelError, ModelErrorKind, ProgressCallback, ProgressStep};
use reqwest::{Client, Response, StatusCode, Url};
use tokio::{fs, io::AsyncWriteExt as _};

use super::{POOLING_FILE, TOKENIZER_FILE};
use crate::{
    attempt_error::cause_without_url, base_url::parse_http_url, error::SettingError,
    variables::Variables,
};

pub(super) const ENDPOINT_VARIABLE: &str = "HF_ENDPOINT";
pub(super) const TOKEN_VARIABLE: &str = "HF_TOKEN";
const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// An ONNX file cannot be larger, since it is one message of Protocol Buffers.
const SIZE_LIMIT: u64 = 2 << 30;

pub(super) struct Repository {
    name: String,
    endpoint: Url,
    token: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum DownloadError {
    #[error("the hub answered {status} for {file}{}", hint(*.status))]
    Status { file: String, status: StatusCode },
    #[error("{0}")]
    Network(String),
    #[error("a file is larger than 2 GiB")]
    TooLarge,
    #[error("cannot write in the cache: {0}")]
    Disk(#[from] io::Error),
}

impl From<reqwest::Error> for DownloadError {
    fn from(error: reqwest::Error) -> Self {
        Self::Network(cause_without_url(error))
    }
}

impl Repository {
    pub(super) fn new(name: &str, variables: &Variables) -> Result<Self, SettingError> {
        if name.split('/').count() != 2 || !name.split('/').all(is_plain_name) {
            let message = "must be OWNER/NAME, such as Xenova/all-MiniLM-L6-v2";
            return Err(SettingError::new("hub", message));
        }
        let endpoint = variables.get(ENDPOINT_VARIABLE);
        let endpoint = endpoint.as_deref().unwrap_or(DEFAULT_ENDPOINT);
        let endpoint = parse_http_url(ENDPOINT_VARIABLE, endpoint)
            .map_err(|error| SettingError::new("hub", format!("cannot be reached: {error}")))?;
        Ok(Self { name: name.into(), endpoint, token: variables.get(TOKEN_VARIABLE) })
    }

    /// Fills `folder` with this ONNX file and its settings, unless the folder exists.
    pub(super) async fn download(
        &self,
        file: &str,
        folder: &Path,
        on_progress: ProgressCallback<'_>,
    ) -> Result<(), ModelError> {
        if folder.is_dir() {
            return Ok(());
        }
        let step = ProgressStep::begin(on_progress, &format!("Downloading {}", self.name));
        self.fill(file, folder, &step).await.map_err(|error| {
            let kind = match &error {
                DownloadError::Status { status, .. } if status.is_client_error() => {
                    ModelErrorKind::NotFound
                }
                _ => ModelErrorKind::Unavailable,
            };
            ModelError::new(kind, format!("cannot download {}: {error}", self.name))
        })
    }

    async fn fill(
        &self,
        file: &str,
        folder: &Path,
        step: &ProgressStep<'_>,
    ) -> Result<(), DownloadError> {
        // Anything in the draft was left by a download that was interrupted, and is overwritten.
        let draft = folder.with_added_extension("draft");
        fs::create_dir_all(folder.parent().unwrap_or(folder)).await?;
        let _lock = lock(&folder.with_added_extension("lock")).await?;
        if folder.is_dir() {
            return Ok(());
        }
        // On a redirect to another host, as to the hub's storage, the client drops the token.
        let client = Client::builder()
            .user_agent(concat!("folkmoot/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(IDLE_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT)
            .build()?;
        for name in [TOKENIZER_FILE, POOLING_FILE, file] {
            let response = self.get(&client, name).await?;
            match response.status() {
                StatusCode::OK => save(response, &draft.join(name), step).await?,
                StatusCode::NOT_FOUND if name == POOLING_FILE => {}
                status => return Err(DownloadError::Status { file: name.into(), status }),
            }
        }
        Ok(fs::rename(draft, folder).await?)
    }

    async fn get(&self, client: &Client, file: &str) -> reqwest::Result<Response> {
        let mut url = self.endpoint.clone();
        let root = self.endpoint.path().trim_end_matches('/');
        url.set_path(&format!("{root}/{}/resolve/main/{file}", self.name));
        let mut request = client.get(url);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        request.send().await
    }
}

/// Whether a name is safe as one segment of a URL and of a path.
pub(super) fn is_plain_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(is_allowed)
}

fn hint(status: StatusCode) -> &'static str {
    match status {
        // The hub gives the same answer for a private model as for one that does not exist.
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; check the name, or set HF_TOKEN",
        StatusCode::NOT_FOUND => "; check the name, and that the model has this file",
        _ => "",
    }
}

/// Waits until no other process holds this file. It polls, so that the wait can be cancelled.
async fn lock(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL_INTERVAL).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

async fn save(
    mut response: Response,
    path: &Path,
    step: &ProgressStep<'_>,
) -> Result<(), DownloadError> {
    fs::create_dir_all(path.parent().unwrap_or(path)).await?;
    let mut file = fs::File::create(path).await?;
    let total = response.content_length();
    let mut done = 0;
    while let Some(chunk) = response.chunk().await? {
        done += chunk.len() as u64;
        if done > SIZE_LIMIT {
            return Err(DownloadError::TooLarge);
        }
        file.write_all(&chunk).await?;
        step.set_bytes(done, total.unwrap_or(done));
    }
    // Only a flush reports the failure of the last write.
    file.flush().await?;
    Ok(file.sync_all().await?)
}
