//! Tools from several sources, told apart where their names clash.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use folkmoot_core::{
    engine::{StandaloneContext, StandaloneTool},
    types::{ConfigPath, secrets::Secrets, text::quoted},
};
use serde_json::Value;

use crate::{FileError, Host, Level, TeamError, Tool, ToolContext, ToolOutput, ToolSpec};

/// Every tool that a team may name, each with the plugin or server that it comes from.
#[derive(Default)]
pub(crate) struct Catalog(Vec<(String, Arc<dyn Tool>)>);

impl Catalog {
    pub(crate) fn add(&mut self, source: &str, tools: impl IntoIterator<Item = Arc<dyn Tool>>) {
        self.0.extend(tools.into_iter().map(|tool| (source.into(), tool)));
    }

    /// The tools that `NAME`, `SOURCE/NAME` or `SOURCE/*` stands for.
    pub(crate) fn find(
        &self,
        wanted: &str,
        place: ConfigPath,
    ) -> Result<Vec<Arc<dyn Tool>>, TeamError> {
        let ((source, name), found) = (self.parse(wanted), Vec::from_iter(self.matching(wanted)));
        match found.len() {
            0 => Err(TeamError::unknown(
                place,
                "tool",
                wanted,
                self.0.iter().map(|(_, tool)| tool.spec().name()),
            )),
            2.. if source.is_none() => {
                let choices = quoted(found.iter().map(|(source, _)| format!("{source}/{name}")));
                Err(TeamError::new(place, format!("several tools are called `{name}`"))
                    .or_hint(format!("write one of {choices}")))
            }
            _ => Ok(self.told_apart(found).collect()),
        }
    }

    pub(crate) fn matching<'a>(
        &'a self,
        wanted: &'a str,
    ) -> impl Iterator<Item = &'a (String, Arc<dyn Tool>)> {
        let (source, name) = self.parse(wanted);
        self.0.iter().filter(move |(from, tool)| match source {
            Some(source) => from == source && (name == "*" || tool.spec().name() == name),
            None => tool.spec().name() == name,
        })
    }

    /// The tools that these names stand for, and those from which they must be told apart.
    pub(crate) fn behind(&self, wanted: &[&str]) -> impl Iterator<Item = &(String, Arc<dyn Tool>)> {
        let found = wanted.iter().flat_map(|wanted| self.matching(wanted));
        let names: HashSet<_> = found.map(|(_, tool)| tool.spec().name().to_owned()).collect();
        self.0.iter().filter(move |(_, tool)| names.contains(tool.spec().name()))
    }

    pub(crate) fn has_source(&self, source: &str) -> bool {
        self.0.iter().any(|(known, _)| known == source)
    }

    fn parse<'a>(&self, wanted: &'a str) -> (Option<&'a str>, &'a str) {
        let parts = wanted.rsplit_once('/').filter(|(source, _)| self.has_source(source));
        parts.map_or((None, wanted), |(source, name)| (Some(source), name))
    }

    /// Puts its source's name before that of each tool whose name another has too.
    fn told_apart<'a>(
        &'a self,
        tools: impl IntoIterator<Item = &'a (String, Arc<dyn Tool>)>,
    ) -> impl Iterator<Item = Arc<dyn Tool>> {
        let mut counts = HashMap::<_, u32>::new();
        self.0.iter().for_each(|(_, tool)| *counts.entry(tool.spec().name()).or_default() += 1);
        tools.into_iter().map(move |(source, tool)| match tool.spec() {
            spec if counts[spec.name()] == 1 => Arc::clone(tool),
            spec => relabel(tool, &format!("{source}_{}", spec.name()), spec.description()),
        })
    }
}

/// The same tool under another name or description.
pub(crate) fn relabel(tool: &Arc<dyn Tool>, name: &str, description: &str) -> Arc<dyn Tool> {
    Arc::new(Relabelled(
        ToolSpec::new(name, description, tool.spec().parameters().clone()),
        Arc::clone(tool),
    ))
}

struct Relabelled(ToolSpec, Arc<dyn Tool>);

#[async_trait]
impl Tool for Relabelled {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.1.call(arguments, context).await
    }

    fn instructions(&self) -> Option<&str> {
        self.1.instructions()
    }

    fn runs_code(&self) -> bool {
        self.1.runs_code()
    }

    fn writes_files(&self) -> bool {
        self.1.writes_files()
    }

    fn is_repeatable(&self) -> bool {
        self.1.is_repeatable()
    }
}

/// A folder's tools, to call with no team. Cloning it copies nothing.
#[derive(Clone)]
pub struct Tools {
    host: Host,
    tools: Arc<[StandaloneTool]>,
    problems: Arc<[FileError]>,
    secrets: Arc<Secrets>,
}

impl Tools {
    pub(crate) fn new(
        host: Host,
        folder: &std::path::Path,
        catalog: &Catalog,
        mut problems: Vec<FileError>,
    ) -> Self {
        let mut tools = Vec::<StandaloneTool>::new();
        for tool in catalog.told_apart(&catalog.0) {
            let name = tool.spec().name().to_owned();
            match StandaloneTool::new(tool) {
                Ok(_) if tools.iter().any(|earlier| earlier.spec().name() == name) => {
                    tools.retain(|earlier| earlier.spec().name() != name);
                    problems.push(FileError::new(
                        folder,
                        format!("several tools are called `{name}`, so none is offered"),
                    ));
                }
                Ok(tool) => tools.push(tool),
                Err(fault) => problems.push(FileError::new(folder, fault)),
            }
        }
        Self { host, tools: tools.into(), problems: problems.into(), secrets: Arc::default() }
    }

    /// Masks these in results and logs, as a run would.
    pub(crate) fn masking(self, secrets: Secrets) -> Self {
        Self { secrets: Arc::new(secrets), ..self }
    }

    /// Each tool's name, purpose and parameters.
    pub fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().map(StandaloneTool::spec)
    }

    /// The files and exports that were left out, and why.
    pub fn warnings(&self) -> &[FileError] {
        &self.problems
    }

    /// Checks the arguments and calls a tool, or gives `None` if there is none of that name.
    /// Nothing is recorded; the tool's log goes to `log`.
    pub async fn call(
        &self,
        name: &str,
        arguments: &Value,
        log: impl Fn(Level, &str) + Sync,
    ) -> Option<ToolOutput> {
        let tool = self.tools.iter().find(|tool| tool.spec().name() == name)?;
        let workspace = self.host.new_workspace();
        let idempotency_key = workspace.file_name().unwrap_or_default().to_string_lossy().into();
        // The context owns its logger and `log` may borrow, so the lines cross a channel.
        let (sender, mut lines) = tokio::sync::mpsc::unbounded_channel();
        let send = Box::new(move |level, line: &str| _ = sender.send((level, line.to_owned())));
        let call =
            tool.call(arguments, StandaloneContext { idempotency_key, workspace, log: send });
        let forward = async {
            while let Some((level, line)) = lines.recv().await {
                log(level, &self.secrets.redact(&line));
            }
        };
        let (mut output, ()) = futures_util::future::join(call, forward).await;
        output.content = self.secrets.redact_content(output.content);
        Some(output)
    }
}
