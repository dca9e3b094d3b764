//! `folkmoot doctor`.

mod model;

use std::{env, fs, path::PathBuf, process::ExitCode};

use anyhow::{Context as _, ensure};
use folkmoot_host::{Host, Provider, Sandbox};
use folkmoot_os::files::is_world_writable;
use folkmoot_scaffold::Language;

use crate::{load, terminal::Table};

/// Check the store, the cache, keys and toolchains, or try a model
///
/// Exits 1 if the store or the cache cannot be used. Only some teams need the rest. It shows no key,
/// and calls no model unless --model names one.
#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Try this model instead, on text, streaming, a tool, a schema and an image
    ///
    /// It uses a few hundred tokens and stores no run. Exits 1 if the model does not answer.
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,

    /// Also look for its key in the .env beside this team
    #[arg(long, requires = "model")]
    team: Option<PathBuf>,
}

impl Doctor {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        if let Some(name) = &self.model {
            return model::check(name, self.team).await;
        }
        let mut checklist = Checklist::default();
        let host = match load::host() {
            Ok(host) => {
                checklist.required("store", check_store(&host).await, "BROKEN");
                checklist.required("cache", check_cache(&host), "BROKEN");
                Some(host)
            }
            Err(error) => {
                checklist.required("settings", Err(error.into()), "BROKEN");
                None
            }
        };
        checklist.optional("keys", check_keys(), "missing");
        if let Some(host) = &host {
            checklist.optional("running code", check_python(host), "missing");
        }
        for language in Language::ALL {
            let result = language.check_tools().map(|()| String::new());
            checklist.optional(&format!("{language} plugins"), result, "missing");
        }
        checklist.print()
    }
}

/// What a check found, or what is wrong and how to fix it.
type CheckResult = anyhow::Result<String>;

/// The table of results. `failed_state` is the word that a row shows if its check has failed.
#[derive(Default)]
struct Checklist {
    rows: Vec<Vec<String>>,
    has_required_failure: bool,
}

impl Checklist {
    /// Adds a check that makes the command exit with 1 if it fails.
    fn required(&mut self, name: &str, result: CheckResult, failed_state: &str) {
        self.has_required_failure |= result.is_err();
        self.optional(name, result, failed_state);
    }

    fn optional(&mut self, name: &str, result: CheckResult, failed_state: &str) {
        self.rows.push(match result {
            Ok(detail) => vec![name.into(), "ok".into(), detail],
            Err(error) => {
                let detail = format!("{error:#}").replace("\nhint:", ";");
                vec![name.into(), failed_state.into(), detail]
            }
        });
    }

    /// Prints the table, and returns the command's exit status.
    fn print(self) -> anyhow::Result<ExitCode> {
        Table::new(&["CHECK", "STATE", "DETAIL"], self.rows.into_iter()).print()?;
        Ok(if self.has_required_failure { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

async fn check_store(host: &Host) -> CheckResult {
    host.runs(1).await?;
    Ok(host.store_name())
}

fn check_cache(host: &Host) -> CheckResult {
    let folder = host.cache()?;
    let hint = "FOLKMOOT_CACHE names another";
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .with_context(|| format!("cannot write in {} ({hint})", folder.display()))?;
    ensure!(
        is_world_writable(folder)? != Some(true),
        "anyone may write in {}, and the code in it runs as you; take that right away, or {hint}",
        folder.display()
    );
    Ok(folder.display().to_string())
}

fn check_python(host: &Host) -> CheckResult {
    let state = Sandbox::readiness(host.cache()?).map_err(anyhow::Error::msg)?;
    Ok(state.to_string())
}

fn check_keys() -> CheckResult {
    let mut names: Vec<_> = Provider::all().map(Provider::key_variable).collect();
    names.sort();
    names.dedup();
    names.retain(|name| env::var(name).is_ok_and(|key| !key.trim().is_empty()));
    ensure!(
        !names.is_empty(),
        "none, such as OPENAI_API_KEY, is in the environment; `folkmoot check TEAM` also reads the team's .env"
    );
    Ok(names.join(", "))
}
