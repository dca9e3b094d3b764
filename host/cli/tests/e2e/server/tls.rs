//! HTTPS from a certificate's files.

use std::{io::Write as _, net::TcpStream};

use reqwest::Certificate;

use super::*;

const FLAGS: [&str; 4] = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"];

/// Writes a new certificate and key as Windows would, and returns a client that trusts only those.
fn renew(project: &Project) -> Client {
    let authority = authority();
    let (certificate, key) = loopback_certificate(&authority);
    for (name, pem) in [("cert.pem", certificate.pem()), ("key.pem", key.serialize_pem())] {
        project.write(name, format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    }
    let trusted = Certificate::from_pem(authority.pem().as_bytes()).unwrap();
    // Each request makes a new connection, and so sees the certificate of that moment.
    let client = Client::builder().no_proxy().tls_certs_only([trusted]).pool_max_idle_per_host(0);
    client.timeout(Duration::from_secs(120)).build().unwrap()
}

#[tokio::test]
async fn unfinished_handshakes_block_nobody_and_a_renewed_certificate_is_used() {
    let project = approval_project();
    let first = renew(&project);
    let server = ServeProcess::new(&project, &FLAGS);
    let address = server.url.strip_prefix("https://").unwrap();
    // One at a time, these would take longer than the client waits.
    let stalled = Vec::from_iter((0..20).map(|_| TcpStream::connect(address).unwrap()));
    for mut connection in &stalled {
        connection.write_all(&[0x16, 0x03]).unwrap();
    }
    let card = format!("{}/a2a/team/.well-known/agent-card.json", server.url);
    let body = send(first.get(&card)).await.body;
    assert_eq!(body["supportedInterfaces"][0]["url"], format!("{}/a2a/team", server.url));
    assert!(first.get(format!("http://{address}/healthz")).send().await.is_err());

    let second = renew(&project);
    assert_eq!(send(second.get(&card)).await.status, 200);
    project.write("key.pem", "half written");
    assert_eq!(send(second.get(&card)).await.status, 200);
}

#[test]
fn files_that_cannot_be_used_stop_the_server_from_starting() {
    let project = approval_project();
    let serve =
        |flags: &[&str]| project.cli(&[&["serve", ".", "--listen", "127.0.0.1:0"], flags].concat());
    serve(&FLAGS[..2]).assert_fails(2, "--tls-key");
    serve(&FLAGS).assert_fails(2, "cert.pem: No such file");
    renew(&project);
    serve(&["--tls-cert", "key.pem", "--tls-key", "key.pem"]).assert_fails(2, "not a certificate");
    serve(&["--tls-cert", "cert.pem", "--tls-key", "cert.pem"])
        .assert_fails(2, "not a private key");
    project.write("key.pem", loopback_certificate(&authority()).1.serialize_pem());
    serve(&FLAGS).assert_fails(2, "key.pem: it cannot be used with cert.pem");
}
