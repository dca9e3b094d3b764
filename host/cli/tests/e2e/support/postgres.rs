//! A PostgreSQL server on loopback, with a password and TLS.

use std::{
    env, fs,
    os::unix::{
        fs::{MetadataExt as _, PermissionsExt as _, chown},
        process::CommandExt as _,
    },
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicU32, Ordering},
};

use tempfile::TempDir;

use super::{assert_succeeds, authority, free_ports, tls::loopback_certificate};

/// If this variable holds a server's URL, each test keeps its runs in a new database on that server.
pub(crate) const TEST_SERVER: &str = "TEST_POSTGRES";
pub(crate) const PASSWORD: &str = "swordfish";

const NOBODY: u32 = 65534;

pub(crate) struct Postgres {
    folder: TempDir,
    /// The user that the server runs as if the tests run as root, which PostgreSQL refuses to be.
    user: Option<u32>,
    /// The server's URL, which names no database.
    pub(crate) url: String,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        let user = if is_root { Some(NOBODY) } else { None };
        chown(&folder, user, user).unwrap();
        let [port] = free_ports();
        let server =
            Self { folder, user, url: format!("postgres://tester:{PASSWORD}@127.0.0.1:{port}") };

        let authority = authority();
        let (certificate, key) = loopback_certificate(&authority);
        server.write("password", PASSWORD);
        let settings = [
            "--username=tester",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        ];
        assert_succeeds(server.program("initdb").args(settings));
        server.write("authority.pem", &authority.pem());
        server.write("data/server.crt", &certificate.pem());
        server.write("data/server.key", &key.serialize_pem());
        let settings = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nssl = on\nfsync = off"
        );
        server.write("data/postgresql.conf", &settings);
        server.control("start");
        server
    }

    /// The verb is `start`, `restart` or `stop`. The last two end the server as a crash would.
    pub(crate) fn control(&self, verb: &str) {
        assert_succeeds(self.program("pg_ctl").args([verb, "--mode=immediate", "--log=log"]));
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o600)).unwrap();
        chown(self.path(name), self.user, self.user).unwrap();
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(&self.folder).env("PGDATA", self.path("data"));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = self.program("pg_ctl").args(["stop", "--mode=immediate"]).output();
    }
}

/// Creates a database on a server, and returns its URL.
pub(crate) fn new_database(server: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
    psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
    format!("{server}/{name}")
}

/// Returns the URL of a new database, if the tests are being run against PostgreSQL.
pub(crate) fn test_database() -> Option<String> {
    env::var(TEST_SERVER).ok().map(|server| new_database(&server))
}

/// Runs a statement, and returns its rows, one on each line.
pub(crate) fn psql(url: &str, sql: &str) -> String {
    let mut psql = Command::new("psql");
    let output = psql
        .args([url, "--no-psqlrc", "-Atc", sql])
        .env("PGOPTIONS", "-c search_path=folkmoot")
        .output()
        .unwrap();
    assert!(output.status.success(), "{sql}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}
