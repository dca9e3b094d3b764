//! A client of `folkmoot serve`.

use std::{error::Error, fmt::Display, iter, time::Duration};

use futures_util::Stream;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url, header::CONTENT_TYPE};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};

use crate::{
    failure::{Failure, FailureKind},
    message::ServerAddress,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server sends something every 15 seconds, even while a run has no events.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// The largest response, other than a stream of events.
pub(crate) const BODY_LIMIT: usize = 128 << 20;

pub(crate) struct Server {
    client: Client,
    url: Url,
    token: Option<String>,
}

#[derive(Deserialize)]
struct TeamList {
    teams: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Server {
    pub(crate) fn new(ServerAddress { url, token }: ServerAddress) -> Result<Self, Failure> {
        let url = match Url::parse(&url) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => url,
            _ => return Err(Failure::usage("a server's URL must start with http:// or https://")),
        };
        let mut client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT);
        if url.scheme() == "http" {
            // Loading the system's certificates takes longer than most calls on a local network.
            client = client.tls_certs_only([]);
        }
        Ok(Self { client: client.build().map_err(Failure::host)?, url, token })
    }

    pub(crate) async fn check_team(&self, name: &str) -> Result<(), Failure> {
        let TeamList { teams } = self.get(&["teams"], &[]).await?;
        if teams.iter().any(|team| team.name == name) {
            return Ok(());
        }
        let names = folkmoot_core::types::text::quoted(teams.iter().map(|team| &team.name));
        let message = format!("the server has no team `{name}`\nhint: it has {names}");
        Err(Failure::new(FailureKind::Team, message))
    }

    /// `path` has the segments after `/v1`. Each is escaped.
    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, String)],
    ) -> Result<T, Failure> {
        serde_json::from_slice(&self.download(path, query).await?).map_err(Self::unreadable)
    }

    pub(crate) async fn download(
        &self,
        path: &[&str],
        query: &[(&str, String)],
    ) -> Result<Vec<u8>, Failure> {
        read_body(self.send(self.request(Method::GET, path, query)).await?).await
    }

    pub(crate) async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &Value,
    ) -> Result<T, Failure> {
        let request =
            self.request(Method::POST, path, &[]).header(CONTENT_TYPE, "application/json");
        let response = self.send(request.body(body.to_string())).await?;
        serde_json::from_slice(&read_body(response).await?).map_err(Self::unreadable)
    }

    pub(crate) async fn delete(&self, path: &[&str]) -> Result<(), Failure> {
        self.send(self.request(Method::DELETE, path, &[])).await.map(drop)
    }

    /// Streams a run's events, from its start or after the event with the id `last`.
    pub(crate) async fn events(
        &self,
        run: &str,
        last: Option<&str>,
    ) -> Result<impl Stream<Item = Result<Sse, sse_stream::Error>> + Unpin + use<>, Failure> {
        let mut request = self.request(Method::GET, &["runs", run, "events"], &[]);
        if let Some(last) = last {
            request = request.header("last-event-id", last);
        }
        Ok(Box::pin(SseByteStream::new(self.send(request).await?.bytes_stream())))
    }

    pub(crate) fn unreadable(cause: impl Display) -> Failure {
        Failure::host(format!("the server's response cannot be read: {cause}"))
    }

    /// Returns the message in the body of one of the server's errors.
    pub(crate) fn message_in(body: &[u8]) -> String {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        body["error"]["message"].as_str().unwrap_or("it gave no reason").into()
    }

    fn request(&self, method: Method, path: &[&str], query: &[(&str, String)]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let request = self.client.request(method, url);
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| {
            let causes = iter::successors(Some(&error as &dyn Error), |error| (*error).source());
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            let origin = self.url.origin().ascii_serialization();
            Failure::host(format!("cannot reach the server at {origin}: {cause}"))
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let kind = match status {
            StatusCode::NOT_FOUND => FailureKind::NotFound,
            StatusCode::TOO_MANY_REQUESTS => FailureKind::Host,
            _ if status.is_client_error() => FailureKind::Usage,
            _ => FailureKind::Host,
        };
        let message = Self::message_in(&read_body(response).await?);
        Err(Failure::new(kind, format!("the server answered {status}: {message}")))
    }
}

async fn read_body(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|it| Server::unreadable(it.without_url()))?
    {
        body.extend_from_slice(&chunk);
        if body.len() > BODY_LIMIT {
            return Err(Server::unreadable("it is larger than the limit of 128 MiB"));
        }
    }
    Ok(body)
}
