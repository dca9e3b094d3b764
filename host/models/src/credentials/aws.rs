//! AWS's default chain of credentials, and Signature Version 4.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::{
    BehaviorVersion, Region, meta::region::ProvideRegion, profile::ProfileFileRegionProvider,
};
use aws_credential_types::{
    Credentials,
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
    Authorization, Chain,
    cache::{Cache, Expiring},
    client::client_for,
    explain, header_value,
};
use crate::cloud::Variables;

/// Keys that state no end are read again within this time, since tools rewrite the files.
const UNDATED_LIFE: Duration = Duration::from_secs(360);

pub(super) struct Aws {
    variables: Variables,
    region: String,
    cache: Cache<Credentials>,
}

impl Aws {
    pub(super) fn new(variables: Variables, region: String) -> Self {
        Self { variables, region, cache: Cache::new() }
    }

    async fn fetch(&self) -> Result<Expiring<Credentials>, String> {
        let value = match self.keys() {
            Some(keys) => keys,
            None => self.ask_chain().await.map_err(|error| self.describe(&error))?,
        };
        let expiry = value.expiry().unwrap_or_else(|| SystemTime::now() + UNDATED_LIFE);
        Ok(Expiring { value, expiry })
    }

    fn describe(&self, error: &CredentialsError) -> String {
        if !matches!(error, CredentialsError::CredentialsNotLoaded(_)) {
            return format!("the AWS credentials cannot be loaded: {}", explain(error));
        }
        match self.variables.get("AWS_PROFILE") {
            Some(profile) => format!("no AWS credentials were found for the profile `{profile}`"),
            None => "no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
                     AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK"
                .into(),
        }
    }

    /// The chain starts with these too, but it sees only the process's environment.
    fn keys(&self) -> Option<Credentials> {
        let id = self.variables.get("AWS_ACCESS_KEY_ID")?;
        let secret = self.variables.get("AWS_SECRET_ACCESS_KEY")?;
        let token = self.variables.get("AWS_SESSION_TOKEN");
        Some(Credentials::new(id, secret, token, None, "variables"))
    }

    async fn ask_chain(&self) -> Result<Credentials, CredentialsError> {
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .region(Region::new(self.region.clone()))
            .http_client(http_client_fn(|_, _| SharedHttpConnector::new(Connector)));
        if let Some(profile) = self.variables.get("AWS_PROFILE") {
            loader = loader.profile_name(profile);
        }
        let chain = Box::pin(loader.load()).await.credentials_provider();
        chain.ok_or_else(CredentialsError::not_loaded_no_source)?.provide_credentials().await
    }

    fn sign(&self, request: &Request, keys: Credentials) -> Result<Authorization, BoxError> {
        let mut authorization = Authorization::default();
        authorization.secrets.push(keys.secret_access_key().into());
        if let Some(token) = keys.session_token() {
            // The signer would panic over a bad one.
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
            authorization.add(name, value)?;
        }
        Ok(authorization)
    }
}

#[async_trait]
impl Chain for Aws {
    async fn authorize(&self, request: &Request) -> Result<Authorization, String> {
        let keys = self.cache.get(self.fetch()).await?;
        self.sign(request, keys).map_err(|error| format!("it cannot be signed: {error}"))
    }
}

pub(super) fn profile_region(variables: &Variables) -> Option<String> {
    let mut provider = ProfileFileRegionProvider::builder();
    if let Some(profile) = variables.get("AWS_PROFILE") {
        provider = provider.profile_name(profile);
    }
    // It is `async` in name only: it reads its files without waiting.
    let region = ProvideRegion::region(&provider.build()).now_or_never()??;
    Some(region.to_string())
}

/// Lets the chain use our HTTP client, so that the program has one HTTP and TLS stack.
#[derive(Debug)]
struct Connector;

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(async { exchange(request).await.map_err(ConnectorError::io) })
    }
}

async fn exchange(request: HttpRequest) -> Result<HttpResponse, BoxError> {
    let url = Url::parse(request.uri())?;
    let mut outgoing = client_for(&url)?.request(request.method().parse()?, url);
    for (name, value) in request.headers().iter_bytes() {
        outgoing = outgoing.header(name, value);
    }
    let body = request.body().bytes().unwrap_or_default().to_vec();
    let answer = outgoing.body(body).send().await?;
    let status = answer.status().into();
    let headers = answer.headers().clone().try_into()?;
    let mut response = HttpResponse::new(status, answer.bytes().await?.into());
    *response.headers_mut() = headers;
    Ok(response)
}
