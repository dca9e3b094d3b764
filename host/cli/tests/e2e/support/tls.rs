//! Certificates for servers on loopback.

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
};
use rustls::{ServerConfig, crypto::aws_lc_rs::default_provider, pki_types::PrivateKeyDer};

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
pub(super) fn loopback_certificate(authority: &CertifiedIssuer<KeyPair>) -> (Certificate, KeyPair) {
    let key = KeyPair::generate().unwrap();
    let parameters = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    (parameters.signed_by(&key, authority).unwrap(), key)
}
