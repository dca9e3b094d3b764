//! Loads a team from `team.toml`.

mod assemble;
mod code;
mod document;
mod grants;
mod mcp;
mod models;
mod plugins;
mod schema;
mod script;
mod stop;
mod values;
mod variables;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::json;

use crate::{Error, Host, Problem, RunCode, Team, Tool, Tools};
use document::Document;
pub(crate) use document::read_text;
use models::Models;
use plugins::Plugins;
use variables::Variables;

/// A team file, and how to load it.
#[must_use]
pub struct TeamFile {
    host: Host,
    path: PathBuf,
    model: Option<String>,
    tools: Vec<Arc<dyn Tool>>,
    on_warning: Box<dyn Fn(&Problem) + Send + Sync>,
}

impl TeamFile {
    pub(crate) fn new(host: Host, path: PathBuf) -> Self {
        let on_warning = Box::new(|problem: &Problem| tracing::warn!(%problem));
        Self { host, path, model: None, tools: Vec::new(), on_warning }
    }

    /// Replaces every model with this one, given as `provider/name`.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.model = Some(model.into());
        self
    }

    /// Adds a tool that the file's agents may name.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Hears of problems that the team can run with, such as a broken plugin that it does not use.
    /// By default they go to `tracing`.
    pub fn on_warning(mut self, listener: impl Fn(&Problem) + Send + Sync + 'static) -> Self {
        self.on_warning = Box::new(listener);
        self
    }

    /// Reads the file, loads its plugins, and checks all that can be known without a model call.
    ///
    /// # Errors
    ///
    /// The first problem found.
    pub async fn load(self) -> Result<Team, Error> {
        let path = self.file();
        let text = document::read_text(&path)?;
        let mut document = Document::new(&path, &text)?;
        let stored_text = document.without_secrets()?;
        if self.model.is_some() {
            // Unread, so that the keys of models that are replaced need not be set.
            document.remove("models");
        }
        let mut variables = Variables::beside(&path);
        document.expand(&mut variables)?;
        let file: schema::File = document.parse()?;

        let models = Models::build(&document, &file, self.model.as_deref(), &mut variables)?;
        let names_tools =
            file.agents.iter().flat_map(|agent| &agent.tools).any(|tool| tool != code::TOOL);
        let mut plugins = self.plugins(&document, &file, &mut variables, names_tools).await?;
        plugins.problems().iter().for_each(&self.on_warning);
        if let Some(sandbox) = code::sandbox(&self.host, &document, &file).await? {
            plugins.catalog.add("sandbox", [Arc::new(RunCode::new(sandbox)) as _]);
        }

        let absolute = std::path::absolute(&path).map_err(|error| Problem::new(&path, error))?;
        let origin = json!({
            "path": absolute.to_string_lossy(), "text": stored_text, "model": self.model, "plugins": plugins.hashes(),
        });
        let builder = Team::builder(file.name.clone().unwrap_or_else(|| folder_name(&absolute)))
            .origin(origin);
        let builder = variables.secrets().fold(builder, |builder, secret| builder.secret(secret));
        let builder =
            mcp::secrets(&file.mcp).fold(builder, |builder, secret| builder.secret(secret));
        let team =
            assemble::team(builder, file, &models, &plugins).and_then(|builder| builder.build());
        Ok(team.map_err(|mistake| document.problem(&mistake))?)
    }

    /// Loads only the tools that the file's agents could name, with their settings and grants.
    ///
    /// # Errors
    ///
    /// The first problem found.
    pub async fn tools(self) -> Result<Tools, Error> {
        let path = self.file();
        let text = document::read_text(&path)?;
        let mut document = Document::new(&path, &text)?;
        document.remove("models");
        let mut variables = Variables::beside(&path);
        document.expand(&mut variables)?;
        let plugins = self.plugins(&document, &document.parse()?, &mut variables, true).await?;
        Ok(Tools::new(self.host, &path, &plugins.catalog, plugins.problems()))
    }

    fn file(&self) -> PathBuf {
        if self.path.is_dir() { self.path.join("team.toml") } else { self.path.clone() }
    }

    /// With `tools`, every source of tools is read.
    async fn plugins(
        &self,
        document: &Document<'_>,
        file: &schema::File,
        variables: &mut Variables,
        tools: bool,
    ) -> Result<Plugins, Error> {
        let mut plugins = Plugins::load(&self.host, document, file, variables, tools).await?;
        mcp::load(document, &file.mcp, tools, &mut plugins).await?;
        plugins.catalog.add("program", self.tools.iter().cloned());
        Ok(plugins)
    }
}

fn folder_name(file: &Path) -> String {
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
    folder
        .as_deref()
        .and_then(Path::file_name)
        .map_or("team".into(), |name| name.to_string_lossy().into())
}
