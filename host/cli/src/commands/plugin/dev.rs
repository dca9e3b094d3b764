//! `folkmoot plugin dev`.

mod action;
mod watch;

use std::{
    fs,
    io::{self, IsTerminal as _, Write as _},
    path::PathBuf,
    process::ExitCode,
    thread,
    time::Instant,
};

use folkmoot_host::{Host, tool::Tools};
use folkmoot_scaffold::Project;
use tokio::sync::mpsc;

use crate::{
    commands::tools::{ToolSource, signature},
    exit::UsageError,
    load, terminal,
};
use action::Action;
use watch::{Change, Watcher};

const HELP: &str = "NAME JSON  calls a tool, now and after each build\n\
                    /run TASK  runs the team once\n\
                    /build     builds now\n\
                    Enter      repeats the latest call";

/// Build a project again on each save, and call it
///
/// While it runs, type a tool's name and its arguments as JSON, or `/run` and a task.
#[derive(clap::Args)]
pub(crate) struct Dev {
    /// The project's folder
    dir: PathBuf,

    /// The folder to put the component in, which is made if need be
    #[arg(long, value_name = "DIR", default_value = "plugins", conflicts_with = "team")]
    out: PathBuf,

    /// Put the component in this team's plugins, and call it with the team's settings and grants
    #[arg(long)]
    team: Option<PathBuf>,

    /// Call this tool after each build; it may be given several times
    #[arg(long, num_args = 2, value_names = ["NAME", "JSON"])]
    call: Vec<String>,

    /// Run the team on this task after each build, to try a selector, an agent or a hook
    #[arg(long, value_name = "TEXT", requires = "team")]
    task: Option<String>,
}

struct Session {
    host: Host,
    project: Project,
    source: ToolSource,
    team: Option<PathBuf>,
    /// This is `None` until a build has been loaded.
    tools: Option<Tools>,
    /// The latest build's bytes.
    component: Option<Vec<u8>>,
    /// What is done after each build.
    repeated: Vec<Action>,
}

impl Dev {
    pub(super) async fn execute(self) -> anyhow::Result<ExitCode> {
        let mut repeated = Vec::new();
        for [name, json] in self.call.as_chunks().0 {
            repeated.push(Action::call(name, json)?);
        }
        repeated.extend(self.task.map(Action::Run));
        let source = ToolSource::new(self.out, self.team.clone());
        if let Some(file) = source.team_file().filter(|file| !file.is_file()) {
            anyhow::bail!(UsageError(format!("there is no team file {}", file.display())));
        }
        let project = Project::open(&self.dir)?;
        // The versions are read before the first build, so that a save during it is noticed.
        let watcher = Watcher::new(self.dir.clone(), source.team_file());
        let host = load::host()?;
        let mut session = Session {
            host,
            project,
            source,
            team: self.team,
            tools: None,
            component: None,
            repeated,
        };

        terminal::note(&format!("Watching {}. Ctrl-C stops.\n{HELP}", self.dir.display()));
        session.serve(watcher).await?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Session {
    /// Returns at Ctrl-D.
    async fn serve(&mut self, mut watcher: Watcher) -> io::Result<()> {
        let is_interactive = io::stdin().is_terminal();
        let mut lines = read_lines();
        let mut is_reading = true;
        let mut result = self.build().await;
        loop {
            if let Err(error) = result {
                match error.downcast::<io::Error>() {
                    Ok(closed) if closed.kind() == io::ErrorKind::BrokenPipe => return Err(closed),
                    Ok(error) => terminal::error(&error.to_string()),
                    Err(error) => terminal::error(&format!("{error:#}")),
                }
            }
            if is_interactive {
                write!(io::stderr(), "> ")?;
            }
            result = tokio::select! {
                change = watcher.next_change() => match change {
                    Change::Source => self.build().await,
                    Change::Team => self.reload().await,
                },
                line = lines.recv(), if is_reading => match line {
                    Some(line) => self.obey(line.trim()).await,
                    None if is_interactive => return Ok(()),
                    None => {
                        is_reading = false;
                        Ok(())
                    }
                },
            };
        }
    }

    async fn build(&mut self) -> anyhow::Result<()> {
        terminal::note("Building.");
        let started = Instant::now();
        let toolchains = super::toolchains()?;
        match self.project.build(&self.source.plugins_folder(), &toolchains) {
            Ok(path) => {
                terminal::note(&format!("Built {} in {:.1?}.", path.display(), started.elapsed()));
                self.keep_only(fs::read(path)?)?;
            }
            Err(error) => {
                terminal::error(&format!("{error:#}"));
                terminal::note("The component is unchanged. Save a file to try again.");
                return Ok(());
            }
        }
        self.reload().await
    }

    /// Each build's machine code would otherwise stay in the cache, at up to tens of megabytes a save.
    fn keep_only(&mut self, component: Vec<u8>) -> anyhow::Result<()> {
        if let Some(replaced) = self.component.take().filter(|old| *old != component) {
            self.host.forget_component(&replaced)?;
        }
        self.component = Some(component);
        Ok(())
    }

    async fn reload(&mut self) -> anyhow::Result<()> {
        let tools = self.source.load(&self.host).await?;
        let signatures: Vec<_> = tools.specs().map(signature).collect();
        if !signatures.is_empty() {
            terminal::note(&format!("Tools: {}", signatures.join(", ")));
        }
        self.tools = Some(tools);
        self.repeat().await
    }

    async fn obey(&mut self, line: &str) -> anyhow::Result<()> {
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match (word, rest.trim()) {
            ("", _) => self.repeat().await,
            ("/build", "") => self.build().await,
            // A run may cost money, so a typed one is not repeated.
            ("/run", task) if !task.is_empty() => self.perform(&Action::Run(task.into())).await,
            _ if word.starts_with('/') => {
                terminal::note(&format!("You can type:\n{HELP}"));
                Ok(())
            }
            (name, json) => {
                self.repeated = vec![Action::call(name, json)?];
                self.repeat().await
            }
        }
    }

    async fn repeat(&self) -> anyhow::Result<()> {
        for action in &self.repeated {
            self.perform(action).await?;
        }
        Ok(())
    }

    async fn perform(&self, action: &Action) -> anyhow::Result<()> {
        match (action, &self.tools, &self.team) {
            (_, None, _) => anyhow::bail!("no build has been loaded yet"),
            (Action::Call { name, arguments }, Some(tools), _) => {
                action::call(tools, name, arguments).await
            }
            (Action::Run(task), _, Some(team)) => action::run(&self.host, team, task).await,
            (Action::Run(_), _, None) => anyhow::bail!("there is no team\nhint: start with --team"),
        }
    }
}

/// Reads stdin on a thread of its own, because a read cannot be cancelled.
fn read_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
    });
    lines
}
