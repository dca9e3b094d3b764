//! Namespaces, TLS, keys, and servers that are not there.

use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::*;

/// Puts TLS in front of a server, and gives its own address and its authority.
async fn with_tls(server: String) -> (String, String) {
    let (mut settings, authority) = tls();
    settings.alpn_protocols = vec![b"h2".into()];
    let (acceptor, listener) =
        (TlsAcceptor::from(Arc::new(settings)), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((outside, _)) = listener.accept().await {
            let (outside, inside) = (acceptor.accept(outside), TcpStream::connect(server.clone()));
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut outside.await?, &mut inside.await?).await
            });
        }
    });
    (address, authority)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn settings_are_heeded_and_what_stands_in_the_way_is_named_without_the_key() {
    let mut cluster = Cluster::new(counting(1));
    let _worker = cluster.worker(&["--namespace", "other", "--task-queue", "slow lane"]);
    let (secure, authority) = with_tls(cluster.server.address.clone()).await;
    cluster.project.write("authority.pem", authority);
    cluster.project.write("bad.toml", format!("[profile.default]\napi_key = {PASSWORD}"));
    cluster.project.variables = [
        ("TEMPORAL_API_KEY", PASSWORD),
        ("TEMPORAL_NAMESPACE", "other"),
        ("TEMPORAL_TASK_QUEUE", "slow lane"),
    ]
    .map(|(name, value)| (name, value.into()))
    .into();
    let run = |address: &str, variables: &[(&str, &str)]| {
        Project::output(
            cluster
                .project
                .command(&["run", ".", "Begin.", "--temporal", address])
                .envs(variables.iter().copied()),
        )
    };
    let trust = ("TEMPORAL_TLS_SERVER_CA_CERT_PATH", "authority.pem");
    assert_has(run(&secure, &[trust]).stdout, "Count 1");

    let nobody = format!("127.0.0.1:{}", free_ports::<1>()[0]);
    let plain = ("TEMPORAL_TLS", "false");
    let database = format!("postgres://tester:{PASSWORD}@{nobody}/chats");
    let mut worker =
        cluster.project.command(&["worker", ".", "--temporal", &cluster.server.address]);
    for (output, reason) in [
        (run(&secure, &[]), "certificate".to_owned()),
        (run(&secure, &[trust, ("TEMPORAL_NAMESPACE", "absent")]), "absent is not found".into()),
        (run(&secure, &[("TEMPORAL_CONFIG_FILE", "bad.toml")]), "line 2".into()),
        (run(&nobody, &[]), format!("cannot use Temporal at {nobody}: Connection refused")),
        (run(&format!("me:{PASSWORD}@{nobody}"), &[]), "set TEMPORAL_API_KEY".into()),
        (
            Project::output(worker.envs([plain, ("FOLKMOOT_STORE", &database)])),
            "Connection refused".into(),
        ),
    ] {
        output.assert_fails(1, &reason);
        assert!(!output.stderr.contains(PASSWORD), "{output:?}");
    }
    assert_eq!(
        cluster.project.cli(&["runs", "list", "--json"]).stdout.matches("Begin.").count(),
        1
    );
}
