//! Tools from several sources, with a prefix on each name that more than one of them uses.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{ConfigPath, TeamError, ToolOutput, ToolSpec, text::quoted},
};
use serde_json::Value;

/// Every tool that a team may name.
///
/// A team file refers to tools as `NAME`, `SOURCE/NAME` or `SOURCE/*`. Such a text is called a
/// *reference* here.
#[derive(Default)]
pub(crate) struct Catalog {
    entries: Vec<CatalogEntry>,
}

pub(crate) struct CatalogEntry {
    /// The name of the plugin or server that the tool comes from.
    pub(crate) source: String,
    pub(crate) tool: Arc<dyn Tool>,
}

impl CatalogEntry {
    fn name(&self) -> &str {
        self.tool.spec().name()
    }
}

impl Catalog {
    pub(crate) fn add(&mut self, source: &str, tools: impl IntoIterator<Item = Arc<dyn Tool>>) {
        let entries = tools.into_iter().map(|tool| CatalogEntry { source: source.into(), tool });
        self.entries.extend(entries);
    }

    /// Returns every tool, under a name that shows its source if the plain name is ambiguous.
    pub(crate) fn all(&self) -> Vec<Arc<dyn Tool>> {
        self.disambiguate(&self.entries)
    }

    /// Returns the tools that a reference stands for, named as in [`all`](Self::all).
    pub(crate) fn find(
        &self,
        reference: &str,
        path: ConfigPath,
    ) -> Result<Vec<Arc<dyn Tool>>, TeamError> {
        let found: Vec<_> = self.matching(reference).collect();
        if found.is_empty() {
            let known = self.entries.iter().map(CatalogEntry::name);
            return Err(TeamError::unknown(path, "tool", reference, known));
        }
        if found.len() > 1 && self.split(reference).is_none() {
            let choices = quoted(found.iter().map(|entry| format!("{}/{reference}", entry.source)));
            return Err(TeamError::new(path, format!("several tools are called `{reference}`"))
                .or_hint(format!("write one of {choices}")));
        }
        Ok(self.disambiguate(found))
    }

    pub(crate) fn matching<'a>(
        &'a self,
        reference: &'a str,
    ) -> impl Iterator<Item = &'a CatalogEntry> {
        let parts = self.split(reference);
        self.entries.iter().filter(move |entry| match parts {
            Some((source, name)) => entry.source == source && (name == "*" || entry.name() == name),
            None => entry.name() == reference,
        })
    }

    pub(crate) fn contains(&self, reference: &str) -> bool {
        self.matching(reference).next().is_some()
    }

    /// Returns the tools that these references stand for, and all other tools of the same names.
    /// A replay needs those others too, since they decide which names get a prefix.
    pub(crate) fn with_namesakes(&self, references: &[&str]) -> Vec<&CatalogEntry> {
        let found = references.iter().flat_map(|reference| self.matching(reference));
        let names: HashSet<_> = found.map(CatalogEntry::name).collect();
        self.entries.iter().filter(|entry| names.contains(entry.name())).collect()
    }

    pub(crate) fn has_source(&self, source: &str) -> bool {
        self.entries.iter().any(|entry| entry.source == source)
    }

    /// Splits a reference into its source and name. Returns `None` if it starts with no known
    /// source, since a tool's own name may hold a `/`.
    fn split<'a>(&self, reference: &'a str) -> Option<(&'a str, &'a str)> {
        reference.rsplit_once('/').filter(|(source, _)| self.has_source(source))
    }

    /// Renames a tool to `SOURCE_NAME` if another tool in the catalog has the same name.
    fn disambiguate<'a>(
        &self,
        entries: impl IntoIterator<Item = &'a CatalogEntry>,
    ) -> Vec<Arc<dyn Tool>> {
        let mut counts = HashMap::<&str, u32>::new();
        for entry in &self.entries {
            *counts.entry(entry.name()).or_default() += 1;
        }
        let rename = |entry: &CatalogEntry| {
            if counts[entry.name()] == 1 {
                return Arc::clone(&entry.tool);
            }
            let name = format!("{}_{}", entry.source, entry.name());
            relabel(&entry.tool, &name, entry.tool.spec().description())
        };
        entries.into_iter().map(rename).collect()
    }
}

/// Returns the same tool under another name or description.
pub(crate) fn relabel(tool: &Arc<dyn Tool>, name: &str, description: &str) -> Arc<dyn Tool> {
    let spec = ToolSpec::new(name, description, tool.spec().parameters().clone());
    Arc::new(RelabelledTool { spec, inner: Arc::clone(tool) })
}

struct RelabelledTool {
    spec: ToolSpec,
    inner: Arc<dyn Tool>,
}

#[async_trait]
impl Tool for RelabelledTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.inner.call(arguments, context).await
    }

    fn instructions(&self) -> Option<&str> {
        self.inner.instructions()
    }

    fn runs_code(&self) -> bool {
        self.inner.runs_code()
    }

    fn writes_files(&self) -> bool {
        self.inner.writes_files()
    }

    fn uses_workspace(&self) -> bool {
        self.inner.uses_workspace()
    }

    fn is_repeatable(&self) -> bool {
        self.inner.is_repeatable()
    }
}
