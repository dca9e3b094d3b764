//! Has the user's `uv` or `pip` fetch wheels, with its own index, proxies and resolver.

use std::{
    fs::{self, File},
    io,
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use walkdir::WalkDir;
use wasmtime::{Result, bail, ensure};

const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Each client, with what makes it choose wheels that have no native code.
const CLIENTS: [&str; 3] = [
    "uv pip install --no-cache --python-platform wasm32-pyodide2024",
    "pip3 install --no-compile --no-user --disable-pip-version-check --platform any",
    "python3 -m pip install --no-compile --no-user --disable-pip-version-check --platform any",
];
/// Wheels alone: building from source would run a package's own code, on the host.
const COMMON: &str =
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

/// Unpacks wheels into `target` under a folder of its own.
pub(super) struct Installer<'a> {
    folder: &'a Path,
}

impl<'a> Installer<'a> {
    pub(super) fn new(folder: &'a Path, requirements: &str) -> Result<Self> {
        fs::write(folder.join("requirements.txt"), requirements)?;
        fs::create_dir(folder.join("downloads"))?;
        Ok(Self { folder })
    }

    /// `progress` hears of the bytes that have come so far.
    pub(super) fn install(&self, options: &[&str], progress: impl Fn(u64)) -> Result<()> {
        let (mut client, started) = (self.start(options)?, Instant::now());
        let status = loop {
            if let Some(status) = client.try_wait()? {
                break status;
            }
            if started.elapsed() > TIMEOUT {
                client.kill()?;
                bail!("it did not finish in 30 minutes");
            }
            let downloads = WalkDir::new(self.folder.join("downloads")).into_iter().take(1000);
            let found = downloads.filter_map(|entry| entry.ok()?.metadata().ok());
            progress(found.filter(|found| found.is_file()).map(|file| file.len()).sum());
            std::thread::sleep(Duration::from_millis(100));
        };
        let log = String::from_utf8_lossy(&fs::read(self.folder.join("log"))?).into_owned();
        let lines: Vec<_> = log
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| folkmoot_core::types::text::shorten(line, 300))
            .collect();
        ensure!(status.success(), "{}", lines[lines.len().saturating_sub(6)..].join("\n"));
        Ok(())
    }

    fn start(&self, options: &[&str]) -> Result<Child> {
        for client in CLIENTS {
            let (program, arguments) = client.split_once(' ').unwrap_or_default();
            let mut command = Command::new(program);
            command.args(arguments.split(' ').chain(COMMON.split(' '))).args(options);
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
