//! Certificates for servers on loopback.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
};
use rustls::{ServerConfig, crypto::aws_lc_rs::default_provider, pki_types::PrivateKeyDer};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};
use tokio_rustls::TlsAcceptor;

use super::{HttpServer, Project};

/// Serves a site over TLS until the returned runtime is dropped, and has the project trust its
/// certificate. Also returns its URL.
pub(crate) fn serve_over_tls(site: &HttpServer, project: &mut Project) -> (Runtime, String) {
    let (config, authority) = tls();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    project.write("ca.pem", authority);
    project.variables.push(("SSL_CERT_FILE", project.path("ca.pem").display().to_string()));
    let address = site.address.clone();
    runtime.spawn(async move {
        while let Ok((outer, _)) = listener.accept().await {
            let Ok(mut outer) = acceptor.accept(outer).await else { continue };
            let mut inner = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut outer, &mut inner).await });
        }
    });
    (runtime, url)
}

/// Returns the TLS settings of a server at 127.0.0.1, and the PEM of the new certificate authority
/// that signed its certificate.
pub(crate) fn tls() -> (ServerConfig, String) {
    let authority = authority();
    let (certificate, key) = loopback_certificate(&authority);
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key)
        .unwrap();
    (config, authority.pem())
}

/// Creates a certificate authority that nobody trusts yet.
pub(crate) fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "A test's authority");
    CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap()
}

/// Creates a certificate for 127.0.0.1, and its key.
pub(crate) fn loopback_certificate(authority: &CertifiedIssuer<KeyPair>) -> (Certificate, KeyPair) {
    let key = KeyPair::generate().unwrap();
    let parameters = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    (parameters.signed_by(&key, authority).unwrap(), key)
}
