//! The HTTP client with which credentials are fetched.

use std::time::Duration;

use reqwest::{Client, Url, redirect::Policy};

/// Returns a client with none of a model's settings, so that a team file cannot change where
/// credentials come from.
pub(super) fn client_for(url: &Url) -> reqwest::Result<Client> {
    let client = Client::builder().redirect(Policy::none()).timeout(Duration::from_secs(30));
    if url.scheme() == "https" {
        return client.build();
    }
    // Only the machine's own metadata services use plain HTTP. A proxy would reach the service of
    // another machine. If there is no such service, the chain should move on at once.
    client.no_proxy().tls_certs_only([]).connect_timeout(Duration::from_secs(1)).build()
}
