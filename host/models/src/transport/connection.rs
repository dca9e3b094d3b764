//! How a server is reached.

use std::{
    collections::BTreeMap,
    num::NonZeroU16,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use folkmoot_core::types::secrets::{may_be_secret_name, values_in};
use reqwest::{
    Certificate, Client, Proxy, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use tokio::sync::Semaphore;

use super::{SettingError, failure::causes};
use crate::{Provider, credentials::Credentials};

pub(crate) struct Connection {
    provider: Provider,
    pub(crate) key: Option<String>,
    /// A cloud's, in the place of a key.
    pub(crate) credentials: Option<Credentials>,
    /// A later one replaces an earlier of its name.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) proxy: Option<String>,
    pub(crate) ca_cert: Option<Vec<u8>>,
    pub(crate) timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) max_retries: u32,
    pub(crate) max_concurrent: Option<NonZeroU16>,
}

impl Connection {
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
            let url = Url::parse(proxy.trim())
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https"));
            let proxy = url.and_then(|url| Proxy::all(url).ok());
            client = client.proxy(proxy.ok_or_else(|| {
                SettingError::new("proxy", "must be a URL that starts with http:// or https://")
            })?);
        }
        if let Some(pem) = &self.ca_cert {
            let certificates = Certificate::from_pem_bundle(pem).ok().filter(|all| !all.is_empty());
            client = client.tls_certs_merge(
                certificates
                    .ok_or_else(|| SettingError::new("ca_cert", "holds no certificate in PEM"))?,
            );
        } else if url.scheme() == "http" && self.proxy.is_none() {
            // Reading the system's certificates would be most of a start.
            client = client.tls_certs_only([]);
        }
        let setting = if self.ca_cert.is_some() { "ca_cert" } else { "base_url" };
        client.build().map_err(|error| {
            SettingError::new(setting, format!("cannot be used: {}", causes(error)))
        })
    }

    /// The key, what headers hold that are named like one, and what the URLs hold.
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

    /// The same for every model of the process that has this server and this limit.
    pub(super) fn slots(&self, url: &Url) -> Option<Arc<Semaphore>> {
        static ALL: Mutex<BTreeMap<(String, NonZeroU16), Weak<Semaphore>>> =
            Mutex::new(BTreeMap::new());
        let (limit, mut all) =
            (self.max_concurrent?, ALL.lock().unwrap_or_else(PoisonError::into_inner));
        all.retain(|_, slots| slots.strong_count() > 0);
        let known = all.entry((url.origin().ascii_serialization(), limit)).or_default();
        let slots = known.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(limit.get().into())));
        *known = Arc::downgrade(&slots);
        Some(slots)
    }

    /// Whether it has a key, as such or in a header of the user's.
    pub(crate) fn has_key(&self) -> bool {
        let (own, _) = self.provider.key_header();
        let carries_key = |name: &str| {
            name.eq_ignore_ascii_case(own) || name.eq_ignore_ascii_case("authorization")
        };
        self.key().is_some() || self.headers.iter().any(|(name, _)| carries_key(name))
    }

    fn key(&self) -> Option<&str> {
        self.key.as_deref().map(str::trim).filter(|key| !key.is_empty())
    }

    fn header_map(&self) -> Result<HeaderMap, SettingError> {
        let pair = |name: &str, text: &str| {
            let mut value = HeaderValue::try_from(text.trim()).ok().filter(|_| text.is_ascii())?;
            value.set_sensitive(true);
            Some((HeaderName::try_from(name).ok()?, value))
        };
        let (name, scheme) = self.provider.key_header();
        let key = self.key().map(|key| {
            pair(name, &format!("{scheme}{key}"))
                .ok_or_else(|| SettingError::new("api_key", "holds a character that no key has"))
        });
        let others = self.headers.iter().map(|(name, value)| {
            pair(name, value).ok_or_else(|| SettingError::new("headers", format!("cannot have `{name}`: its name or its value holds a character that no header may")))
        });
        key.into_iter().chain(others).try_fold(HeaderMap::new(), |mut headers, pair| {
            let (name, value) = pair?;
            headers
                .try_insert(name, value)
                .map_err(|_| SettingError::new("headers", "are too many"))?;
            Ok(headers)
        })
    }
}
