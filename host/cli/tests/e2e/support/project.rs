//! Runs the binary in a scratch folder with a store of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use super::{CapturedRun, build_folder, psql, test_database};

pub(crate) const KEY: &str = "sk-test-0123456789abcdef";

pub(crate) struct Project {
    folder: TempDir,
    /// The URL of the project's store, if that is PostgreSQL and not the file `runs.db`.
    pub(crate) database: Option<String>,
    /// The environment variables that each of the project's commands gets.
    pub(crate) variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn assert_fails(&self, code: i32, reason: &str) {
        assert!(
            self.code == Some(code) && self.stderr.contains(reason),
            "not {code} and {reason:?}: {self:?}"
        );
    }

    pub(crate) fn captured_run(&self) -> CapturedRun {
        CapturedRun {
            events: self.stdout.lines().map(|line| line.parse().unwrap()).collect(),
            ..CapturedRun::default()
        }
    }
}

impl Project {
    pub(crate) fn new() -> Self {
        Self {
            folder: tempfile::Builder::new().prefix("a tëam ").tempdir().unwrap(),
            database: test_database(),
            variables: Vec::new(),
        }
    }

    pub(crate) fn with_team(text: &str) -> Self {
        let project = Self::new();
        project.write("team.toml", text);
        project
    }

    /// Creates a project whose team's default model reads this script.
    pub(crate) fn scripted(team: &str, script: &str) -> Self {
        let project = Self::new();
        project.write_scripted(team);
        project.write("script.toml", script);
        project
    }

    pub(crate) fn write_scripted(&self, team: &str) {
        self.write(
            "team.toml",
            format!("{team}\n[models.default]\nprovider = 'scripted'\nscript = 'script.toml'"),
        );
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Copies a plugin into the project's `plugins` folder.
    pub(crate) fn install(&self, plugin: &Path) {
        self.write(
            &format!("plugins/{}", plugin.file_name().unwrap().display()),
            fs::read(plugin).unwrap(),
        );
    }

    /// Returns a `folkmoot` command that has none of the tester's own keys, proxies or settings.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_folkmoot"));
        command
            .args(arguments)
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .env_clear()
            .env("TEST_KEY", KEY);
        command.env("FOLKMOOT_CACHE", build_folder().join("cache"));
        if let Some(url) = &self.database {
            command.env("FOLKMOOT_STORE", url).env("FOLKMOOT_WORKSPACES", self.path("workspaces"));
        } else {
            command.env("FOLKMOOT_STORE", self.path("runs.db"));
        }
        // These stop each cloud's search for credentials before it reaches a metadata service.
        command
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
            .env("GOOGLE_APPLICATION_CREDENTIALS", self.path("no-credentials.json"));
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Returns a command with the tester's own environment, for tests that need `pip` and its settings.
    pub(crate) fn command_with_own_env(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.envs(
            std::env::vars_os()
                .filter(|(name, _)| !name.to_string_lossy().starts_with("FOLKMOOT_")),
        );
        command
    }

    pub(crate) fn cli(&self, arguments: &[&str]) -> Output {
        Self::output(&mut self.command(arguments))
    }

    pub(crate) fn output(command: &mut Command) -> Output {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Calls a tool with the team's grants, and returns its result or its error.
    pub(crate) fn call(&self, tool: &str, arguments: serde_json::Value) -> Result<String, String> {
        let output = self.cli(&["tools", "call", tool, &arguments.to_string(), "--team", "."]);
        if output.code == Some(0) {
            Ok(output.stdout.trim_end().into())
        } else {
            Err(output.stderr)
        }
    }

    /// Runs the project's team with the task "Begin.".
    pub(crate) fn run(&self) -> CapturedRun {
        self.events(&["run", "team.toml", "Begin."])
    }

    /// Runs a command with `--json`, and returns the events that it prints.
    pub(crate) fn events(&self, arguments: &[&str]) -> CapturedRun {
        let output = self.cli(&[arguments, &["--json"]].concat());
        assert!(!output.stdout.is_empty(), "{output:?}");
        output.captured_run()
    }

    /// Changes the store directly, with whichever of these statements suits its database.
    pub(crate) fn alter_store(&self, sqlite: &str, postgres: &str) {
        match &self.database {
            Some(url) => drop(psql(url, postgres)),
            None => rusqlite::Connection::open(self.path("runs.db"))
                .unwrap()
                .execute_batch(sqlite)
                .unwrap(),
        }
    }

    /// Returns every byte of the SQLite store and its side files, or the text of PostgreSQL's rows.
    pub(crate) fn stored(&self) -> String {
        if let Some(url) = &self.database {
            return psql(
                url,
                "SELECT body FROM records UNION ALL SELECT encode(text, 'escape') FROM memories
                 UNION ALL SELECT terms::text FROM run_words UNION ALL SELECT keys::text FROM keys",
            );
        }
        let files = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap());
        let files =
            files.filter(|entry| entry.file_name().to_string_lossy().starts_with("runs.db"));
        files
            .map(|entry| String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned())
            .collect()
    }
}
