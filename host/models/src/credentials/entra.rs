//! Tokens from Microsoft Entra ID.
//!
//! Azure's crate has each source and no chain, so this follows `DefaultAzureCredential` of its other SDKs.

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
use reqwest::Request;

use super::{
    Authorization, Chain,
    cache::{Cache, Expiring},
    client::client_for,
    explain,
};
use crate::cloud::Variables;

/// How long a managed identity gets while other sources wait. Another cloud's metadata service
/// answers 404, which Azure's crate would retry for over a minute.
const PROBE_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Environment,
    Workload,
    Managed,
    Cli,
    DeveloperCli,
}

/// In their order, each with the name and the group by which `AZURE_TOKEN_CREDENTIALS` chooses it.
const SOURCES: [(Source, &str, &str); 5] = [
    (Source::Environment, "EnvironmentCredential", "prod"),
    (Source::Workload, "WorkloadIdentityCredential", "prod"),
    (Source::Managed, "ManagedIdentityCredential", "prod"),
    (Source::Cli, "AzureCliCredential", "dev"),
    (Source::DeveloperCli, "AzureDeveloperCliCredential", "dev"),
];

pub(super) struct Entra {
    variables: Variables,
    scope: &'static str,
    cache: Cache<Secret>,
}

impl Entra {
    pub(super) fn new(variables: Variables, scope: &'static str) -> Self {
        Self { variables, scope, cache: Cache::new() }
    }

    async fn fetch(&self) -> Result<Expiring<Secret>, String> {
        let sources = self.sources()?;
        let mut failures = String::new();
        for &source in &sources {
            if !self.is_set_up(source) {
                continue;
            }
            let token = if source == Source::Managed && sources.last() != Some(&source) {
                let late = |_| Err(refusal("no managed identity answered"));
                tokio::time::timeout(PROBE_LIMIT, self.token(source)).await.unwrap_or_else(late)
            } else {
                self.token(source).await
            };
            match token {
                Ok(AccessToken { token, expires_on }) => {
                    return Ok(Expiring { value: token, expiry: expires_on.into() });
                }
                // To go on would be to act as somebody else than the variables name.
                Err(error) if matches!(source, Source::Environment | Source::Workload) => {
                    return Err(format!("Entra ID gave no token: {}", summary(&error)));
                }
                Err(error) => failures += &format!(". {}", summary(&error)),
            }
        }
        Err(format!(
            "no Azure credentials were found; set AZURE_OPENAI_API_KEY, or run `az login`, or set \
             AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET{failures}"
        ))
    }

    fn sources(&self) -> Result<Vec<Source>, String> {
        let Some(choice) = self.variables.get("AZURE_TOKEN_CREDENTIALS") else {
            return Ok(SOURCES.map(|(source, ..)| source).into());
        };
        let chosen = SOURCES.iter().filter(|(_, name, group)| {
            choice.eq_ignore_ascii_case(name) || choice.eq_ignore_ascii_case(group)
        });
        let chosen: Vec<_> = chosen.map(|(source, ..)| *source).collect();
        if chosen.is_empty() {
            let names = SOURCES.map(|(_, name, _)| name).join(", ");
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
        let need =
            |name| self.variables.get(name).ok_or_else(|| refusal(format!("{name} is not set")));
        let tenant_id = self.variables.get("AZURE_TENANT_ID");
        let client_options = ClientOptions {
            transport: Some(Transport::new(Arc::new(Connector))),
            ..ClientOptions::default()
        };
        Ok(match source {
            Source::Environment => {
                let secret = self.variables.get("AZURE_CLIENT_SECRET").ok_or_else(|| {
                    refusal("a client certificate is not supported; set AZURE_CLIENT_SECRET")
                })?;
                ClientSecretCredential::new(
                    &need("AZURE_TENANT_ID")?,
                    need("AZURE_CLIENT_ID")?,
                    secret.into(),
                    Some(ClientSecretCredentialOptions { client_options }),
                )?
            }
            Source::Workload => {
                WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                    credential_options: ClientAssertionCredentialOptions { client_options },
                    tenant_id: Some(need("AZURE_TENANT_ID")?),
                    client_id: Some(need("AZURE_CLIENT_ID")?),
                    token_file_path: Some(need("AZURE_FEDERATED_TOKEN_FILE")?.into()),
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
impl Chain for Entra {
    async fn authorize(&self, _: &Request) -> Result<Authorization, String> {
        Authorization::bearer(self.cache.get(self.fetch()).await?.secret())
    }
}

fn refusal(message: impl Into<String>) -> Error {
    Error::with_message(ErrorKind::Credential, message.into())
}

/// Without the link that ends each of the crate's errors, so that several fit in one message.
fn summary(error: &Error) -> String {
    let text = error.to_string();
    let cause = text.split("To troubleshoot").next().unwrap_or_default();
    cause.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Debug)]
struct Connector;

#[async_trait]
impl HttpClient for Connector {
    async fn execute_request(&self, request: &http::Request) -> Result<AsyncRawResponse, Error> {
        let client = client_for(request.url()).map_err(|error| refusal(explain(&error)))?;
        client.execute_request(request).await.map_err(|error| match error.kind() {
            // This kind is not retried. Most machines have no metadata service to wait for.
            ErrorKind::Connection => refusal(format!(
                "{} cannot be reached: {}",
                request.url().authority(),
                folkmoot_core::types::text::root_cause(&error)
            )),
            _ => error,
        })
    }
}
