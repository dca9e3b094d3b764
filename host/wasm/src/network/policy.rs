//! Which hosts a guest may ask for, and which addresses their names may lead to.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use async_trait::async_trait;
use reqwest::{Url, dns};

use super::{
    FetchError, HostPattern,
    address::{Scope, is_localhost},
};

#[async_trait]
pub(super) trait Resolver: Send + Sync {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

pub(super) struct SystemResolver;

#[async_trait]
impl Resolver for SystemResolver {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|socket| socket.ip()).collect())
    }
}

pub(super) struct NetworkPolicy {
    pub(super) hosts: Vec<HostPattern>,
    /// The table of the team file that a denial names.
    pub(super) table: String,
    pub(super) resolver: Box<dyn Resolver>,
}

impl NetworkPolicy {
    /// Refuses a URL whose host was not granted.
    pub(super) fn check_url(&self, url: &Url) -> Result<(), FetchError> {
        if self.hosts.iter().any(|host| host.matches(url)) {
            return Ok(());
        }
        let host = authority(url);
        Err(self.denial(&format!("{host} is not granted"), &host))
    }

    /// Looks a granted name up, and returns those of its addresses that are allowed.
    pub(super) async fn allowed_addresses(
        &self,
        name: &str,
        port: u16,
    ) -> Result<Vec<IpAddr>, FetchError> {
        let addresses = self.resolver.resolve(name).await;
        let addresses = addresses.map_err(|error| FetchError::Failed(error.to_string()))?;
        let mut allowed = Vec::new();
        let mut error = FetchError::Failed(format!("{name} has no address"));
        for address in addresses {
            match self.check_address(name, address, port) {
                Ok(()) => allowed.push(address),
                Err(denial) => error = denial,
            }
        }
        if allowed.is_empty() { Err(error) } else { Ok(allowed) }
    }

    /// Checks a request that goes through a proxy. This is stricter, because the proxy looks the
    /// name up again and chooses the address itself.
    pub(super) async fn check_for_proxy(&self, url: &Url) -> Result<(), FetchError> {
        let Some(name) = url.domain() else { return Ok(()) };
        let Some(port) = url.port_or_known_default() else { return Ok(()) };
        let is_exact = self.is_exact(name, port);
        // With TLS, a server at any other address lacks the name's certificate and gets no request.
        if !is_exact && url.scheme() != "https" {
            let reason = format!("through a proxy, a wildcard reaches {name} only over HTTPS");
            return Err(self.denial(&reason, &authority(url)));
        }
        let addresses = self.resolver.resolve(name).await.unwrap_or_default();
        // On some networks only the proxy can look up outside names.
        if !is_exact && addresses.is_empty() {
            let reason = format!("{name} cannot be looked up here, so it may be private");
            return Err(self.denial(&reason, &authority(url)));
        }
        addresses.into_iter().try_for_each(|address| self.check_address(name, address, port))
    }

    fn check_address(&self, name: &str, address: IpAddr, port: u16) -> Result<(), FetchError> {
        let address = address.to_canonical();
        if self.hosts.iter().any(|host| host.has_address(address, port)) {
            return Ok(());
        }
        let socket = SocketAddr::new(address, port).to_string();
        match Scope::of(address) {
            // A secret for `localhost` is sent in the clear, so that name must not lead elsewhere.
            _ if is_localhost(name) && address.is_loopback() => Ok(()),
            _ if is_localhost(name) => {
                Err(self.denial(&format!("{name} leads away from this machine"), &socket))
            }
            Scope::Public => Ok(()),
            Scope::Private if self.is_exact(name, port) => Ok(()),
            Scope::Private => {
                let reason = format!("{name} has a private address, which no wildcard reaches");
                Err(self.denial(&reason, name))
            }
            Scope::Local => {
                let reason = format!("{name} has a local address, which no name reaches");
                Err(self.denial(&reason, &socket))
            }
        }
    }

    /// Whether the name was granted by itself, rather than by a wildcard.
    fn is_exact(&self, name: &str, port: u16) -> bool {
        self.hosts.iter().any(|host| host.is_one_host() && host.has_name(name, port))
    }

    fn denial(&self, reason: &str, grant: &str) -> FetchError {
        FetchError::Denied(format!(
            "{reason}; http = [\"{grant}\"] under {} would allow it",
            self.table
        ))
    }
}

fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    match url.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.into(),
    }
}

/// The resolver of a client. The client connects to exactly the addresses that were checked, so DNS
/// rebinding cannot get around the check.
pub(super) struct CheckedResolver {
    pub(super) policy: Arc<NetworkPolicy>,
    pub(super) port: u16,
}

impl dns::Resolve for CheckedResolver {
    fn resolve(&self, name: dns::Name) -> dns::Resolving {
        let policy = Arc::clone(&self.policy);
        let port = self.port;
        Box::pin(async move {
            let addresses = policy.allowed_addresses(name.as_str(), port).await?;
            let sockets = addresses.into_iter().map(move |address| SocketAddr::new(address, port));
            Ok(Box::new(sockets) as dns::Addrs)
        })
    }
}
