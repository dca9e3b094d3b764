//! Names are looked up by a scripted resolver. A test that fetches has it answer only with the
//! addresses of the test's own servers, so a broken guard could reach nothing else.

use std::{
    collections::VecDeque,
    io,
    net::{IpAddr, SocketAddr},
};

use async_trait::async_trait;
use reqwest::Method;
use tokio::{
    io::{AsyncReadExt as _, AsyncWriteExt as _},
    net::TcpListener,
    sync::mpsc,
};

use super::{policy::Resolver, *};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Returns each answer once, and then fails every lookup.
struct ScriptedResolver(Mutex<VecDeque<Vec<IpAddr>>>);

#[async_trait]
impl Resolver for ScriptedResolver {
    async fn resolve(&self, _: &str) -> io::Result<Vec<IpAddr>> {
        self.0.lock().pop_front().ok_or(io::ErrorKind::NotFound.into())
    }
}

/// Spaces separate the grants, and the addresses in each answer.
fn policy(grants: &str, answers: &[&str]) -> NetworkPolicy {
    let answer =
        |text: &&str| text.split(' ').map(|address| address.parse().expect("an address")).collect();
    NetworkPolicy {
        hosts: grants.split(' ').map(|host| host.parse().expect("a host")).collect(),
        table: "[code]".into(),
        resolver: Box::new(ScriptedResolver(Mutex::new(answers.iter().map(answer).collect()))),
    }
}

fn network(policy: NetworkPolicy, proxy: Option<SocketAddr>) -> Network {
    let proxy = proxy.map(|address| format!("http://ann:pass@{address}")).unwrap_or_default();
    Network {
        policy: Arc::new(policy),
        secrets: Arc::new([]),
        proxies: Matcher::builder().all(proxy).build(),
        clients: Mutex::default(),
    }
}

async fn get(network: &Network, url: String) -> std::result::Result<Response, FetchError> {
    network.fetch(Request::new(Method::GET, url.parse().expect("a URL"))).await
}

/// Answers every request with these headers, forwards nothing, and passes the request to the test.
async fn serve(at: &str, headers: &'static str) -> Result<(SocketAddr, mpsc::Receiver<String>)> {
    let listener = TcpListener::bind(at).await?;
    let address = listener.local_addr()?;
    let (sender, requests) = mpsc::channel(8);
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let mut request = [0; 4096];
            let length = stream.read(&mut request).await.unwrap_or(0);
            _ = sender.send(String::from_utf8_lossy(&request[..length]).into_owned()).await;
            let head = format!("HTTP/1.1 200 OK\r\n{headers}connection: close\r\n\r\n");
            _ = stream.write_all(head.as_bytes()).await;
        }
    });
    Ok((address, requests))
}

#[tokio::test]
async fn a_wildcard_reaches_public_addresses_and_a_name_private_ones_too() {
    let public = "203.0.113.7 172.32.0.1 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::cb00:7107";
    let private = "10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1 198.18.0.1 224.0.0.1 fd12::1 \
                   fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:101::1 2001::1";
    let local = "127.0.0.1 127.9.9.9 0.0.0.0 169.254.169.254 100.100.100.200 ::1 :: fe80::1 \
                 fd00:ec2::254 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::127.0.0.1 64:ff9b::7f00:1";
    for (addresses, by_wildcard, by_name) in
        [(public, true, true), (private, false, true), (local, false, false)]
    {
        for address in addresses.split(' ') {
            for (grant, expected) in [("*.site.test", by_wildcard), ("a.site.test", by_name)] {
                let allowed = policy(grant, &[address]).allowed_addresses("a.site.test", 443).await;
                assert_eq!(allowed.is_ok(), expected, "{grant} at {address}");
            }
        }
    }
}

#[tokio::test]
async fn a_grant_can_spell_an_address_out() {
    for (grants, name, address, expected) in [
        ("*.site.test 10.0.0.0/8", "a.site.test", "10.1.2.3", true),
        ("*.site.test 10.0.0.0/8", "a.site.test", "192.168.0.1", false),
        ("*.site.test a.site.test:81", "a.site.test", "10.1.2.3", false),
        ("a.test 127.0.0.1:80", "a.test", "::ffff:127.0.0.1", true),
        ("a.test 127.0.0.1:81", "a.test", "127.0.0.1", false),
        ("a.test localhost", "a.test", "127.0.0.1", false),
        ("localhost", "localhost", "::1", true),
        ("localhost", "localhost", "169.254.169.254", false),
        ("*.localhost", "a.localhost", "127.0.0.1", true),
        ("*.localhost", "a.localhost", "203.0.113.7", false),
        ("localhost.test", "localhost.test", "127.0.0.1", false),
    ] {
        let allowed = policy(grants, &[address]).allowed_addresses(name, 80).await;
        assert_eq!(allowed.is_ok(), expected, "{grants}: {name} at {address}");
    }
}

#[tokio::test]
async fn of_several_addresses_only_the_allowed_are_tried() -> Result {
    let policy = policy("*.site.test", &["10.0.0.1 203.0.113.7 ::1"]);
    assert_eq!(
        policy.allowed_addresses("a.site.test", 80).await?,
        [IpAddr::from([203, 0, 113, 7])]
    );
    Ok(())
}

#[tokio::test]
async fn a_name_that_changes_its_address_is_checked_at_each_connection() -> Result {
    let (other, mut at_other) = serve("127.0.0.1:0", "").await?;
    let (granted, mut at_granted) = serve(&format!("127.0.0.2:{}", other.port()), "").await?;
    let network = network(policy(&format!("a.test {granted}"), &["127.0.0.2", "127.0.0.1"]), None);
    let url = format!("http://a.test:{}/", granted.port());

    get(&network, url.clone()).await?;
    let Err(FetchError::Denied(denial)) = get(&network, url).await else { panic!("not denied") };
    assert!(denial.ends_with(&format!("http = [\"{other}\"] under [code] would allow it")));
    assert!(at_granted.try_recv().is_ok() && at_other.try_recv().is_err());
    Ok(())
}

#[tokio::test]
async fn an_address_that_is_granted_on_one_port_is_not_reached_on_another() -> Result {
    let (granted, _at_granted) = serve("127.0.0.1:0", "").await?;
    let (other, mut at_other) = serve("127.0.0.1:0", "").await?;
    let network = network(policy(&format!("a.test {granted}"), &["127.0.0.1"; 2]), None);
    get(&network, format!("http://a.test:{}/", granted.port())).await?;
    let refused = get(&network, format!("http://a.test:{}/", other.port())).await;
    assert!(matches!(refused, Err(FetchError::Denied(_))) && at_other.try_recv().is_err());
    Ok(())
}

#[tokio::test]
async fn what_a_proxy_might_take_to_a_private_address_is_refused() -> Result {
    for (grant, url, answers, expected) in [
        ("*.site.test", "https://a.site.test", &["203.0.113.7"][..], true),
        ("*.site.test", "https://a.site.test", &["203.0.113.7 10.0.0.1"], false),
        ("*.site.test", "https://a.site.test", &[], false),
        ("*.site.test", "http://a.site.test", &["203.0.113.7"], false),
        ("a.site.test", "http://a.site.test", &[], true),
        ("a.site.test", "https://a.site.test", &["169.254.169.254"], false),
    ] {
        let checked = policy(grant, answers).check_for_proxy(&url.parse()?).await;
        assert_eq!(checked.is_ok(), expected, "{grant}: {url} at {answers:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_proxy_gets_only_checked_requests_and_none_for_this_machine() -> Result {
    let (proxy, mut at_proxy) = serve("127.0.0.1:0", "").await?;
    let (site, mut at_site) = serve("127.0.0.1:0", "").await?;
    let network = network(policy("a.test localhost", &["127.0.0.1"; 2]), Some(proxy));
    let url = |name| format!("http://{name}:{}/", site.port());

    assert!(matches!(get(&network, url("a.test")).await, Err(FetchError::Denied(_))));
    get(&network, url("localhost")).await?;
    assert!(at_site.try_recv().is_ok() && at_proxy.try_recv().is_err());

    get(&network, url("a.test")).await?;
    let request = at_proxy.try_recv()?;
    assert!(request.starts_with("GET http://a.test:") && request.contains("Basic "), "{request}");
    Ok(())
}

#[tokio::test]
async fn a_compressed_answer_to_a_secret_is_refused() -> Result {
    let (site, _requests) = serve("127.0.0.1:0", "content-encoding: gzip\r\n").await?;
    let mut network = network(policy(&site.to_string(), &[]), None);
    get(&network, format!("http://{site}/")).await?;
    network.secrets = Arc::new([Secret::query(&site.to_string(), "key", "a-long-secret")?]);
    let error = get(&network, format!("http://{site}/")).await.expect_err("it is refused");
    assert!(error.to_string().contains("compressed"), "{error}");
    Ok(())
}

#[tokio::test]
async fn a_secret_of_several_lines_is_redacted_from_a_body_that_comes_line_by_line() -> Result {
    let pieces = ["<first-line\n", "second-line>\n"].map(Ok::<_, std::io::Error>);
    let body = reqwest::Body::wrap_stream(futures_util::stream::iter(pieces));
    let secret = Secret::query("example.com", "key", "first-line\nsecond-line")?;
    let response = http::Response::new(body).into();
    let incoming = Incoming::new(response, "https://example.com".parse()?, Arc::new([secret]));
    assert_eq!(incoming.into_whole().await?.body(), b"<[redacted]>\n");
    Ok(())
}
