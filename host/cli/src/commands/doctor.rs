mod model;

use std::{env, fs, os::unix::fs::MetadataExt as _, path::PathBuf, process::ExitCode};

use anyhow::{Context as _, ensure};
use folkmoot_host::{Host, Provider, Sandbox};
use folkmoot_scaffold::Language;

use super::host;
use crate::terminal::Table;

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

/// What is there, or what is wrong and how to mend it.
type Finding = anyhow::Result<String>;

impl Doctor {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        if let Some(name) = &self.model {
            return model::check(name, self.team).await;
        }
        let (mut needed, mut optional) = (Vec::new(), vec![("keys".to_owned(), keys())]);
        match host() {
            Ok(host) => {
                needed.extend([("store", store(&host).await), ("cache", cache(&host))]);
                let python = host
                    .cache()
                    .map_err(Into::into)
                    .and_then(|cache| Sandbox::readiness(cache).map_err(anyhow::Error::msg));
                optional.push(("running code".into(), python.map(Into::into)));
            }
            Err(error) => needed.push(("settings", Err(error.into()))),
        }
        let toolchain = |language: Language| {
            (format!("{language} plugins"), language.check_tools().map(|()| String::new()))
        };
        optional.extend(Language::ALL.map(toolchain));

        let is_usable = needed.iter().all(|(_, finding)| finding.is_ok());
        let needed = needed.into_iter().map(|(name, finding)| row(name, finding, "BROKEN"));
        let optional = optional.into_iter().map(|(name, finding)| row(&name, finding, "missing"));
        Table::new(&["CHECK", "STATE", "DETAIL"], needed.chain(optional)).print()?;
        Ok(if is_usable { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn row(name: &str, finding: Finding, bad: &str) -> Vec<String> {
    match finding {
        Ok(detail) => vec![name.into(), "ok".into(), detail],
        Err(fault) => vec![name.into(), bad.into(), format!("{fault:#}").replace("\nhint:", ";")],
    }
}

async fn store(host: &Host) -> Finding {
    host.runs(1).await?;
    Ok(host.store_name())
}

fn cache(host: &Host) -> Finding {
    let (folder, instead) = (host.cache()?, "FOLKMOOT_CACHE names another");
    let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    probe.with_context(|| format!("cannot write in {} ({instead})", folder.display()))?;
    ensure!(
        folder.metadata()?.mode() & 0o002 == 0,
        "anyone may write in {}, and the code in it runs as you; take that right away, or {instead}",
        folder.display()
    );
    Ok(folder.display().to_string())
}

fn keys() -> Finding {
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
