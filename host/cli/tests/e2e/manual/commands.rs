//! Follows each page in a new folder: writes its files, runs its commands and compares their output.

use std::{fs, panic, path::Path, process::Command};

use super::{
    mock, output,
    page::{Block, Page},
    prerequisites,
};
use crate::support::*;

/// The only commands that are skipped. They build Folkmoot itself, or run these tests. `.ci/run` and
/// `.ci/release` cover all of them but the benchmarks.
const SKIPPED: [&str; 11] = [
    "tests/run",
    "pip install .",
    "pip install dist/",
    ".ci/wheel",
    ".ci/npm",
    "cargo install",
    "cargo bench",
    "cargo run",
    "cargo doc",
    "cargo add",
    "benchmarks/",
];

/// Commands that do not end by themselves. They are left running until the end of the page.
const SERVICES: [Service; 4] = [
    Service { command: "folkmoot plugin dev", greeting: "returned in " },
    Service { command: "folkmoot serve", greeting: "Serving `" },
    Service { command: "folkmoot worker", greeting: "Taking turns of `" },
    Service { command: "temporal server", greeting: "Temporal Server:" },
];

/// The pages that have a test of their own, so that they can be tried quickly.
const README: &str = "README.md";
const TUTORIAL: &str = "docs/tutorial.md";

struct Service {
    command: &'static str,
    /// What it prints when it is ready.
    greeting: &'static str,
}

#[test]
#[ignore = "downloads Python"]
fn the_readme_works() {
    follow(&Page::read(README));
}

#[test]
#[ignore = "downloads Python"]
fn the_tutorial_works() {
    follow(&Page::read(TUTORIAL));
}

#[test]
#[ignore = "needs every toolchain and server"]
fn every_other_page_works() {
    let mut failed = Vec::new();
    for page in Page::all() {
        let is_other = ![README, TUTORIAL].contains(&page.path.as_str());
        if is_other && panic::catch_unwind(|| follow(&page)).is_err() {
            failed.push(page.path);
        }
    }
    assert_eq!(failed, [""; 0]);
}

fn follow(page: &Page) {
    let mut shell = Shell::new(page);
    for (index, block) in page.blocks.iter().enumerate() {
        let next = page.blocks.get(index + 1).filter(|next| next.file.is_none());
        if let Some(file) = &block.file {
            let is_used = page.blocks[index..].iter().any(|later| later.language == "sh");
            assert!(is_used, "{}: no command comes after {file}", page.path);
            shell.write(file, &block.code);
        } else if block.language == "sh" {
            let printed: String =
                split_commands(&block.code).iter().map(|command| shell.run(command)).collect();
            if let Some(shown) = next
                && shown.language == "text"
                && shown.is_attached
            {
                assert!(
                    output::matches(&shown.code, &printed),
                    "{}:\n{}is shown to print:\n{}but printed:\n{printed}",
                    page.path,
                    block.code,
                    shown.code
                );
            }
        } else if next.is_some_and(|next| lists_agents_for(block, next)) {
            shell.write("my-team/team.toml", &with_one_turn(&block.code));
        }
    }
}

/// Whether a block with no title has the agents of `my-team`, which the next block then runs.
fn lists_agents_for(block: &Block, next: &Block) -> bool {
    block.language == "toml"
        && block.code.contains("[[agents]]")
        && next.language == "sh"
        && next.code.contains("folkmoot run my-team")
}

/// Keeps a team that has no limit of its own from talking to the mock for a hundred turns.
fn with_one_turn(team: &str) -> String {
    if team.contains("max_turns") { team.into() } else { format!("max_turns = 1\n{team}") }
}

/// A command goes on in the next line after a backslash, or while a quotation is open.
fn split_commands(code: &str) -> Vec<String> {
    let mut commands = Vec::<String>::new();
    for line in code.lines() {
        if let Some(open) = commands.last_mut()
            && shlex::split(open).is_none()
        {
            *open += &format!("\n{line}");
        } else if !line.is_empty() && !line.starts_with('#') {
            commands.push(line.into());
        }
    }
    commands
}

/// The terminal of a reader who follows one page, with the servers that the page talks to.
struct Shell<'a> {
    page: &'a Page,
    /// These come before the folder and the database, so that they are stopped first.
    services: Vec<(&'static str, Daemon)>,
    project: Project,
    mock: HttpServer,
    postgres: Option<Postgres>,
    registry: Option<Registry>,
    server_port: u16,
    temporal_port: u16,
    /// The variables exported so far. Each command has a new shell, which repeats them.
    exports: String,
}

impl<'a> Shell<'a> {
    fn new(page: &'a Page) -> Self {
        let project = Project::new();
        prerequisites::copy_checkout(&project);
        let [server_port, temporal_port] = free_ports();
        Self {
            page,
            services: Vec::new(),
            project,
            mock: mock::start(),
            postgres: None,
            registry: None,
            server_port,
            temporal_port,
            exports: String::new(),
        }
    }

    fn write(&self, file: &str, contents: &str) {
        if file.starts_with("examples/") {
            let original = fs::read_to_string(repository().join(file)).unwrap();
            assert_eq!(contents, original, "{} misquotes {file}", self.page.path);
        } else if file.ends_with(".toml") {
            self.project.write(file, mock::replace_models(contents, &self.mock));
        } else {
            self.project.write(file, contents);
        }
    }

    /// Runs a command as the page has it, and returns what it printed.
    fn run(&mut self, written: &str) -> String {
        if SKIPPED.iter().any(|skipped| written.contains(skipped)) {
            return String::new();
        }
        prerequisites::provide(written, &self.project, &self.mock);
        let command = self.localise(written);
        if command.starts_with("export ") {
            // The values are kept, so that a command inside one runs only once.
            let exported = Project::output(&mut self.bash(&format!("{command}\nexport -p")));
            assert_eq!(
                exported.code,
                Some(0),
                "{}: {written}: {}",
                self.page.path,
                exported.stderr
            );
            self.exports = exported.stdout;
            return String::new();
        }
        if let Some(service) = SERVICES.iter().find(|service| command.contains(service.command)) {
            return self.start(&command, service);
        }

        let result = Project::output(&mut self.bash(&command));
        let status = match written.rsplit_once("# exits with ") {
            Some((_, status)) => status.parse().unwrap(),
            None => 0,
        };
        // The status of a pipeline is that of its last command, so an error could hide in one.
        let has_hidden_error =
            status == 0 && result.stderr.lines().any(|line| line.starts_with("error:"));
        assert!(
            result.code == Some(status) && !has_hidden_error,
            "{}: {written}: {result:?}",
            self.page.path
        );
        output::join(&result.stdout, &result.stderr)
    }

    fn start(&mut self, command: &str, service: &Service) -> String {
        // A reader stops one server before starting the next on its port.
        if service.command == "folkmoot serve" {
            self.services.retain(|(earlier, _)| *earlier != service.command);
        }
        // With `exec`, stopping the shell stops the service. `env` takes any variables before it.
        let daemon = Daemon::start(&mut self.bash(&format!("exec env {command}")));
        let is_ready = wait_until(|| daemon.output().contains(service.greeting));
        let printed = daemon.output();
        assert!(is_ready, "{}: {command}: {printed}", self.page.path);
        self.services.push((service.command, daemon));
        printed
    }

    /// Points a command at this test's own servers, folder and runs.
    fn localise(&mut self, written: &str) -> String {
        let server = format!("127.0.0.1:{}", self.server_port);
        let temporal_port = self.temporal_port;
        let replacements = [
            ("localhost:7878", server.clone()),
            ("127.0.0.1:7878", server.clone()),
            ("localhost:7233", format!("127.0.0.1:{temporal_port}")),
            ("localhost:4318", self.mock.address.clone()),
            ("127.0.0.1:8080", self.mock.address.clone()),
            ("https://id.example.com", format!("http://{}", self.mock.address)),
            ("folkmoot serve", format!("folkmoot serve --listen {server}")),
            ("start-dev", format!("start-dev --headless --ip 127.0.0.1 --port {temporal_port}")),
            ("curl ", "curl --silent --show-error --fail --noproxy '*' ".into()),
            ("~/", "./".into()),
        ];
        let mut command = String::from(written);
        for (shown, local) in replacements {
            command = command.replace(shown, &local);
        }
        if command.contains("localhost:5000") {
            let registry = self.registry.get_or_insert_with(Registry::start);
            command = command.replace("localhost:5000", &registry.address);
        }
        assert!(!command.contains("localhost:"), "{}: no server for {written}", self.page.path);

        for placeholder in [" RUN", "/RUN", "/ID/"] {
            if command.contains(placeholder) {
                let run = prerequisites::latest_run(&self.project);
                let filled = placeholder.replace("RUN", &run).replace("ID", &run);
                command = command.replace(placeholder, &filled);
            }
        }
        if let Some(start) = command.find("postgres://") {
            let length = command[start..].find([' ', '\'']).unwrap_or(command.len() - start);
            let postgres = self.postgres.get_or_insert_with(Postgres::start);
            command.replace_range(start..start + length, &new_database(&postgres.url));
        }
        command
    }

    fn bash(&self, command: &str) -> Command {
        let mut bash = Command::new("bash");
        bash.args(["-ec", &format!("{}{command}", self.exports)]);
        bash.current_dir(self.project.path(".")).env_clear();
        for (name, value) in self.project.command_with_own_env(&[]).get_envs() {
            // The tester's own keys must not pay for a page's commands.
            if let Some(value) = value
                && !name.to_string_lossy().ends_with("_API_KEY")
            {
                bash.env(name, value);
            }
        }
        let binaries = Path::new(env!("CARGO_BIN_EXE_folkmoot")).with_file_name("");
        bash.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
            .env("OPENAI_BASE_URL", format!("http://{}/v1", self.mock.address))
            .env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        with_shared_target_dir(&mut bash);
        bash
    }
}

#[test]
fn a_command_may_span_lines() {
    let commands = split_commands("# Why.\none \\\n  two\n\nsay 'a\n# b'\nend # it's over\n");
    assert_eq!(commands, ["one \\\n  two", "say 'a\n# b'", "end # it's over"]);
}
