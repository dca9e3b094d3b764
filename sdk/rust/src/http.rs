//! Blocking HTTP, to the hosts that the team file grants. Any other `wasi:http` client works too.
//!
//! ```no_run
//! let page = folkmoot_sdk::http::get("https://example.com/search").query("q", "a & b").send()?.text()?;
//! # Ok::<(), folkmoot_sdk::Error>(())
//! ```

use std::io::{Read as _, Write as _};

use serde::{Serialize, de::DeserializeOwned};
use wasip2::http::{
    outgoing_handler,
    types::{ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, Scheme},
};

use crate::Result;

const MAX_REDIRECTS: usize = 5;

/// Starts a GET request, which follows redirects.
pub fn get(url: impl Into<String>) -> Request {
    request("GET", url)
}

/// Starts a request with any method.
pub fn request(method: &str, url: impl Into<String>) -> Request {
    Request { method: method.into(), url: url.into(), headers: Vec::new(), body: Vec::new() }
}

/// A request that has not been sent.
#[must_use]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

impl Request {
    /// Adds a query parameter, escaped.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        let pair = form_urlencoded::Serializer::new(String::new())
            .append_pair(name, &value.to_string())
            .finish();
        self.url += &format!("{}{pair}", if self.url.contains('?') { '&' } else { '?' });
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

    /// Sets a JSON body.
    ///
    /// # Errors
    ///
    /// If the value has no JSON form.
    pub fn json(self, value: impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(&value)?))
    }

    /// Sends it, and reads the whole response, whatever its status.
    ///
    /// # Errors
    ///
    /// If the host is not granted or cannot be reached; and always, outside WebAssembly.
    pub fn send(mut self) -> Result<Response> {
        if cfg!(not(target_family = "wasm")) {
            return Err("there is no HTTP outside the host".into());
        }
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once()?;
            let is_redirect =
                self.method == "GET" && matches!(response.status, 301..=303 | 307 | 308);
            match response.header("location").filter(|_| is_redirect) {
                Some(path) if path.starts_with('/') && !path.starts_with("//") => {
                    let (scheme, authority, _) = split(&self.url)?;
                    self.url = format!("{scheme}://{authority}{path}");
                }
                // Its headers were meant for the first host.
                Some(url) if url.contains("://") => self = get(url),
                _ => return Ok(response),
            }
        }
        Err("there are too many redirects".into())
    }

    fn send_once(&self) -> Result<Response> {
        let (scheme, authority, path) = split(&self.url)?;
        let request = OutgoingRequest::new(Fields::from_list(&self.headers)?);
        let scheme = if scheme == "http" { Scheme::Http } else { Scheme::Https };
        let described = request
            .set_method(&Method::Other(self.method.clone()))
            .and(request.set_scheme(Some(&scheme)))
            .and(request.set_authority(Some(authority)))
            .and(request.set_path_with_query(Some(&format!(
                "/{}",
                path.strip_prefix('/').unwrap_or(path)
            ))));
        let body =
            described.and(request.body()).map_err(|()| "the method or the URL is malformed")?;
        let pending = outgoing_handler::handle(request, None).map_err(explain)?;
        // A request that is refused closes its body, and the response says why.
        _ = body.write().map(|mut stream| stream.write_all(&self.body));
        _ = OutgoingBody::finish(body, None);

        pending.subscribe().block();
        let response =
            pending.get().and_then(Result::ok).ok_or("there is no response")?.map_err(explain)?;
        let (incoming, mut body) =
            (response.consume().map_err(|()| "the response has no body")?, Vec::new());
        incoming.stream().map_err(|()| "the response has no body")?.read_to_end(&mut body)?;
        Ok(Response { status: response.status(), headers: response.headers().entries(), body })
    }
}

fn split(url: &str) -> Result<(&str, &str, &str)> {
    let (scheme, rest) =
        url.split_once("://").ok_or("a URL must start with http:// or https://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    Ok((scheme, authority, path))
}

fn explain(error: ErrorCode) -> String {
    match error {
        ErrorCode::HttpRequestDenied => "the request was denied".into(),
        ErrorCode::InternalError(Some(cause)) => format!("the request failed: {cause}"),
        other => format!("the request failed: {other}"),
    }
}

/// A whole response.
#[non_exhaustive]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// Its bytes.
    pub body: Vec<u8>,
    headers: Vec<(String, Vec<u8>)>,
}

impl Response {
    /// A header, by its name in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(&self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?.1)
            .ok()
    }

    /// The body of a success.
    ///
    /// # Errors
    ///
    /// For any other status, with the start of the body.
    pub fn text(&self) -> Result<String> {
        let text = String::from_utf8_lossy(&self.body);
        if (200..300).contains(&self.status) {
            Ok(text.into())
        } else {
            Err(format!("HTTP {}: {text:.500}", self.status).into())
        }
    }

    /// The body of a success, parsed.
    ///
    /// # Errors
    ///
    /// As for [`text`](Self::text), or if the body is not this type's JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.text()?)?)
    }
}
