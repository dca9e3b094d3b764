//! One entry of an `http` grant.

use std::{fmt, net::IpAddr, str::FromStr};

use ipnet::IpNet;
use url::{Host, Url};

use super::address;
use crate::GrantError;

/// What a guest may reach: `api.example.com`, `*.example.com` or an address, each with or without
/// a port, or a range such as `10.0.0.0/8`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    hosts: Hosts,
    pub(super) port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Name(String),
    /// Every name under this one, but not this name itself.
    Subdomains(String),
    Address(IpAddr),
    Range(IpNet),
}

impl FromStr for HostPattern {
    type Err = GrantError;

    fn from_str(text: &str) -> Result<Self, GrantError> {
        parse(text.trim()).ok_or_else(|| {
            GrantError::new(format!(
                "`{text}` is not a host, such as api.example.com, *.example.com, localhost:9090 or \
                 10.0.0.0/8"
            ))
        })
    }
}

fn parse(text: &str) -> Option<HostPattern> {
    if let Ok(range) = text.parse::<IpNet>() {
        return Some(HostPattern { hosts: Hosts::Range(range), port: None });
    }
    let parent = text.strip_prefix("*.");
    let authority = parent.unwrap_or(text);
    if authority.contains(['/', '\\', '@', '*', '?', '#']) {
        return None;
    }
    // Parsing it as a URL normalises it in the same way as the URLs that it is compared with.
    let url = Url::parse(&format!("http://{authority}")).ok()?;
    let hosts = match url.host()? {
        Host::Domain(name) if parent.is_some() => Hosts::Subdomains(name.into()),
        Host::Domain(name) => Hosts::Name(name.into()),
        _ if parent.is_some() => return None,
        Host::Ipv4(address) => Hosts::Address(address.into()),
        Host::Ipv6(address) => Hosts::Address(address.to_canonical()),
    };
    let port = authority.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
    Some(HostPattern { hosts, port })
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Name(name) => formatter.write_str(name),
            Hosts::Subdomains(parent) => write!(formatter, "*.{parent}"),
            Hosts::Address(IpAddr::V4(address)) => write!(formatter, "{address}"),
            Hosts::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
            Hosts::Range(range) => write!(formatter, "{range}"),
        }?;
        if let Some(port) = self.port {
            write!(formatter, ":{port}")?;
        }
        Ok(())
    }
}

impl HostPattern {
    /// Whether this allows all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let covers_hosts = match (&self.hosts, &other.hosts) {
            (Hosts::Subdomains(parent), Hosts::Name(name) | Hosts::Subdomains(name))
                if is_under(name, parent) =>
            {
                true
            }
            (Hosts::Range(range), Hosts::Address(address)) => range.contains(address),
            (Hosts::Range(range), Hosts::Range(inner)) => range.contains(inner),
            (own, others) => own == others,
        };
        covers_hosts && (self.port.is_none() || self.port == other.port)
    }

    pub(super) fn matches(&self, url: &Url) -> bool {
        if !matches!(url.scheme(), "http" | "https") {
            return false;
        }
        let Some(port) = url.port_or_known_default() else { return false };
        match address::in_url(url) {
            Some(address) => self.has_address(address, port),
            None => url.domain().is_some_and(|name| self.has_name(name, port)),
        }
    }

    pub(super) fn has_name(&self, name: &str, port: u16) -> bool {
        self.has_port(port)
            && match &self.hosts {
                Hosts::Name(own) => name == own,
                Hosts::Subdomains(parent) => is_under(name, parent),
                Hosts::Address(_) | Hosts::Range(_) => false,
            }
    }

    pub(super) fn has_address(&self, address: IpAddr, port: u16) -> bool {
        let address = address.to_canonical();
        self.has_port(port)
            && match &self.hosts {
                Hosts::Address(own) => address == *own,
                Hosts::Range(range) => range.contains(&address),
                Hosts::Name(_) | Hosts::Subdomains(_) => false,
            }
    }

    pub(super) fn is_one_host(&self) -> bool {
        matches!(self.hosts, Hosts::Name(_) | Hosts::Address(_))
    }

    fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }
}

fn is_under(name: &str, parent: &str) -> bool {
    name.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_only_narrower_ones() -> Result<(), GrantError> {
        for (wide, narrow) in [
            ("*.example.com", "a.example.com:443"),
            ("*.example.com", "*.a.example.com"),
            ("example.com", "EXAMPLE.com:80"),
            ("10.0.0.0/8", "10.1.0.0/16"),
            ("10.0.0.0/8", "10.1.2.3"),
        ] {
            let wide: HostPattern = wide.parse()?;
            let narrow: HostPattern = narrow.parse()?;
            assert!(wide.covers(&narrow) && wide.covers(&wide) && !narrow.covers(&wide), "{wide}");
        }
        assert!(!"*.example.com".parse::<HostPattern>()?.covers(&"example.com".parse()?));
        Ok(())
    }

    #[test]
    fn a_pattern_allows_its_host_and_no_lookalike() -> Result<(), Box<dyn std::error::Error>> {
        for (pattern, url, expected) in [
            ("Example.com", "https://EXAMPLE.com:8443/a", true),
            ("example.com", "https://badexample.com", false),
            ("example.com", "https://a.example.com", false),
            ("example.com", "https://example.com@other.test", false),
            ("example.com", "ftp://example.com", false),
            ("*.example.com", "https://a.b.example.com", true),
            ("*.example.com", "https://example.com", false),
            ("example.com:80", "http://example.com", true),
            ("example.com:80", "https://example.com", false),
            ("[::1]:9090", "http://[0::1]:9090", true),
            ("10.1.0.0/16", "http://10.1.2.3:81", true),
            ("10.1.0.0/16", "http://10.2.2.3", false),
            ("::/0", "http://[::ffff:10.1.2.3]", false),
        ] {
            assert_eq!(
                pattern.parse::<HostPattern>()?.matches(&url.parse()?),
                expected,
                "{pattern} {url}"
            );
        }
        for pattern in
            ["", "*", "https://example.com", "example.com/api", "example.com:port", "*.0.0.1"]
        {
            assert!(pattern.parse::<HostPattern>().is_err(), "{pattern}");
        }
        Ok(())
    }
}
