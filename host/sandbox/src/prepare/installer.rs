//! Fetches wheels with the user's `uv` or `pip`, and so with its index, proxies and resolver.

use std::{
    fs::{self, File},
    io,
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use folkmoot_core::types::text::shorten;
use walkdir::WalkDir;
use wasmtime::{Result, bail, ensure};

const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The commands to try, each with the options that make it choose wheels with no native code.
const CLIENTS: [&str; 3] = [
    "uv pip install --no-cache --python-platform wasm32-pyodide2024",
    "pip3 install --no-compile --no-user --disable-pip-version-check --platform any",
    "python3 -m pip install --no-compile --no-user --disable-pip-version-check --platform any",
];
/// Only wheels are allowed, because building from source would run a package's code on the host.
const COMMON_OPTIONS: &str =
    "--only-binary :all: --python-version 3.15 --target target --requirement requirements.txt";

pub(super) fn is_available() -> bool {
    CLIENTS.iter().filter_map(|client| client.split_once(' ')).any(|(program, arguments)| {
        let help = Command::new(program)
            .args(arguments.split(' '))
            .arg("--help")
            .stdin(Stdio::null())
            .output();
        help.is_ok_and(|help| help.status.success())
    })
}

/// Unpacks wheels into the subfolder `target` of a scratch folder.
pub(super) struct Installer<'a> {
    folder: &'a Path,
}

impl<'a> Installer<'a> {
    pub(super) fn new(folder: &'a Path, requirements: &str) -> Result<Self> {
        fs::write(folder.join("requirements.txt"), requirements)?;
        fs::create_dir(folder.join("downloads"))?;
        Ok(Self { folder })
    }

    /// Calls `on_progress` regularly with the number of bytes downloaded so far.
    pub(super) fn install(&self, options: &[&str], on_progress: impl Fn(u64)) -> Result<()> {
        let mut client = self.start(options)?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = client.try_wait()? {
                break status;
            }
            if started.elapsed() > TIMEOUT {
                client.kill()?;
                bail!("it did not finish in 30 minutes");
            }
            let downloads = WalkDir::new(self.folder.join("downloads")).into_iter().take(1000);
            let entries = downloads.filter_map(|entry| entry.ok()?.metadata().ok());
            on_progress(entries.filter(|entry| entry.is_file()).map(|file| file.len()).sum());
            std::thread::sleep(Duration::from_millis(100));
        };
        let log = String::from_utf8_lossy(&fs::read(self.folder.join("log"))?).into_owned();
        let lines: Vec<_> = log
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| shorten(line, 300))
            .collect();
        ensure!(status.success(), "{}", lines[lines.len().saturating_sub(6)..].join("\n"));
        Ok(())
    }

    fn start(&self, options: &[&str]) -> Result<Child> {
        for client in CLIENTS {
            let (program, arguments) = client.split_once(' ').unwrap_or_default();
            let mut command = Command::new(program);
            command.args(arguments.split(' ').chain(COMMON_OPTIONS.split(' '))).args(options);
            command.current_dir(self.folder).env("TMPDIR", self.folder.join("downloads"));
            match command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(File::create(self.folder.join("log"))?)
                .spawn()
            {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                started => return Ok(started?),
            }
        }
        bail!("neither uv nor pip is installed")
    }
}
