//! Decides when a connection must be encrypted and its server verified.

use std::net::IpAddr;

use sqlx::postgres::PgConnectOptions;
use url::Url;

/// Whether the database is on another host, and its URL has no `sslmode` of its own.
/// `address` is `PGHOSTADDR`, to which the driver connects unless the URL has a `hostaddr`.
pub(super) fn must_verify(url: &Url, options: &PgConnectOptions, address: Option<&str>) -> bool {
    let setting = |name: &str| url.query_pairs().filter(|(key, _)| key == name).last();
    if setting("sslmode").or(setting("ssl-mode")).is_some() || options.get_socket().is_some() {
        return false;
    }
    let is_address_local = match setting("hostaddr") {
        Some((_, address)) => is_local(&address),
        None => address.is_none_or(is_local),
    };
    !(is_address_local && is_local(options.get_host()))
}

/// This does no DNS lookup, because whoever answered it could then turn verification off.
fn is_local(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.starts_with('/')
        || host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_host_or_the_url_itself_turns_verification_off()
    -> Result<(), Box<dyn std::error::Error>> {
        for (rest, address, expected) in [
            ("db.example.com/chats", None, true),
            ("192.0.2.1/chats", None, true),
            ("localhost.example.com/chats", None, true),
            ("db.example.com/chats?sslmod=disable", None, true),
            ("db.example.com/chats?password=sslmode%3Ddisable", None, true),
            ("localhost/chats?host=db.example.com", None, true),
            ("localhost/chats?hostaddr=192.0.2.1", None, true),
            ("localhost/chats", Some("192.0.2.1"), true),
            ("db.example.com/chats?sslmode=disable", None, false),
            ("db.example.com/chats?ssl-mode=require", None, false),
            ("localhost/chats", None, false),
            ("127.0.0.1/chats", None, false),
            ("[::1]/chats", None, false),
            ("%2Frun%2Fpostgresql/chats", None, false),
        ] {
            let url = format!("postgres://{rest}");
            assert_eq!(must_verify(&url.parse()?, &url.parse()?, address), expected, "{url}");
        }
        Ok(())
    }
}
