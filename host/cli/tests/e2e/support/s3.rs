//! SeaweedFS on loopback, as an S3 server with one bucket and one pair of keys.

use std::{fs, process::Command};

use serde_json::json;
use tempfile::TempDir;

use super::{Daemon, PASSWORD, free_ports, wait_until};

pub(crate) struct S3 {
    _process: Daemon,
    _folder: TempDir,
    url: String,
}

impl S3 {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let ports = free_ports::<8>();
        let keys = json!({ "accessKey": "tester", "secretKey": PASSWORD });
        let tester = json!({ "name": "tester", "credentials": [keys], "actions": ["Admin"] });
        fs::write(folder.path().join("keys.json"), json!({ "identities": [tester] }).to_string())
            .unwrap();
        let flags = "server -dir=. -ip=127.0.0.1 -master.telemetry=false \
                     -master.volumeSizeLimitMB=64 -volume.max=32 -s3 -s3.config=keys.json \
                     -s3.port.iceberg=0";
        let port_flags = ["s3", "master", "volume", "filer"]
            .into_iter()
            .flat_map(|name| [format!("-{name}.port"), format!("-{name}.port.grpc")]);
        let mut weed = Command::new("weed");
        weed.current_dir(&folder)
            .args(flags.split(' '))
            .args(port_flags.zip(ports).map(|(flag, port)| format!("{flag}={port}")));
        let server = Self {
            _process: Daemon::start(&mut weed),
            _folder: folder,
            url: format!("http://127.0.0.1:{}", ports[0]),
        };
        assert!(
            wait_until(|| server.request("PUT", "chats").is_some()),
            "SeaweedFS does not start"
        );
        server
    }

    /// The environment variables that make Folkmoot keep its workspaces on this server.
    pub(crate) fn variables(&self) -> [(&'static str, String); 5] {
        [
            ("FOLKMOOT_WORKSPACES", "s3://chats/work spaces"),
            ("AWS_ENDPOINT", &self.url),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_ACCESS_KEY_ID", "tester"),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD),
        ]
        .map(|(name, value)| (name, value.into()))
    }

    /// How many objects the bucket holds.
    pub(crate) fn objects(&self) -> usize {
        self.request("GET", "chats").unwrap().matches("<Key>").count()
    }

    fn request(&self, method: &str, path: &str) -> Option<String> {
        let mut curl = Command::new("curl");
        curl.args([
            "--silent",
            "--fail",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "--request",
            method,
        ]);
        let output = curl
            .args(["--user", &format!("tester:{PASSWORD}"), &format!("{}/{path}", self.url)])
            .output()
            .unwrap();
        if !output.status.success() {
            return None;
        }
        Some(String::from_utf8(output.stdout).unwrap())
    }
}
