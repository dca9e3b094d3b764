//! Namespaces, TLS, keys, and servers that cannot be reached.

use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::*;

/// Puts TLS in front of a server, and returns its own address and its certificate authority.
async fn with_tls(server: String) -> (String, String) {
    let (mut settings, authority) = tls();
    settings.alpn_protocols = vec![b"h2".into()];
    let acceptor = TlsAcceptor::from(Arc::new(settings));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((outside, _)) = listener.accept().await {
            let outside = acceptor.accept(outside);
            let inside = TcpStream::connect(server.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut outside.await?, &mut inside.await?).await
            });
        }
    });
    (address, authority)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn settings_take_effect_and_errors_give_the_cause_and_never_the_key() {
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

    let closed_port = format!("127.0.0.1:{}", free_ports::<1>()[0]);
    let plain = ("TEMPORAL_TLS", "false");
    let database = format!("postgres://tester:{PASSWORD}@{closed_port}/chats");
    let mut worker =
        cluster.project.command(&["worker", ".", "--temporal", &cluster.server.address]);
    for (output, reason) in [
        (run(&secure, &[]), "certificate".to_owned()),
        (run(&secure, &[trust, ("TEMPORAL_NAMESPACE", "absent")]), "absent is not found".into()),
        (run(&secure, &[("TEMPORAL_CONFIG_FILE", "bad.toml")]), "line 2".into()),
        (
            run(&closed_port, &[]),
            format!("cannot use Temporal at {closed_port}: Connection refused"),
        ),
        (run(&format!("me:{PASSWORD}@{closed_port}"), &[]), "set TEMPORAL_API_KEY".into()),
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
