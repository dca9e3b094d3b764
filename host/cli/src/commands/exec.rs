use std::{
    io::{self, Write as _},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use bytesize::ByteSize;
use folkmoot_host::{Error, Execution, ExecutionRequest, Executor as _, SandboxOptions};
use tokio::sync::mpsc;

use super::{CANCELLED, host, on_interrupt, read_text};
use crate::{
    Usage,
    terminal::{self, Lines},
};

/// Run Python in the sandbox
///
/// Exits with the script's own status, or 137 if a limit stopped it.
#[derive(clap::Args)]
pub(crate) struct Exec {
    /// The script; - reads it from stdin
    #[arg(required_unless_present = "code", conflicts_with = "code")]
    file: Option<PathBuf>,

    /// The script's source
    #[arg(short = 'c', allow_hyphen_values = true)]
    code: Option<String>,

    /// The script's arguments
    #[arg(last = true)]
    arguments: Vec<String>,

    /// The folder that it works in [default: a new one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    grants: Grants,

    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Grants, each of which may be repeated")]
struct Grants {
    /// Add a pure-Python package
    #[arg(long, value_name = "NAME")]
    package: Vec<String>,

    /// Add a font for charts
    #[arg(long, value_name = "FILE")]
    font: Vec<PathBuf>,

    /// Let it read DIR at PATH, as in /data=./sales
    #[arg(long, value_name = "PATH=DIR", value_parser = pair)]
    mount: Vec<(String, String)>,

    /// Let it fetch from this host
    #[arg(long, value_name = "HOST")]
    http: Vec<String>,

    /// Give it an environment variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// About one unit an instruction
    #[arg(long, value_name = "N", default_value_t = 500_000_000_000)]
    fuel: u64,

    /// Memory, the interpreter's own included
    #[arg(long, value_name = "SIZE", default_value = "1GiB")]
    memory: ByteSize,

    /// Time, sleeps included
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = humantime::parse_duration)]
    timeout: Duration,

    /// Space in the workspace and the temporary folder
    #[arg(long, value_name = "SIZE", default_value = "1GiB")]
    disk: ByteSize,

    /// Files and folders in the same
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_files: u64,

    /// Output kept of each stream; the middle of more is left out
    #[arg(long, value_name = "SIZE", default_value = "1MiB")]
    output: ByteSize,
}

impl Exec {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let (name, code) = match (&self.file, &self.code) {
            (Some(file), _) => {
                let code = read_text(file)
                    .map_err(|error| Usage(format!("cannot read {}: {error}", file.display())))?;
                (
                    file.file_name()
                        .filter(|name| *name != "-")
                        .map(|name| name.to_string_lossy().into_owned()),
                    code,
                )
            }
            (None, code) => (None, code.clone().unwrap_or_default()),
        };
        let host = host()?;
        let sandbox = host.sandbox(self.options()?).await?;
        let workspace = self.workspace.clone().unwrap_or_else(|| host.new_workspace());
        let mut job = ExecutionRequest::new(&code, &workspace);
        job.argv = name.into_iter().chain(job.argv).take(1).chain(self.arguments).collect();

        let (interrupt, mut interrupted) = mpsc::channel(1);
        on_interrupt(move || _ = interrupt.try_send(()))?;
        let execution = tokio::select! {
            execution = sandbox.execute(job) => Some(execution),
            _ = interrupted.recv() => None,
        };
        if self.workspace.is_none() {
            // Succeeds only if the script left nothing.
            _ = std::fs::remove_dir(&workspace);
        }
        let Some(execution) = execution.transpose()? else { return Ok(ExitCode::from(CANCELLED)) };
        print(&execution, self.json)?;
        for file in &execution.files {
            terminal::note(&format!("wrote {}", workspace.join(file).display()));
        }
        Ok(ExitCode::from(execution.exit_code as u8))
    }

    fn options(&self) -> Result<SandboxOptions, Error> {
        let Self { grants, limits, .. } = self;
        let options = SandboxOptions::default()
            .fuel(limits.fuel)
            .memory(limits.memory.0)
            .timeout(limits.timeout)
            .disk(limits.disk.0)
            .max_files(limits.max_files)
            .output(limits.output.0);
        let options = grants.font.iter().fold(options, SandboxOptions::font);
        let options =
            grants.env.iter().fold(options, |options, (name, value)| options.env(name, value));
        let options =
            grants.package.iter().try_fold(options, |options, name| options.package(name))?;
        let options = grants.http.iter().try_fold(options, |options, host| options.http(host))?;
        grants.mount.iter().try_fold(options, |options, (at, folder)| options.mount(at, folder))
    }
}

fn print(execution: &Execution, json: bool) -> io::Result<()> {
    if json {
        return writeln!(io::stdout(), "{}", serde_json::to_string(execution)?);
    }
    io::stdout().write_all(Lines(&execution.stdout).to_string().as_bytes())?;
    io::stdout().flush()?;
    io::stderr().write_all(Lines(&execution.stderr).to_string().as_bytes())
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(left, right)| (left.into(), right.into())).ok_or("it needs an =")
}
