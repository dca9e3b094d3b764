//! AWS's default chain of credentials, and Signature Version 4.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::{
    BehaviorVersion, Region, meta::region::ProvideRegion, profile::ProfileFileRegionProvider,
};
use aws_credential_types::{
    Credentials as AwsKeys,
    provider::{ProvideCredentials as _, error::CredentialsError},
};
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
        identity::Identity,
        orchestrator::{HttpRequest, HttpResponse},
        result::ConnectorError,
    },
};
use futures_util::FutureExt as _;
use reqwest::{Body, Request, Url};

use super::{
    Authorization, CredentialChain, Credentials,
    cache::{Cache, Expiring},
    http_client::client_for,
    shared::{header_value, insert_header, with_causes},
};
use crate::{error::SettingError, variables::Variables};

/// The lifetime of keys that have no expiry. They are read again, since tools rewrite the files
/// that hold them.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(360);

pub(crate) fn aws_credentials(
    variables: &Variables,
    region: String,
) -> Result<Credentials, SettingError> {
    let secrets = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    let secrets = secrets.into_iter().filter_map(|name| variables.get(name)).collect();
    let chain = AwsChain { variables: variables.clone(), region, cache: Cache::new() };
    Ok(Credentials::new(chain, secrets))
}

struct AwsChain {
    variables: Variables,
    region: String,
    cache: Cache<AwsKeys>,
}

impl AwsChain {
    async fn fetch(&self) -> Result<Expiring<AwsKeys>, String> {
        let value = match self.keys_in_variables() {
            Some(keys) => keys,
            None => self.keys_from_default_chain().await.map_err(|error| self.describe(&error))?,
        };
        let expiry = value.expiry().unwrap_or_else(|| SystemTime::now() + DEFAULT_LIFETIME);
        Ok(Expiring { value, expiry })
    }

    fn describe(&self, error: &CredentialsError) -> String {
        if !matches!(error, CredentialsError::CredentialsNotLoaded(_)) {
            return format!("the AWS credentials cannot be loaded: {}", with_causes(error));
        }
        match self.variables.get("AWS_PROFILE") {
            Some(profile) => format!("no AWS credentials were found for the profile `{profile}`"),
            None => "no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
                     AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK"
                .into(),
        }
    }

    /// Returns the keys in the variables. AWS's own chain starts with these too, but it sees only
    /// the process's environment.
    fn keys_in_variables(&self) -> Option<AwsKeys> {
        let id = self.variables.get("AWS_ACCESS_KEY_ID")?;
        let secret = self.variables.get("AWS_SECRET_ACCESS_KEY")?;
        let token = self.variables.get("AWS_SESSION_TOKEN");
        Some(AwsKeys::new(id, secret, token, None, "variables"))
    }

    async fn keys_from_default_chain(&self) -> Result<AwsKeys, CredentialsError> {
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .region(Region::new(self.region.clone()))
            .http_client(http_client_fn(|_, _| SharedHttpConnector::new(Connector)));
        if let Some(profile) = self.variables.get("AWS_PROFILE") {
            loader = loader.profile_name(profile);
        }
        let chain = Box::pin(loader.load()).await.credentials_provider();
        chain.ok_or_else(CredentialsError::not_loaded_no_source)?.provide_credentials().await
    }

    fn sign(&self, request: &Request, keys: AwsKeys) -> Result<Authorization, BoxError> {
        let mut authorization = Authorization::default();
        authorization.secrets.push(keys.secret_access_key().into());
        if let Some(token) = keys.session_token() {
            // The signer would panic on an invalid token.
            header_value(token)?;
            authorization.secrets.push(token.into());
        }
        let identity = Identity::from(keys);
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name("bedrock")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let body = request.body().and_then(Body::as_bytes).unwrap_or_default();
        let signable = SignableRequest::new(
            request.method().as_str(),
            request.url().as_str(),
            std::iter::empty(),
            SignableBody::Bytes(body),
        )?;
        let signed = sign(signable, &parameters.into())?;
        for (name, value) in signed.output().headers() {
            insert_header(&mut authorization.headers, name, value)?;
        }
        Ok(authorization)
    }
}

#[async_trait]
impl CredentialChain for AwsChain {
    async fn authorize(&self, request: &Request) -> Result<Authorization, String> {
        let keys = self.cache.get(self.fetch()).await?;
        self.sign(request, keys).map_err(|error| format!("it cannot be signed: {error}"))
    }
}

/// Returns the region in the AWS profile. This reads only files.
pub(crate) fn aws_profile_region(variables: &Variables) -> Option<String> {
    let mut provider = ProfileFileRegionProvider::builder();
    if let Some(profile) = variables.get("AWS_PROFILE") {
        provider = provider.profile_name(profile);
    }
    // The future is always ready, since it reads its files synchronously.
    let region = ProvideRegion::region(&provider.build()).now_or_never()??;
    Some(region.to_string())
}

/// Lets the chain use our HTTP client, so that the program has one HTTP and TLS stack.
#[derive(Debug)]
struct Connector;

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(async { send(request).await.map_err(ConnectorError::io) })
    }
}

async fn send(request: HttpRequest) -> Result<HttpResponse, BoxError> {
    let url = Url::parse(request.uri())?;
    let mut outgoing = client_for(&url)?.request(request.method().parse()?, url);
    for (name, value) in request.headers().iter_bytes() {
        outgoing = outgoing.header(name, value);
    }
    let body = request.body().bytes().unwrap_or_default().to_vec();
    let incoming = outgoing.body(body).send().await?;
    let status = incoming.status().into();
    let headers = incoming.headers().clone().try_into()?;
    let mut response = HttpResponse::new(status, incoming.bytes().await?.into());
    *response.headers_mut() = headers;
    Ok(response)
}
