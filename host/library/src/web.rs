//! The tool `fetch_page`, which reads the pages of granted hosts as text.
//!
//! ```
//! use folkmoot_host::{Host, Member};
//!
//! let host = Host::builder().store_in_memory().build()?;
//! let reader = Member::new("Reader").with_tool(host.fetch_page(["*.wikipedia.org"])?);
//! # Ok::<(), folkmoot_host::Error>(())
//! ```

use std::{error, fmt, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec, text::quoted},
};
use folkmoot_documents::Page;
use folkmoot_wasm::network::{HostPattern, Network};
use serde_json::{Value, json};
use tokio::{sync::OnceCell, time::timeout};

use crate::{
    error::Error,
    host::Host,
    sandbox::{Sandbox, SandboxOptions, usage_error},
};

pub(crate) const FETCH_PAGE: &str = "fetch_page";
/// The most characters in one result.
const PART_LENGTH: usize = 20_000;
const FETCH_TIMEOUT: Duration = Duration::from_secs(30);
const PARSE_TIMEOUT: Duration = Duration::from_secs(60);

/// The tool `fetch_page`. [`Host::fetch_page`] makes one.
pub struct FetchPage {
    host: Host,
    network: Network,
    /// The first page that needs a parser makes this.
    sandbox: OnceCell<Sandbox>,
    spec: ToolSpec,
}

impl Host {
    /// Makes the tool `fetch_page`, for hosts such as `example.com`, `*.example.com` or either with a
    /// port.
    ///
    /// # Errors
    ///
    /// If a host is not written in one of those ways.
    pub fn fetch_page(
        &self,
        hosts: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<FetchPage, Error> {
        let patterns = hosts.into_iter().map(|host| host.as_ref().parse().map_err(usage_error));
        Ok(FetchPage::new(self, &patterns.collect::<Result<Vec<_>, _>>()?))
    }
}

impl FetchPage {
    pub(crate) fn new(host: &Host, patterns: &[HostPattern]) -> Self {
        let reach = if patterns.is_empty() {
            "No host has been granted yet.".into()
        } else {
            format!("It can reach only {}.", quoted(patterns.iter().map(ToString::to_string)))
        };
        let description = format!(
            "Reads a web page or an online document as text, with its links. It runs no \
             JavaScript. {reach}"
        );
        let url = json!({ "type": "string", "description": "It starts with https:// or http://." });
        let part = json!({
            "type": "integer",
            "minimum": 1,
            "description": "Which part of a long page to read. The default is 1.",
        });
        let parameters = json!({ "properties": { "url": url, "part": part }, "required": ["url"] });
        Self {
            host: host.clone(),
            network: Network::new(patterns, &[], "[web]".into()),
            sandbox: OnceCell::new(),
            spec: ToolSpec::new(FETCH_PAGE, description, parameters),
        }
    }

    async fn read(
        &self,
        url: &str,
        part: usize,
    ) -> Result<String, Box<dyn error::Error + Send + Sync>> {
        let Ok(fetched) = timeout(FETCH_TIMEOUT, Page::fetch(&self.network, url)).await else {
            return Err(
                format!("it took over {}", humantime::format_duration(FETCH_TIMEOUT)).into()
            );
        };
        let page = fetched?;
        let text = match page.plain_text() {
            Some(text) => text,
            None => {
                let options = SandboxOptions::for_parsers().timeout(PARSE_TIMEOUT);
                let sandbox = self.sandbox.get_or_try_init(|| self.host.sandbox(options)).await?;
                page.parse(sandbox).await?
            }
        };
        let count = text.chars().count().div_ceil(PART_LENGTH);
        let start = (part - 1).saturating_mul(PART_LENGTH);
        let shown = String::from_iter(text.chars().skip(start).take(PART_LENGTH));
        match count {
            0 => Err("it has no text, and may need JavaScript".into()),
            _ if part > count => Err(format!("its last part is {count}").into()),
            1 => Ok(format!("[{}]\n{shown}", page.url())),
            _ => Ok(format!("[{}, part {part} of {count}]\n{shown}", page.url())),
        }
    }
}

#[async_trait]
impl Tool for FetchPage {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> ToolOutput {
        let url = arguments["url"].as_str().unwrap_or_default();
        let part = arguments["part"].as_f64().unwrap_or_default().max(1.0) as usize;
        match self.read(url, part).await {
            Ok(text) => ToolOutput::ok(text),
            Err(error) => ToolOutput::error(format!("Cannot read the page: {error}")),
        }
    }
}

impl fmt::Debug for FetchPage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("FetchPage").field("network", &self.network).finish_non_exhaustive()
    }
}
