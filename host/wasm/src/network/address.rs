//! Classifies addresses as public, private or local.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Public,
    /// Not routed on the internet, and not local.
    Private,
    /// Loopback, link-local, or a cloud's metadata service.
    Local,
}

impl Scope {
    pub(super) fn of(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            // Connecting to 0.0.0.0 reaches this machine.
            [0 | 127, ..] | [169, 254, ..] => Self::Local,
            // The metadata services of Alibaba, Azure and Oracle.
            [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192] => Self::Local,
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Self::Private,
            // Carrier-grade NAT, protocol assignments, benchmarking, and multicast and above.
            [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..] => {
                Self::Private
            }
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let embedded_v4 = |high, low| Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low));
        match address.segments() {
            // IPv4-compatible (which covers `::` and `::1`), IPv4-mapped, NAT64 and 6to4.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => Self::of_v4(embedded_v4(high, low)),
            [0xfe80..=0xfebf, ..] => Self::Local,
            // The metadata services of AWS and Google.
            [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Self::Local,
            // Teredo.
            [0x2001, 0, ..] => Self::Private,
            [0x2000..=0x3fff, ..] => Self::Public,
            _ => Self::Private,
        }
    }
}

/// Returns the URL's host, if that is an address.
pub(super) fn in_url(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

/// Whether this is one of the names that RFC 6761 reserves for loopback.
pub(super) fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

pub(super) fn is_this_machine(url: &Url) -> bool {
    url.domain().is_some_and(is_localhost)
        || in_url(url).is_some_and(|address| address.is_loopback())
}
