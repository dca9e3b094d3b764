//! A blocking HTTP client for the hosts that the team file grants.
//!
//! Any other `wasi:http` client works too.
//!
//! ```no_run
//! let page = folkmoot_sdk::http::get("https://example.com/search").query("q", "a & b").send()?.text()?;
//! # Ok::<(), folkmoot_sdk::Error>(())
//! ```

use std::{
    fmt,
    io::{Read as _, Write as _},
};

use serde::{Serialize, de::DeserializeOwned};
use wasip2::http::{
    outgoing_handler,
    types::{
        ErrorCode, Fields, FutureIncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
    },
};

use crate::Result;

const MAX_REDIRECTS: usize = 5;
const MALFORMED: &str = "the method or the URL is malformed";
const NO_BODY: &str = "the response has no body";

/// Starts a GET request. Only GET requests follow redirects.
pub fn get(url: impl Into<String>) -> Request {
    request("GET", url)
}

/// Starts a request with any method.
pub fn request(method: &str, url: impl Into<String>) -> Request {
    Request { method: method.into(), url: url.into(), headers: Vec::new(), body: Vec::new() }
}

/// A request that has not been sent yet.
#[must_use]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

impl Request {
    /// Adds a query parameter, and escapes its name and value.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        let pair = form_urlencoded::Serializer::new(String::new())
            .append_pair(name, &value.to_string())
            .finish();
        let separator = if self.url.contains('?') { '&' } else { '?' };
        self.url.push(separator);
        self.url.push_str(&pair);
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets a JSON body and its content type.
    ///
    /// # Errors
    ///
    /// If the value cannot be written as JSON.
    pub fn json(self, value: impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(&value)?))
    }

    /// Sends the request and reads the whole response, whatever its status is.
    ///
    /// # Errors
    ///
    /// If the host is not granted or cannot be reached. Outside WebAssembly, it always fails.
    pub fn send(mut self) -> Result<Response> {
        if cfg!(not(target_family = "wasm")) {
            return Err("there is no HTTP outside the host".into());
        }
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once()?;
            if self.method != "GET" || !matches!(response.status, 301..=303 | 307 | 308) {
                return Ok(response);
            }
            match response.header("location") {
                Some(path) if path.starts_with('/') && !path.starts_with("//") => {
                    let url = Url::parse(&self.url)?;
                    self.url = format!("{}://{}{path}", url.scheme, url.authority);
                }
                // The headers are dropped, because they were meant for the first host.
                Some(url) if url.contains("://") => self = get(url),
                _ => return Ok(response),
            }
        }
        Err("there are too many redirects".into())
    }

    fn send_once(&self) -> Result<Response> {
        let url = Url::parse(&self.url)?;
        let scheme = if url.scheme == "http" { Scheme::Http } else { Scheme::Https };
        let path = url.path_and_query.strip_prefix('/').unwrap_or(url.path_and_query);

        let request = OutgoingRequest::new(Fields::from_list(&self.headers)?);
        request.set_method(&Method::Other(self.method.clone())).map_err(|()| MALFORMED)?;
        request.set_scheme(Some(&scheme)).map_err(|()| MALFORMED)?;
        request.set_authority(Some(url.authority)).map_err(|()| MALFORMED)?;
        request.set_path_with_query(Some(&format!("/{path}"))).map_err(|()| MALFORMED)?;
        let body = request.body().map_err(|()| MALFORMED)?;
        let pending = outgoing_handler::handle(request, None).map_err(error_text)?;

        // Write errors are ignored. A refused request closes its body, and the response says why.
        if let Ok(mut stream) = body.write() {
            _ = stream.write_all(&self.body);
        }
        _ = OutgoingBody::finish(body, None);
        Response::read(&pending)
    }
}

/// Leaves out the URL, the headers and the body, since any of them may hold a credential.
impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Request").field("method", &self.method).finish_non_exhaustive()
    }
}

/// A response that has been read to its end.
#[non_exhaustive]
pub struct Response {
    /// The status code, such as 200.
    pub status: u16,
    /// The bytes of the body.
    pub body: Vec<u8>,
    headers: Vec<(String, Vec<u8>)>,
}

impl Response {
    /// Returns a header's value. The case of the name does not matter.
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        str::from_utf8(value).ok()
    }

    /// Returns the body as text.
    ///
    /// # Errors
    ///
    /// If the status is not 2xx. The error includes the start of the body.
    pub fn text(&self) -> Result<String> {
        let text = String::from_utf8_lossy(&self.body);
        if (200..300).contains(&self.status) {
            Ok(text.into())
        } else {
            Err(format!("HTTP {}: {text:.500}", self.status).into())
        }
    }

    /// Parses the body as JSON.
    ///
    /// # Errors
    ///
    /// If the status is not 2xx, or the body cannot be parsed as a `T`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.text()?)?)
    }

    fn read(pending: &FutureIncomingResponse) -> Result<Self> {
        pending.subscribe().block();
        let Some(Ok(result)) = pending.get() else {
            return Err("there is no response".into());
        };
        let response = result.map_err(error_text)?;
        let incoming = response.consume().map_err(|()| NO_BODY)?;
        let mut body = Vec::new();
        incoming.stream().map_err(|()| NO_BODY)?.read_to_end(&mut body)?;
        Ok(Self { status: response.status(), headers: response.headers().entries(), body })
    }
}

/// Leaves out the headers and the body, since either may hold a credential.
impl fmt::Debug for Response {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Response").field("status", &self.status).finish_non_exhaustive()
    }
}

/// A URL in the three parts that `wasi:http` takes.
struct Url<'a> {
    scheme: &'a str,
    authority: &'a str,
    path_and_query: &'a str,
}

impl<'a> Url<'a> {
    fn parse(url: &'a str) -> Result<Self> {
        let (scheme, rest) =
            url.split_once("://").ok_or("a URL must start with http:// or https://")?;
        let authority_end = rest.find(['/', '?']).unwrap_or(rest.len());
        let (authority, path_and_query) = rest.split_at(authority_end);
        Ok(Self { scheme, authority, path_and_query })
    }
}

fn error_text(error: ErrorCode) -> String {
    match error {
        ErrorCode::HttpRequestDenied => "the request was denied".into(),
        ErrorCode::InternalError(Some(cause)) => format!("the request failed: {cause}"),
        other => format!("the request failed: {other}"),
    }
}
