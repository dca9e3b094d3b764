//! Fetches wheels with the user's `uv` or `pip`, and so with its index, proxies and resolver.

use std::{
    env,
    fs::{self, File},
    iter,
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use folkmoot_core::types::text::shorten;
use walkdir::WalkDir;
use wasmtime::{Result, bail, ensure, error::Context as _};

const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The commands to try, in order.
const CLIENTS: [&str; 3] = [
    "uv pip install --no-cache",
    "pip3 install --no-compile --no-user --disable-pip-version-check",
    "python3 -m pip install --no-compile --no-user --disable-pip-version-check",
];
/// Only wheels are allowed, because building from source would run a package's code on the host.
const COMMON_OPTIONS: &str = "--only-binary :all: --target target --requirement requirements.txt";

/// The wheels that may be chosen.
#[derive(Clone, Copy)]
pub(super) enum Platform {
    /// Those with no native code.
    Pure,
    /// Those too whose native code can be linked into the interpreter.
    Emscripten,
    /// Those for this machine, which are only ever looked up.
    Native,
}

impl Platform {
    fn options(self, is_uv: bool) -> &'static str {
        match self {
            // uv has no platform for pure wheels, so this is one for which hardly any are built.
            // Pyodide's would leave out the dependencies that a package has outside a browser.
            Self::Pure if is_uv => {
                "--python-version 3.15 --python-platform x86_64-apple-ios-simulator"
            }
            Self::Pure => "--python-version 3.15 --platform any",
            Self::Emscripten if is_uv => {
                "--python-version 3.14 --python-platform wasm32-pyemscripten_2026_0"
            }
            Self::Emscripten => "--python-version 3.14 --platform pyemscripten_2026_0_wasm32",
            Self::Native => "--python-version 3.14",
        }
    }
}

pub(super) fn is_available() -> bool {
    find_client(Platform::Emscripten).is_some()
}

/// Returns the first client that is installed and knows the platform, as an older uv does not.
fn find_client(platform: Platform) -> Option<Command> {
    let command = |(folder, client): (&Path, &str)| {
        let (program, arguments) = client.split_once(' ').unwrap_or_default();
        let mut command = Command::new(folder.join(program));
        command.args(arguments.split(' ')).args(platform.options(program == "uv").split(' '));
        command.stdin(Stdio::null());
        command
    };
    let works = |client: &(&Path, &str)| {
        command(*client).arg("--help").output().is_ok_and(|help| help.status.success())
    };
    // The wheel puts this program beside its environment's own pip, which need not be on the PATH.
    let own_path = env::current_exe().unwrap_or_default();
    let folders = iter::once(Path::new("")).chain(own_path.parent());
    folders.flat_map(|folder| CLIENTS.map(|client| (folder, client))).find(works).map(command)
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
    pub(super) fn install(
        &self,
        platform: Platform,
        options: &[&str],
        on_progress: impl Fn(u64),
    ) -> Result<()> {
        let mut client = self.start(platform, options)?;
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

    /// Returns the client's report of the versions that it would install for an ordinary Python.
    pub(super) fn dry_run(&self) -> Result<String> {
        self.install(Platform::Native, &["--dry-run", "--no-deps"], drop)?;
        let [output, log] = ["output", "log"].map(|name| fs::read(self.folder.join(name)));
        Ok(String::from_utf8_lossy(&[output?, log?].join(&b'\n')).into())
    }

    fn start(&self, platform: Platform, options: &[&str]) -> Result<Child> {
        let mut command = find_client(platform)
            .context("neither uv nor pip is installed, or there is only a uv that is too old")?;
        command.args(COMMON_OPTIONS.split(' ')).args(options);
        command.current_dir(self.folder).env("TMPDIR", self.folder.join("downloads"));
        command.stdout(File::create(self.folder.join("output"))?);
        command.stderr(File::create(self.folder.join("log"))?);
        Ok(command.spawn()?)
    }
}
