//! Tokens from Microsoft Entra ID.
//!
//! Azure's crate has each source of credentials but no chain of them. This module follows the order
//! of `DefaultAzureCredential` in Azure's other SDKs.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use azure_core::{
    credentials::{AccessToken, Secret, TokenCredential},
    error::{Error, ErrorKind},
    http::{self, AsyncRawResponse, ClientOptions, HttpClient, Transport},
};
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, AzureDeveloperCliCredential,
    AzureDeveloperCliCredentialOptions, ClientAssertionCredentialOptions, ClientSecretCredential,
    ClientSecretCredentialOptions, ManagedIdentityCredential, ManagedIdentityCredentialOptions,
    UserAssignedId, WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};
use folkmoot_core::types::text::root_cause;
use reqwest::Request;

use super::{
    Authorization, CredentialChain, Credentials,
    cache::{Cache, Expiring},
    http_client::client_for,
    shared::{insert_header, with_causes},
};
use crate::{error::SettingError, variables::Variables};

/// The time limit for a managed identity, if other sources come after it. Another cloud's metadata
/// service answers 404, which Azure's crate would retry for over a minute.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn entra_credentials(
    variables: &Variables,
    scope: &'static str,
) -> Result<Credentials, SettingError> {
    let secrets = Vec::from_iter(variables.get("AZURE_CLIENT_SECRET"));
    let chain = EntraChain { variables: variables.clone(), scope, cache: Cache::new() };
    Ok(Credentials::new(chain, secrets))
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Environment,
    Workload,
    Managed,
    Cli,
    DeveloperCli,
}

impl Source {
    /// Every source, in the order in which they are tried.
    const ALL: [Self; 5] =
        [Self::Environment, Self::Workload, Self::Managed, Self::Cli, Self::DeveloperCli];

    /// Returns the value of `AZURE_TOKEN_CREDENTIALS` that selects only this source.
    fn name(self) -> &'static str {
        match self {
            Self::Environment => "EnvironmentCredential",
            Self::Workload => "WorkloadIdentityCredential",
            Self::Managed => "ManagedIdentityCredential",
            Self::Cli => "AzureCliCredential",
            Self::DeveloperCli => "AzureDeveloperCliCredential",
        }
    }

    /// Returns the value of `AZURE_TOKEN_CREDENTIALS` that selects this source's group.
    fn group(self) -> &'static str {
        match self {
            Self::Environment | Self::Workload | Self::Managed => "prod",
            Self::Cli | Self::DeveloperCli => "dev",
        }
    }
}

struct EntraChain {
    variables: Variables,
    scope: &'static str,
    cache: Cache<Secret>,
}

impl EntraChain {
    async fn fetch(&self) -> Result<Expiring<Secret>, String> {
        let sources = self.sources()?;
        let mut errors = String::new();
        for &source in &sources {
            if !self.is_set_up(source) {
                continue;
            }
            let token = if source == Source::Managed && sources.last() != Some(&source) {
                let timed_out = |_| Err(credential_error("no managed identity answered"));
                tokio::time::timeout(PROBE_TIMEOUT, self.token(source))
                    .await
                    .unwrap_or_else(timed_out)
            } else {
                self.token(source).await
            };
            match token {
                Ok(AccessToken { token, expires_on }) => {
                    return Ok(Expiring { value: token, expiry: expires_on.into() });
                }
                // A later source would sign in as someone other than the variables name.
                Err(error) if matches!(source, Source::Environment | Source::Workload) => {
                    return Err(format!("Entra ID gave no token: {}", summary(&error)));
                }
                Err(error) => errors += &format!(". {}", summary(&error)),
            }
        }
        Err(format!(
            "no Azure credentials were found; set AZURE_OPENAI_API_KEY, or run `az login`, or set \
             AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET{errors}"
        ))
    }

    fn sources(&self) -> Result<Vec<Source>, String> {
        let Some(choice) = self.variables.get("AZURE_TOKEN_CREDENTIALS") else {
            return Ok(Source::ALL.into());
        };
        let mut chosen = Vec::from(Source::ALL);
        chosen.retain(|source| {
            choice.eq_ignore_ascii_case(source.name())
                || choice.eq_ignore_ascii_case(source.group())
        });
        if chosen.is_empty() {
            let names = Source::ALL.map(Source::name).join(", ");
            return Err(format!("AZURE_TOKEN_CREDENTIALS must be one of prod, dev, {names}"));
        }
        Ok(chosen)
    }

    fn is_set_up(&self, source: Source) -> bool {
        let has = |name| self.variables.get(name).is_some();
        match source {
            Source::Environment => {
                has("AZURE_CLIENT_SECRET") || has("AZURE_CLIENT_CERTIFICATE_PATH")
            }
            Source::Workload => has("AZURE_FEDERATED_TOKEN_FILE"),
            Source::Managed | Source::Cli | Source::DeveloperCli => true,
        }
    }

    async fn token(&self, source: Source) -> Result<AccessToken, Error> {
        let credential = self.credential(source)?;
        credential.get_token(&[self.scope], None).await
    }

    fn credential(&self, source: Source) -> Result<Arc<dyn TokenCredential>, Error> {
        let require = |name| {
            self.variables.get(name).ok_or_else(|| credential_error(format!("{name} is not set")))
        };
        let tenant_id = self.variables.get("AZURE_TENANT_ID");
        let client_options = ClientOptions {
            transport: Some(Transport::new(Arc::new(Connector))),
            ..ClientOptions::default()
        };
        Ok(match source {
            Source::Environment => {
                let secret = self.variables.get("AZURE_CLIENT_SECRET").ok_or_else(|| {
                    credential_error(
                        "a client certificate is not supported; set AZURE_CLIENT_SECRET",
                    )
                })?;
                ClientSecretCredential::new(
                    &require("AZURE_TENANT_ID")?,
                    require("AZURE_CLIENT_ID")?,
                    secret.into(),
                    Some(ClientSecretCredentialOptions { client_options }),
                )?
            }
            Source::Workload => {
                WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                    credential_options: ClientAssertionCredentialOptions { client_options },
                    tenant_id: Some(require("AZURE_TENANT_ID")?),
                    client_id: Some(require("AZURE_CLIENT_ID")?),
                    token_file_path: Some(require("AZURE_FEDERATED_TOKEN_FILE")?.into()),
                }))?
            }
            Source::Managed => {
                let client_id = self.variables.get("AZURE_CLIENT_ID");
                ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                    user_assigned_id: client_id.map(UserAssignedId::ClientId),
                    client_options,
                }))?
            }
            Source::Cli => AzureCliCredential::new(Some(AzureCliCredentialOptions {
                tenant_id,
                ..Default::default()
            }))?,
            Source::DeveloperCli => {
                AzureDeveloperCliCredential::new(Some(AzureDeveloperCliCredentialOptions {
                    tenant_id,
                    ..Default::default()
                }))?
            }
        })
    }
}

#[async_trait]
impl CredentialChain for EntraChain {
    async fn authorize(&self, _: &Request) -> Result<Authorization, String> {
        let token = self.cache.get(self.fetch()).await?;
        let token = token.secret();
        let mut authorization = Authorization { secrets: vec![token.into()], ..Default::default() };
        insert_header(&mut authorization.headers, "authorization", &format!("Bearer {token}"))?;
        Ok(authorization)
    }
}

fn credential_error(message: impl Into<String>) -> Error {
    Error::with_message(ErrorKind::Credential, message.into())
}

/// Returns an error without the link that Azure's crate appends, so that several errors fit in one
/// message.
fn summary(error: &Error) -> String {
    let text = error.to_string();
    let cause = text.split("To troubleshoot").next().unwrap_or_default();
    cause.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Lets Azure's crate use our HTTP client.
#[derive(Debug)]
struct Connector;

#[async_trait]
impl HttpClient for Connector {
    async fn execute_request(&self, request: &http::Request) -> Result<AsyncRawResponse, Error> {
        let client =
            client_for(request.url()).map_err(|error| credential_error(with_causes(&error)))?;
        client.execute_request(request).await.map_err(|error| match error.kind() {
            // Azure's crate does not retry a credential error. That is wanted here, since most
            // machines have no metadata service to wait for.
            ErrorKind::Connection => credential_error(format!(
                "{} cannot be reached: {}",
                request.url().authority(),
                root_cause(&error)
            )),
            _ => error,
        })
    }
}
