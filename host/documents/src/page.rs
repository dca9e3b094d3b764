//! Fetches a document from the web, and reads it or a file of a workspace as text.

use std::{fs, path::Path};

use encoding_rs::{Encoding, UTF_8};
use folkmoot_core::role::{Executor, ExecutorError};
use folkmoot_wasm::network::{FetchError, Network, Response};
use reqwest::{
    Method, Request, StatusCode, Url,
    header::{self, HeaderName, HeaderValue},
};

use crate::{
    error::Unreadable,
    format::Format,
    parser::{self, Job},
    passage::Block,
};

const REDIRECT_LIMIT: usize = 10;
/// Some sites refuse a request that names no program.
const USER_AGENT: &str = concat!("folkmoot/", env!("CARGO_PKG_VERSION"));

/// A document that has been fetched.
#[derive(Debug)]
pub struct Page {
    url: Url,
    format: Format,
    /// The encoding that the server named, if any.
    encoding: Option<&'static Encoding>,
    body: Vec<u8>,
}

/// Why a page cannot be read, in words for a model.
#[derive(Debug, thiserror::Error)]
pub enum PageError {
    /// The URL, or the target of a redirect, is malformed.
    #[error("`{0}` is not a URL that starts with https:// or http://")]
    Url(String),
    /// The host is not granted, or the request failed.
    #[error(transparent)]
    Fetch(#[from] FetchError),
    /// The server refused.
    #[error("the server answered {0}")]
    Status(StatusCode),
    /// The redirects do not end.
    #[error("it redirects more than {REDIRECT_LIMIT} times")]
    Redirects,
    /// It is no document, or its parser cannot read it.
    #[error("{0}")]
    Unreadable(String),
    /// The sandbox cannot be used.
    #[error(transparent)]
    Sandbox(#[from] ExecutorError),
}

impl Page {
    /// Fetches a page, and follows its redirects. `network` checks each hop.
    ///
    /// # Errors
    ///
    /// If a host is not granted, a request fails, or the response is no document.
    pub async fn fetch(network: &Network, url: &str) -> Result<Self, PageError> {
        let mut url = Url::parse(url).map_err(|_| PageError::Url(url.into()))?;
        for _ in 0..=REDIRECT_LIMIT {
            if !["https", "http"].contains(&url.scheme()) {
                return Err(PageError::Url(url.into()));
            }
            let mut request = Request::new(Method::GET, url.clone());
            request.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
            let response = network.fetch(request).await?;
            match header_text(&response, header::LOCATION) {
                Some(target) if response.status().is_redirection() => {
                    url = url.join(&target).map_err(|_| PageError::Url(target))?;
                }
                _ if response.status().is_success() => return Self::new(url, response),
                _ => return Err(PageError::Status(response.status())),
            }
        }
        Err(PageError::Redirects)
    }

    fn new(url: Url, response: Response) -> Result<Self, PageError> {
        let content_type = header_text(&response, header::CONTENT_TYPE).unwrap_or_default();
        let content_type = content_type.to_ascii_lowercase();
        let mut parts = content_type.split(';').map(str::trim);
        let media_type = parts.next().unwrap_or_default();
        let charset = parts.find_map(|part| part.strip_prefix("charset="));
        let encoding =
            charset.and_then(|name| Encoding::for_label(name.trim_matches('"').as_bytes()));
        // Servers often send a file as `application/octet-stream`, whatever it is.
        let format = Format::of_media_type(media_type)
            .or_else(|| Format::of(url.path().as_ref())?.ok())
            .ok_or_else(|| {
                PageError::Unreadable(format!("its type, `{media_type}`, is not text"))
            })?;
        Ok(Self { url, format, encoding, body: response.into_body() })
    }

    /// The URL at which it was found, after any redirects.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Returns its text, or `None` if it must be [parsed](Self::parse).
    pub fn plain_text(&self) -> Option<String> {
        if self.format.needs_sandbox() {
            return None;
        }
        Some(self.encoding.unwrap_or(UTF_8).decode(&self.body).0.into())
    }

    /// Parses it in a sandbox, and returns its text with Markdown's headings and links.
    ///
    /// # Errors
    ///
    /// If it is damaged or encrypted, or the sandbox cannot be used.
    pub async fn parse(&self, sandbox: &dyn Executor) -> Result<String, PageError> {
        let workspace = tempfile::tempdir().map_err(ExecutorError::new)?;
        let path = "page";
        let written = match self.encoding {
            // The parser tries UTF-8 first, so this lets the server's encoding override the page's.
            Some(encoding) if self.format == Format::Html => {
                fs::write(workspace.path().join(path), encoding.decode(&self.body).0.as_bytes())
            }
            _ => fs::write(workspace.path().join(path), &self.body),
        };
        written.map_err(ExecutorError::new)?;

        let job = Job { path, format: self.format, url: Some(self.url()) };
        parse_to_text(sandbox, job, workspace.path()).await
    }
}

/// Reads a PDF, Word, PowerPoint or HTML file of a workspace as text. The sandbox opens the file, so
/// `path` reaches only what a script could.
///
/// # Errors
///
/// If the file is of another kind, is damaged or encrypted, or the sandbox cannot be used.
pub async fn read_file(
    sandbox: &dyn Executor,
    workspace: &Path,
    path: &str,
) -> Result<String, PageError> {
    let format = match Format::of(path.as_ref()) {
        Some(Ok(format)) if format.needs_sandbox() => format,
        Some(Err(Unreadable(reason))) => return Err(PageError::Unreadable(reason)),
        _ => return Err(PageError::Unreadable("it is no .pdf, .docx, .pptx or .html file".into())),
    };
    parse_to_text(sandbox, Job { path, format, url: None }, workspace).await
}

async fn parse_to_text(
    sandbox: &dyn Executor,
    job: Job<'_>,
    workspace: &Path,
) -> Result<String, PageError> {
    let mut paragraphs = Vec::new();
    for parsed in parser::parse(sandbox, &[job], workspace).await? {
        let blocks = parsed.map_err(|Unreadable(reason)| PageError::Unreadable(reason))?;
        paragraphs.extend(blocks.into_iter().map(paragraph));
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    Ok(paragraphs.join("\n\n"))
}

fn header_text(response: &Response, name: HeaderName) -> Option<String> {
    Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into())
}

fn paragraph(block: Block) -> String {
    match block {
        Block::Page(label) => format!("[{label}]"),
        Block::Heading { level, title } => format!("{} {title}", "#".repeat(level.max(1).into())),
        Block::Text(text) => text.trim().into(),
        Block::Scan(_) => "[This page has only pictures, which cannot be read.]".into(),
    }
}
