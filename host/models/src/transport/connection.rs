//! The settings of an HTTP client: its key, headers, proxy, certificates and limits.

use std::{
    collections::BTreeMap,
    num::NonZeroU16,
    sync::{Arc, Weak},
    time::Duration,
};

use folkmoot_core::types::secrets::{may_be_secret_name, values_in};
use parking_lot::Mutex;
use reqwest::{
    Certificate, Client, Proxy, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use tokio::sync::Semaphore;

use crate::{
    attempt_error::cause_without_url, base_url::parse_http_url, credentials::Credentials,
    error::SettingError, provider::Provider,
};

pub(crate) struct ConnectionSettings {
    provider: Provider,
    pub(crate) key: Option<String>,
    /// A cloud's credentials, which are used instead of a key.
    pub(crate) credentials: Option<Credentials>,
    /// A later header replaces an earlier one of the same name.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) proxy: Option<String>,
    pub(crate) ca_cert: Option<Vec<u8>>,
    pub(crate) timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) max_retries: u32,
    pub(crate) max_concurrent: Option<NonZeroU16>,
}

impl ConnectionSettings {
    pub(crate) fn new(provider: Provider) -> Self {
        Self {
            provider,
            key: None,
            credentials: None,
            headers: vec![("content-type".into(), "application/json".into())],
            proxy: None,
            ca_cert: None,
            timeout: Duration::from_secs(600),
            idle_timeout: Duration::from_secs(300),
            max_retries: 4,
            max_concurrent: None,
        }
    }

    pub(super) fn client(&self, url: &Url) -> Result<Client, SettingError> {
        let mut client = Client::builder()
            .user_agent(concat!("folkmoot/", env!("CARGO_PKG_VERSION")))
            .default_headers(self.header_map()?)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(30));
        if let Some(proxy) = &self.proxy {
            let proxy = Proxy::all(parse_http_url("proxy", proxy)?).map_err(|_| {
                SettingError::new("proxy", "must be a URL that starts with http:// or https://")
            })?;
            client = client.proxy(proxy);
        }
        if let Some(pem) = &self.ca_cert {
            let certificates = Certificate::from_pem_bundle(pem).unwrap_or_default();
            if certificates.is_empty() {
                return Err(SettingError::new("ca_cert", "holds no certificate in PEM"));
            }
            client = client.tls_certs_merge(certificates);
        } else if url.scheme() == "http" && self.proxy.is_none() {
            // Loading the system's certificates would take most of the startup time.
            client = client.tls_certs_only([]);
        }
        let setting = if self.ca_cert.is_some() { "ca_cert" } else { "base_url" };
        client.build().map_err(|error| {
            SettingError::new(setting, format!("cannot be used: {}", cause_without_url(error)))
        })
    }

    /// Returns the key, the values of headers that are named like a secret, and any secret in the
    /// URLs.
    pub(super) fn secrets(&self, url: &Url) -> Vec<String> {
        let in_headers = self
            .headers
            .iter()
            .filter(|(name, _)| may_be_secret_name(name))
            .filter_map(|(_, value)| value.split_whitespace().last());
        let urls = self.proxy.as_deref().into_iter().chain([url.as_str()]);
        let in_urls = urls.flat_map(|url| values_in("", url));
        self.key().into_iter().chain(in_headers).chain(in_urls).map(Into::into).collect()
    }

    /// Returns the semaphore for `max_concurrent`. All models in the process that have this server
    /// and this limit share it.
    pub(super) fn slots(&self, url: &Url) -> Option<Arc<Semaphore>> {
        static ALL: Mutex<BTreeMap<(String, NonZeroU16), Weak<Semaphore>>> =
            Mutex::new(BTreeMap::new());
        let limit = self.max_concurrent?;
        let mut all = ALL.lock();
        all.retain(|_, slots| slots.strong_count() > 0);
        let known = all.entry((url.origin().ascii_serialization(), limit)).or_default();
        let slots = known.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(limit.get().into())));
        *known = Arc::downgrade(&slots);
        Some(slots)
    }

    /// Returns whether there is a key, either in `api_key` or in one of the user's headers.
    pub(crate) fn has_key(&self) -> bool {
        let (key_header, _) = self.provider.key_header();
        let carries_key = |name: &str| {
            name.eq_ignore_ascii_case(key_header) || name.eq_ignore_ascii_case("authorization")
        };
        self.key().is_some() || self.headers.iter().any(|(name, _)| carries_key(name))
    }

    fn key(&self) -> Option<&str> {
        self.key.as_deref().map(str::trim).filter(|key| !key.is_empty())
    }

    fn header_map(&self) -> Result<HeaderMap, SettingError> {
        let mut headers = HeaderMap::new();
        if let Some(key) = self.key() {
            let (name, prefix) = self.provider.key_header();
            let value = sensitive_value(&format!("{prefix}{key}"))
                .ok_or_else(|| SettingError::new("api_key", "holds a character that no key has"))?;
            headers.insert(name, value);
        }
        for (name, value) in &self.headers {
            let invalid = || {
                let reason = "its name or its value holds a character that no header may";
                SettingError::new("headers", format!("cannot have `{name}`: {reason}"))
            };
            let header = HeaderName::try_from(name).map_err(|_| invalid())?;
            let value = sensitive_value(value).ok_or_else(invalid)?;
            headers
                .try_insert(header, value)
                .map_err(|_| SettingError::new("headers", "are too many"))?;
        }
        Ok(headers)
    }
}

/// Returns `None` if the text has a character that is not allowed in a header.
fn sensitive_value(text: &str) -> Option<HeaderValue> {
    if !text.is_ascii() {
        return None;
    }
    let mut value = HeaderValue::try_from(text.trim()).ok()?;
    value.set_sensitive(true);
    Some(value)
}
