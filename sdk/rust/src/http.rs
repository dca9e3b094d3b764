//! A blocking HTTP client for the hosts that the team file grants.
//!
//! Any other `wasi:http` client works too.
//!
//! ```no_run
//! let page = folkmoot_sdk::http::get("https://example.com/search").query("q", "a & b").send()?.text()?;
//! # Ok::<(), folkmoot_sdk::Error>(())
//! ```

mod wasi;

use std::fmt;

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, native::NATIVE_HOST};

const MAX_REDIRECTS: usize = 5;

/// Starts a GET request. Only GET requests follow redirects.
pub fn get(url: impl Into<String>) -> Request {
    request("GET", url)
}

/// Starts a request with any method.
pub fn request(method: &str, url: impl Into<String>) -> Request {
    Request { method: method.into(), url: url.into(), headers: Vec::new(), body: Vec::new() }
}

/// A request that has not been sent yet.
#[derive(Clone)]
#[must_use]
pub struct Request {
    pub(crate) method: String,
    pub(crate) url: String,
    pub(crate) headers: Vec<(String, Vec<u8>)>,
    pub(crate) body: Vec<u8>,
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
    /// If the host is not granted or cannot be reached. In a native build, if no
    /// [scripted response](crate::testing::respond) is left.
    pub fn send(mut self) -> Result<Response> {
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
        if cfg!(target_family = "wasm") {
            return wasi::send(self);
        }
        NATIVE_HOST.with_borrow_mut(|host| {
            host.requests.push(self.clone());
            host.responses.pop_front().ok_or("the test has no more scripted responses".into())
        })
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
    /// Creates a response, for a test to [script](crate::testing::respond).
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), headers: Vec::new() }
    }

    /// Adds a header.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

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
