//! Debian's `docker-registry`, on loopback.

use std::{fs, net::TcpStream, path::PathBuf, process::Command};

use serde_json::json;
use tempfile::TempDir;

use super::{Daemon, free_ports, wait_until};

/// The login of [`Registry::with_login`], and its line in a password file.
pub(crate) const REGISTRY_LOGIN: &str = "ann:open-sesame";
const PASSWORD_FILE: &str = "ann:$2b$04$YewP2o42JlT5Zet2HbQW7eUVoBftUxg/fDhuGw1ueUCcpeUTVgq.2\n";

pub(crate) struct Registry {
    /// The host and the port.
    pub(crate) address: String,
    _daemon: Daemon,
    folder: TempDir,
}

impl Registry {
    pub(crate) fn start() -> Self {
        Self::new(false)
    }

    pub(crate) fn with_login() -> Self {
        Self::new(true)
    }

    /// The file in which it keeps the blob with this digest.
    pub(crate) fn blob_file(&self, digest: &str) -> PathBuf {
        let hex = digest.trim_start_matches("sha256:");
        self.folder.path().join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    fn new(needs_login: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [port] = free_ports();
        let address = format!("127.0.0.1:{port}");
        let mut config = json!({
            "version": "0.1",
            "storage": { "filesystem": { "rootdirectory": folder.path() } },
            "http": { "addr": address, "relativeurls": true },
        });
        if needs_login {
            let path = folder.path().join("passwords");
            fs::write(&path, PASSWORD_FILE).unwrap();
            config["auth"] = json!({ "htpasswd": { "realm": "tests", "path": path } });
        }
        let config_file = folder.path().join("config.yml");
        fs::write(&config_file, config.to_string()).unwrap();
        let daemon = Daemon::start(Command::new("docker-registry").arg("serve").arg(config_file));
        assert!(wait_until(|| TcpStream::connect(&address).is_ok()), "{}", daemon.output());
        Self { address, _daemon: daemon, folder }
    }
}
