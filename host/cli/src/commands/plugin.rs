//! `folkmoot plugin`.

mod add;
mod consent;
mod dev;
mod grants;
mod inspect;
mod install;
mod keygen;
mod need;
mod push;
mod remove;
mod team_edit;
mod update;

use std::{
    io::{self, Write as _},
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use folkmoot_scaffold::{FolderError, Language, Project, Role, Toolchains};

use crate::{exit::UsageError, load, terminal};
use inspect::Inspect;

/// Start, build, inspect and share plugins
#[derive(clap::Subcommand)]
pub(crate) enum Plugin {
    /// Write a plugin's project that works as it is, with a test
    New {
        /// The folder to write it in, which is made if need be
        dir: PathBuf,

        /// Its language; javascript covers TypeScript too
        #[arg(long, value_parser = one_of(Language::ALL, Language::name))]
        lang: Language,

        /// Its role
        #[arg(long, default_value = "tool", value_parser = one_of(Role::ALL, Role::name))]
        kind: Role,
    },
    /// Build a project to a component named after its folder, and print its path
    Build {
        /// The project's folder
        dir: PathBuf,

        /// The folder to put the component in, which is made if need be
        #[arg(long, value_name = "DIR", default_value = "plugins")]
        out: PathBuf,
    },
    Dev(dev::Dev),
    Inspect(Inspect),
    Add(add::Add),
    Update(update::Update),
    Remove(remove::Remove),
    Push(push::Push),
    Keygen(keygen::Keygen),
}

impl Plugin {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let result = match self {
            Self::New { dir, lang, kind } => new(&dir, lang, kind),
            Self::Build { dir, out } => build(&dir, &out),
            Self::Dev(command) => command.execute().await,
            Self::Inspect(command) => command.execute().await,
            Self::Add(command) => command.execute().await,
            Self::Update(command) => command.execute().await,
            Self::Remove(command) => command.execute(),
            Self::Push(command) => command.execute().await,
            Self::Keygen(command) => command.execute(),
        };
        result.map_err(|error| match error.downcast::<FolderError>() {
            Ok(wrong) => UsageError(wrong.to_string()).into(),
            Err(other) => other,
        })
    }
}

fn new(dir: &Path, language: Language, role: Role) -> anyhow::Result<ExitCode> {
    Project::create(dir, language, role)?;
    let folder = dir.to_string_lossy();
    let quoted = shlex::try_quote(&folder)?;
    terminal::note(&format!(
        "Wrote the {} in {quoted}.\nTest it with: (cd {quoted} && {})\n\
         Build it with: folkmoot plugin build {quoted} --out plugins",
        role.name(),
        language.test_command()
    ));
    Ok(ExitCode::SUCCESS)
}

fn build(dir: &Path, out: &Path) -> anyhow::Result<ExitCode> {
    let project = Project::open(dir)?;
    let component = project.build(out, &toolchains()?)?;
    writeln!(io::stdout(), "{}", component.display())?;
    Ok(ExitCode::SUCCESS)
}

fn toolchains() -> anyhow::Result<Toolchains> {
    let on_install = |name: &str| terminal::note(&format!("Installing {name}, this once."));
    Ok(Toolchains::new(load::host()?.cache()?, on_install))
}

/// Returns a parser that accepts the name of one of these values.
fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .try_map(move |given| all.into_iter().find(|each| name(*each) == given).ok_or("unknown"))
}
