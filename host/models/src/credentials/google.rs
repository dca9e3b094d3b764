//! Google's Application Default Credentials.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use folkmoot_core::types::text::root_cause;
use google_cloud_auth::{
    credentials::{
        CacheableResource, Credentials as GoogleCredentials, external_account,
        external_account_authorized_user, impersonated, mds, service_account, user_account,
    },
    errors::CredentialsError,
};
use reqwest::{Request, header::AUTHORIZATION};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{
    Authorization, CredentialChain, Credentials,
    shared::{insert_header, with_causes},
};
use crate::{error::SettingError, variables::Variables};

const NONE_FOUND: &str = "no Google credentials were found; run `gcloud auth application-default \
    login`, or set GOOGLE_APPLICATION_CREDENTIALS";

pub(crate) fn google_credentials(variables: &Variables) -> Result<Credentials, SettingError> {
    let chain = GoogleChain { variables: variables.clone(), loaded: Mutex::new(None) };
    Ok(Credentials::new(chain, Vec::new()))
}

struct GoogleChain {
    variables: Variables,
    /// Loaded credentials refresh their own token before it expires.
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    credentials: GoogleCredentials,
    /// The file that they came from, or `None` for the metadata server.
    path: Option<PathBuf>,
}

impl Loaded {
    fn describe(&self, error: &CredentialsError) -> String {
        match &self.path {
            Some(path) => unusable(path, &with_causes(error)),
            None => format!("{NONE_FOUND}. The metadata server: {}", root_cause(error)),
        }
    }
}

fn unusable(path: &Path, cause: &str) -> String {
    format!("the Google credentials in {} cannot be used: {cause}", path.display())
}

impl GoogleChain {
    /// Finds the credentials. Google's crate can do that too, but it sees only the process's
    /// environment.
    fn load(&self) -> Result<Loaded, String> {
        let Some(CredentialsFile { path, json }) = CredentialsFile::find(&self.variables)? else {
            let credentials =
                mds::Builder::default().build().map_err(|error| with_causes(&error))?;
            return Ok(Loaded { credentials, path: None });
        };
        let credentials = match json["type"].as_str().unwrap_or_default() {
            "authorized_user" => user_account::Builder::new(json).build(),
            "service_account" => service_account::Builder::new(json).build(),
            "impersonated_service_account" => impersonated::Builder::new(json).build(),
            "external_account" => external_account::Builder::new(json).build(),
            "external_account_authorized_user" => {
                external_account_authorized_user::Builder::new(json).build()
            }
            _ => return Err(unusable(&path, "their `type` is missing or unknown")),
        };
        let credentials = credentials.map_err(|error| unusable(&path, &with_causes(&error)))?;
        Ok(Loaded { credentials, path: Some(path) })
    }
}

#[async_trait]
impl CredentialChain for GoogleChain {
    async fn authorize(&self, _: &Request) -> Result<Authorization, String> {
        let mut slot = self.loaded.lock().await;
        // Credentials that have failed keep failing, so they are put back only after they have
        // worked.
        let loaded = match slot.take() {
            Some(loaded) => loaded,
            None => self.load()?,
        };
        let headers = match loaded.credentials.headers(Default::default()).await {
            Ok(CacheableResource::New { data, .. }) => data,
            Ok(CacheableResource::NotModified) => return Err("Google gave no token".into()),
            Err(error) => return Err(loaded.describe(&error)),
        };
        *slot = Some(loaded);

        let bearer = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let token = bearer.and_then(|bearer| bearer.split_whitespace().last());
        let secrets = Vec::from_iter(token.map(String::from));
        let mut authorization = Authorization { headers, secrets };
        if let Some(project) = self.variables.get("GOOGLE_CLOUD_QUOTA_PROJECT") {
            insert_header(&mut authorization.headers, "x-goog-user-project", &project)?;
        }
        Ok(authorization)
    }
}

/// Returns the project that the file of credentials names. This reads only that file.
pub(crate) fn google_project(variables: &Variables) -> Result<String, SettingError> {
    let message = "is needed, or else GOOGLE_CLOUD_PROJECT";
    let file = CredentialsFile::find(variables)
        .map_err(|cause| SettingError::new("project", format!("{message}, since {cause}")))?;
    let json = file.map(|file| file.json).unwrap_or_default();
    let project = json["project_id"].as_str().or(json["quota_project_id"].as_str());
    project.map(Into::into).ok_or_else(|| SettingError::new("project", message))
}

struct CredentialsFile {
    path: PathBuf,
    json: Value,
}

impl CredentialsFile {
    /// Reads the file that the variable names, or else the one that `gcloud` writes, if that
    /// exists.
    fn find(variables: &Variables) -> Result<Option<Self>, String> {
        let named = variables.get("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from);
        let Some(path) = named.or_else(|| gcloud_file().filter(|path| path.exists())) else {
            return Ok(None);
        };
        let unreadable = |cause: &dyn std::fmt::Display| {
            // Users sometimes put the key itself in the variable, and it must not be printed.
            if path.to_string_lossy().starts_with('{') {
                return "GOOGLE_APPLICATION_CREDENTIALS must name a file, and not hold one".into();
            }
            format!("the Google credentials in {} cannot be read: {cause}", path.display())
        };
        let text = fs::read_to_string(&path).map_err(|error| unreadable(&error))?;
        let json = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| unreadable(&error))?;
        Ok(Some(Self { path, json }))
    }
}

fn gcloud_file() -> Option<PathBuf> {
    let folder = match env::var_os("CLOUDSDK_CONFIG") {
        Some(folder) => PathBuf::from(folder),
        None if cfg!(windows) => PathBuf::from(env::var_os("APPDATA")?).join("gcloud"),
        None => env::home_dir()?.join(".config/gcloud"),
    };
    Some(folder.join("application_default_credentials.json"))
}
