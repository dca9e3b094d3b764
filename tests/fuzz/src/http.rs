//! A guest's request reaches only the host that it was granted, and its response never has a secret.
//!
//! An input's lines are a grant, which is only parsed, then a method and a URL, and then a header.
//! The rest is the server's whole response. In the URL, `SERVER` stands for the granted address.

use anyhow::{Result, ensure};
use folkmoot_wasm::network::{FetchError, HostPattern, Network, Secret};
use reqwest::{
    Request,
    header::{HeaderName, HeaderValue},
};

use crate::{Harness, server::Server, split_line};

const SECRETS: [&str; 2] = ["a-Long/secret+0123456789", "the_other.secret=="];

/// A guest's network, with a secret in a header and another in the query.
pub(crate) struct Guest(Network);

impl Guest {
    pub(crate) fn new(server: &Server) -> Result<Self> {
        let host = server.address.to_string();
        let secrets =
            [Secret::header(&host, "x-key", SECRETS[0])?, Secret::query(&host, "key", SECRETS[1])?];
        Ok(Self(Network::new(&[], &secrets, "[code]".into())))
    }
}

pub(crate) async fn check(harness: &Harness, input: &[u8]) -> Result<()> {
    let (grant, rest) = split_line(input);
    let (request_line, rest) = split_line(rest);
    let (header, response) = split_line(rest);
    _ = grant.parse::<HostPattern>();
    let address = harness.server.address;
    let Some(request) = request(&request_line.replace("SERVER", &address.to_string()), header)
    else {
        return Ok(());
    };
    let url = request.url().clone();
    harness.server.respond_with(response.into());

    let received = match harness.network.0.fetch(request).await {
        Err(FetchError::Denied(_)) => return Ok(()),
        Err(FetchError::Failed(reason)) => vec![reason.into_bytes()],
        Ok(response) => {
            let values = response.headers().values().map(|value| value.as_bytes().into());
            values.chain([response.body().clone()]).collect()
        }
    };
    ensure!(url.port() == Some(address.port()), "{url} was not denied");
    for part in received {
        let text = String::from_utf8_lossy(&part);
        ensure!(SECRETS.iter().all(|secret| !text.contains(secret)), "a secret is in {text:?}");
    }
    Ok(())
}

fn request(line: &str, header: &str) -> Option<Request> {
    let (method, url) = line.split_once(' ')?;
    let mut request = Request::new(method.parse().ok()?, url.parse().ok()?);
    if let Some((name, value)) = header.split_once(": ") {
        let name = HeaderName::try_from(name).ok()?;
        request.headers_mut().insert(name, HeaderValue::try_from(value).ok()?);
    }
    Some(request)
}
