//! The HTTP client with which credentials are fetched.

use std::time::Duration;

use reqwest::{Client, Url, redirect::Policy};

/// It has none of a model's settings, so that a team file cannot steer where credentials come from.
pub(super) fn client_for(url: &Url) -> reqwest::Result<Client> {
    let client = Client::builder().redirect(Policy::none()).timeout(Duration::from_secs(30));
    if url.scheme() == "https" {
        return client.build();
    }
    // Only the machine's own metadata services speak plain HTTP. A proxy would answer for another
    // machine, and where there is no such service the chain should move on at once.
    client.no_proxy().tls_certs_only([]).connect_timeout(Duration::from_secs(1)).build()
}
