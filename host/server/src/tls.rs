//! Serves TLS with a certificate from files, which are read again when they change.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use folkmoot_core::types::text::decode;
use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject as _},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tls_listener::TlsListener;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

/// A server's certificate and its key.
#[derive(Clone, Debug)]
pub struct Tls(Arc<ServerConfig>);

impl Tls {
    /// Reads a chain of certificates and its private key, both in PEM. If the files later change and
    /// cannot be used, `on_warning` is told, and the former certificate stays.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or the key is not the certificate's.
    pub fn from_files(
        certificate: PathBuf,
        key: PathBuf,
        on_warning: fn(&str),
    ) -> io::Result<Self> {
        let files = Files { certificate, key };
        let loaded = Loaded { modified: files.modified(), key: files.read()? };
        let resolver = Resolver { files, loaded: Mutex::new(loaded), on_warning };
        let mut config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(resolver));
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self(Arc::new(config)))
    }

    /// The listener has many handshakes under way at once, and drops one that takes ten seconds.
    pub(crate) fn listen(&self, listener: TcpListener) -> TlsListener<TcpListener, TlsAcceptor> {
        TlsListener::new(TlsAcceptor::from(Arc::clone(&self.0)), listener)
    }
}

#[derive(Debug)]
struct Resolver {
    files: Files,
    loaded: Mutex<Loaded>,
    on_warning: fn(&str),
}

#[derive(Debug)]
struct Loaded {
    /// When each file had last been changed, at the latest attempt to read them.
    modified: [Option<SystemTime>; 2],
    key: Arc<CertifiedKey>,
}

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let mut loaded = self.loaded.lock();
        let modified = self.files.modified();
        if loaded.modified != modified {
            loaded.modified = modified;
            match self.files.read() {
                Ok(key) => loaded.key = key,
                Err(error) => {
                    (self.on_warning)(&format!("keeping the former certificate: {error}"))
                }
            }
        }
        Some(Arc::clone(&loaded.key))
    }
}

#[derive(Debug)]
struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

impl Files {
    fn modified(&self) -> [Option<SystemTime>; 2] {
        [&self.certificate, &self.key].map(|path| path.metadata().ok()?.modified().ok())
    }

    fn read(&self) -> io::Result<Arc<CertifiedKey>> {
        let chain = read_text(&self.certificate)?;
        let chain = match CertificateDer::pem_slice_iter(chain.as_bytes()).collect() {
            Ok(chain) if !Vec::is_empty(&chain) => chain,
            _ => return Err(invalid(&self.certificate, "it is not a certificate in PEM")),
        };
        let key = PrivateKeyDer::from_pem_slice(read_text(&self.key)?.as_bytes())
            .map_err(|_| invalid(&self.key, "it is not a private key in PEM, with no password"))?;
        let key = CertifiedKey::from_der(chain, key, &default_provider()).map_err(|error| {
            let certificate = self.certificate.display();
            invalid(&self.key, format!("it cannot be used with {certificate}: {error}"))
        })?;
        Ok(Arc::new(key))
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path).map_err(|error| invalid(path, error))?;
    decode(&bytes).map_err(|_| invalid(path, "it is not in PEM"))
}

fn invalid(path: &Path, reason: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{}: {reason}", path.display()))
}
