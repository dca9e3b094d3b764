//! An embedding model that runs in this process.

#[cfg_attr(not(feature = "local-embeddings"), path = "local/disabled.rs")]
mod encoder;
mod hub;

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use folkmoot_core::types::{ModelError, ModelErrorKind, Preparation};
use parking_lot::Mutex;
use tokio::{sync::OnceCell, task::spawn_blocking};

use crate::{error::SettingError, variables::Variables};
use encoder::Encoder;
use hub::Repository;

const DEFAULT_FILE: &str = "onnx/model.onnx";
const TOKENIZER_FILE: &str = "tokenizer.json";
/// Sentence Transformers says here how the tokens' vectors become one. A model may lack this file.
const POOLING_FILE: &str = "1_Pooling/config.json";

type ProgressListener = dyn Fn(Option<&Preparation>) + Send + Sync;

/// The files of a BERT model in ONNX format, for [`Embeddings::local`](super::Embeddings::local).
#[must_use]
pub struct LocalModel {
    source: Source,
    file: String,
    variables: Variables,
    on_progress: Box<ProgressListener>,
}

#[derive(Debug)]
enum Source {
    Folder(PathBuf),
    Hub { name: String, cache: PathBuf },
}

impl LocalModel {
    /// The environment variables that a download reads.
    pub const VARIABLES: [&str; 2] = [hub::ENDPOINT_VARIABLE, hub::TOKEN_VARIABLE];

    /// Describes a model in a folder that has `tokenizer.json` and `onnx/model.onnx`.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self::new(Source::Folder(folder.into()))
    }

    /// Describes a model on the Hugging Face hub, such as `Xenova/all-MiniLM-L6-v2`. It is
    /// downloaded when it is first used, into a folder of its own inside `cache`.
    pub fn on_hub(name: impl Into<String>, cache: impl Into<PathBuf>) -> Self {
        Self::new(Source::Hub { name: name.into(), cache: cache.into() })
    }

    /// Chooses another ONNX file, such as `onnx/model_quantized.onnx`.
    pub fn file(self, file: impl Into<String>) -> Self {
        Self { file: file.into(), ..self }
    }

    /// Overrides one of the [variables](Self::VARIABLES).
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.set(name.into(), value.into());
        self
    }

    /// Calls `listener` as a download advances, and with `None` when it ends.
    pub fn on_progress(
        self,
        listener: impl Fn(Option<&Preparation>) + Send + Sync + 'static,
    ) -> Self {
        Self { on_progress: Box::new(listener), ..self }
    }

    fn new(source: Source) -> Self {
        Self {
            source,
            file: DEFAULT_FILE.into(),
            variables: Variables::default(),
            on_progress: Box::new(|_| {}),
        }
    }
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("LocalModel")
            .field("source", &self.source)
            .field("file", &self.file)
            .finish_non_exhaustive()
    }
}

/// A model whose settings have been checked. It is loaded when it is first used.
pub(super) struct Local {
    /// This differs between any two models whose vectors cannot be compared.
    pub(super) name: String,
    folder: PathBuf,
    file: String,
    /// Where the folder is downloaded from, unless it is the user's own.
    repository: Option<Repository>,
    on_progress: Box<ProgressListener>,
    encoder: Arc<OnceCell<Arc<Encoder>>>,
}

impl Local {
    pub(super) fn new(model: LocalModel) -> Result<Self, SettingError> {
        let LocalModel { source, file, variables, on_progress } = model;
        if !cfg!(feature = "local-embeddings") {
            let setting = if matches!(source, Source::Folder(_)) { "folder" } else { "hub" };
            let message = "needs a build of Folkmoot with the feature `local-embeddings`";
            return Err(SettingError::new(setting, message));
        }
        if !file.ends_with(".onnx") || !file.split('/').all(hub::is_plain_name) {
            let message = format!("must be a path inside the model, such as {DEFAULT_FILE}");
            return Err(SettingError::new("file", message));
        }
        let (name, folder, repository) = match source {
            Source::Folder(folder) => (name_by_contents(&folder, &file)?, folder, None),
            Source::Hub { name, cache } => {
                let repository = Repository::new(&name, &variables)?;
                let folder = cache.join(&name).join(file.replace('/', "--"));
                (format!("{name}/{file}"), folder, Some(repository))
            }
        };
        let encoder = shared_encoder(&name);
        Ok(Self { name, folder, file, repository, on_progress, encoder })
    }

    pub(super) async fn prepare(&self) -> Result<(), ModelError> {
        self.encoder().await?;
        Ok(())
    }

    /// Each text runs alone, so that none is padded and a cancelled call stops soon.
    pub(super) async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut vectors = Vec::new();
        for &text in texts {
            let encoder = Arc::clone(self.encoder().await?);
            let text = text.to_owned();
            let vector = run_blocking(move || encoder.encode(&text)).await.map_err(|cause| {
                ModelError::new(
                    ModelErrorKind::Broken,
                    format!("cannot run {}: {cause}", self.file),
                )
            })?;
            vectors.push(vector);
        }
        Ok(vectors)
    }

    async fn encoder(&self) -> Result<&Arc<Encoder>, ModelError> {
        self.encoder.get_or_try_init(|| self.load()).await
    }

    async fn load(&self) -> Result<Arc<Encoder>, ModelError> {
        if let Some(repository) = &self.repository {
            repository.download(&self.file, &self.folder, &*self.on_progress).await?;
        }
        let folder = self.folder.clone();
        let file = self.file.clone();
        let loaded = run_blocking(move || Encoder::load(&folder, &file)).await;
        loaded.map(Arc::new).map_err(|cause| {
            let detail = format!("cannot load the model in {}: {cause}", self.folder.display());
            ModelError::new(ModelErrorKind::NotFound, detail)
        })
    }
}

/// Names a user's model by its files, since another model may be saved in the same folder.
fn name_by_contents(folder: &Path, file: &str) -> Result<String, SettingError> {
    let mut hasher = blake3::Hasher::new();
    for name in [file, TOKENIZER_FILE, POOLING_FILE] {
        let path = folder.join(name);
        if name == POOLING_FILE && !path.exists() {
            continue;
        }
        File::open(&path).and_then(|file| hasher.update_reader(file)).map_err(|error| {
            SettingError::new("folder", format!("must hold {}: {error}", path.display()))
        })?;
    }
    Ok(format!("local-{:.16}", hasher.finalize().to_hex().as_str()))
}

/// A model takes tens of megabytes, so all the teams in a process share one copy of it.
fn shared_encoder(name: &str) -> Arc<OnceCell<Arc<Encoder>>> {
    static ALL: Mutex<BTreeMap<String, Weak<OnceCell<Arc<Encoder>>>>> = Mutex::new(BTreeMap::new());
    let mut all = ALL.lock();
    let known = all.entry(name.into()).or_default();
    let encoder = known.upgrade().unwrap_or_default();
    *known = Arc::downgrade(&encoder);
    encoder
}

/// A malformed model may make the runtime panic, which this turns into an error.
async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    spawn_blocking(work).await.map_err(|error| error.to_string())?
}
