//! `folkmoot exec`.

use std::{
    io::{self, Write as _},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use bytesize::ByteSize;
use folkmoot_host::{Error, Execution, ExecutionRequest, Executor as _, SandboxOptions};
use tokio::sync::mpsc;

use crate::{
    exit::{self, UsageError},
    files::read_text,
    interrupt::on_interrupt,
    load,
    terminal::{self, EscapedLines},
};

/// Run Python, JavaScript or a shell script in the sandbox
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

    /// What it is written in [default: sh for a .sh file, js for .js, .mjs or .cjs, and otherwise python]
    #[arg(long, value_enum)]
    lang: Option<Language>,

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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    #[value(alias = "py")]
    Python,
    #[value(alias = "bash")]
    Sh,
    #[value(alias = "javascript", alias = "node")]
    Js,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Grants, each of which may be repeated")]
struct Grants {
    /// Add a pure-Python package
    #[arg(long, value_name = "NAME")]
    package: Vec<String>,

    /// Let it `pip install` this package, or with `any`, every package
    #[arg(long, value_name = "NAME")]
    install: Vec<String>,

    /// Add a font for charts
    #[arg(long, value_name = "FILE")]
    font: Vec<PathBuf>,

    /// Let it read DIR at PATH, as in /data=./sales
    #[arg(long, value_name = "PATH=DIR", value_parser = parse_assignment)]
    mount: Vec<Assignment>,

    /// Let it fetch from this host
    #[arg(long, value_name = "HOST")]
    http: Vec<String>,

    /// Give it an environment variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_assignment)]
    env: Vec<Assignment>,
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

/// An argument of the form `NAME=VALUE`.
#[derive(Clone)]
struct Assignment {
    name: String,
    value: String,
}

impl Exec {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let code = self.read_code()?;
        let host = load::host()?;
        let language = self.language();
        let options = match language {
            Language::Python => self.sandbox_options()?.packages_of(&code)?,
            Language::Sh => self.sandbox_options()?,
            Language::Js => self.sandbox_options()?.javascript_only(),
        };
        let sandbox = host.sandbox(options).await?;
        for warning in sandbox.warnings() {
            terminal::warning(warning);
        }
        let workspace = self.workspace.clone().unwrap_or_else(|| host.new_workspace_path());
        let mut request = match language {
            Language::Python => ExecutionRequest::new(code, &workspace),
            Language::Sh => ExecutionRequest::shell(code, &workspace),
            Language::Js => ExecutionRequest::javascript(code, &workspace),
        };
        if let Some(name) = self.script_name() {
            request.argv = vec![name];
        }
        request.argv.extend(self.arguments);

        let (interrupt, mut interrupted) = mpsc::channel(1);
        on_interrupt(move || _ = interrupt.try_send(()))?;
        let result = tokio::select! {
            result = sandbox.execute(request) => Some(result),
            _ = interrupted.recv() => None,
        };
        if self.workspace.is_none() {
            // This removes the new workspace only if the script has left it empty.
            _ = std::fs::remove_dir(&workspace);
        }
        let Some(result) = result else { return Ok(ExitCode::from(exit::CANCELLED)) };
        let execution = result?;
        print(&execution, self.json)?;
        for file in &execution.files {
            terminal::note(&format!("wrote {}", workspace.join(file).display()));
        }
        Ok(ExitCode::from(execution.exit_code as u8))
    }

    fn language(&self) -> Language {
        let extension = self.file.as_ref().and_then(|file| file.extension()?.to_str());
        self.lang.unwrap_or(match extension {
            Some("sh") => Language::Sh,
            Some("js" | "mjs" | "cjs") => Language::Js,
            _ => Language::Python,
        })
    }

    fn read_code(&self) -> Result<String, UsageError> {
        let Some(file) = &self.file else { return Ok(self.code.clone().unwrap_or_default()) };
        read_text(file)
            .map_err(|error| UsageError(format!("cannot read {}: {error}", file.display())))
    }

    /// Returns the name for `sys.argv[0]` and tracebacks, if the script comes from a file.
    fn script_name(&self) -> Option<String> {
        let name = self.file.as_ref()?.file_name()?;
        if name == "-" { None } else { Some(name.to_string_lossy().into_owned()) }
    }

    fn sandbox_options(&self) -> Result<SandboxOptions, Error> {
        let Self { grants, limits, .. } = self;
        let mut options = SandboxOptions::default()
            .fuel(limits.fuel)
            .memory(limits.memory.as_u64())
            .timeout(limits.timeout)
            .disk(limits.disk.as_u64())
            .max_files(limits.max_files)
            .output(limits.output.as_u64());
        for font in &grants.font {
            options = options.font(font);
        }
        for variable in &grants.env {
            options = options.env(&variable.name, &variable.value);
        }
        for package in &grants.package {
            options = options.package(package)?;
        }
        for name in &grants.install {
            options = if name == "any" { options.install_any() } else { options.install(name)? };
        }
        for host in &grants.http {
            options = options.http(host)?;
        }
        for mount in &grants.mount {
            options = options.mount(&mount.name, &mount.value)?;
        }
        Ok(options)
    }
}

fn print(execution: &Execution, json: bool) -> io::Result<()> {
    if json {
        return writeln!(io::stdout(), "{}", serde_json::to_string(execution)?);
    }
    io::stdout().write_all(EscapedLines(&execution.stdout).to_string().as_bytes())?;
    io::stdout().flush()?;
    io::stderr().write_all(EscapedLines(&execution.stderr).to_string().as_bytes())
}

fn parse_assignment(text: &str) -> Result<Assignment, &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs an =")?;
    Ok(Assignment { name: name.into(), value: value.into() })
}
