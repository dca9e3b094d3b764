//! All the models that a team file may name: its own, and those of the teams around it.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use folkmoot_core::{
    model::Model,
    types::{ConfigPath, TeamError},
};
use folkmoot_models::EXAMPLE_MODEL;

use super::{
    document::Document,
    model::{LoadError, ModelTable},
    parts::Parts,
    script,
    variables::Variables,
};
use crate::error::{Error, FileError};

const DEFAULT: &str = "default";
/// The name of the model that judges an evaluation, and of the agent that asks that model.
const JUDGE: &str = "judge";

#[derive(Clone, Default)]
pub(super) struct Models {
    by_name: BTreeMap<String, Arc<dyn Model>>,
    /// The model of `--model`, which stands for every name.
    replacement: Option<Arc<dyn Model>>,
    /// The scripts that this file's own models read.
    pub(super) scripts: Vec<PathBuf>,
    parts: Parts,
}

impl Models {
    pub(super) fn with_parts(parts: Parts) -> Self {
        Self { parts, ..Self::default() }
    }

    /// Returns these models together with a file's own, which hide any that have the same names.
    /// `replacement` is the `PROVIDER/NAME` of `--model`.
    pub(super) fn extended(
        &self,
        tables: &BTreeMap<String, ModelTable>,
        replacement: Option<&str>,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<Self, Error> {
        let mut models = Self { scripts: Vec::new(), ..self.clone() };
        // The outermost file makes the replacement, and the inner teams share it.
        if let Some(name) = replacement
            && self.replacement.is_none()
        {
            models.add_replacement(name, document, variables)?;
        }
        models.scripts.extend(tables.values().filter_map(|table| table.script(document)));
        if variables.is_for_replay {
            models.scripts.clear();
        }
        // Each model is first made without its fallbacks, so that two can be each other's fallback.
        for (name, table) in tables {
            models.add(name, table, &[], document, variables)?;
        }
        for (name, table) in tables {
            if !table.fallbacks.is_empty() {
                models.add(name, table, &table.fallbacks, document, variables)?;
            }
        }
        Ok(models)
    }

    /// Refuses a scripted reply for anyone but these requesters and the judge.
    pub(super) fn check_scripts<'a>(
        &self,
        requesters: impl Iterator<Item = &'a str>,
    ) -> Result<(), FileError> {
        let requesters: Vec<_> = requesters.chain([JUDGE]).collect();
        self.scripts.iter().try_for_each(|path| script::check(path, &requesters))
    }

    /// Returns the model that the `model` key of the table at `path` names. If that key is not set,
    /// returns the default model, if there is one.
    pub(super) fn named_or_default(
        &self,
        name: Option<&str>,
        path: &ConfigPath,
    ) -> Result<Option<Arc<dyn Model>>, TeamError> {
        match name {
            Some(name) => self.named(name, path.key("model")).map(Some),
            None => Ok(self.get(DEFAULT)),
        }
    }

    pub(super) fn named(
        &self,
        name: &str,
        named_at: ConfigPath,
    ) -> Result<Arc<dyn Model>, TeamError> {
        self.get(name).ok_or_else(|| {
            TeamError::unknown(named_at, "model", name, self.by_name.keys().map(String::as_str))
                .or_hint(format!("add a [models.{name}] table"))
        })
    }

    pub(super) fn judge_model(&self) -> Option<Arc<dyn Model>> {
        self.get(JUDGE).or_else(|| self.get(DEFAULT))
    }

    fn get(&self, name: &str) -> Option<Arc<dyn Model>> {
        self.replacement.as_ref().or(self.by_name.get(name)).cloned()
    }

    fn add(
        &mut self,
        name: &str,
        table: &ModelTable,
        fallback_names: &[String],
        document: &Document,
        variables: &mut Variables,
    ) -> Result<(), FileError> {
        let path = ConfigPath::top("models").key(name);
        let mut fallbacks = Vec::new();
        for (index, fallback) in fallback_names.iter().enumerate() {
            let named_at = path.key("fallbacks").index(index);
            fallbacks
                .push(self.named(fallback, named_at).map_err(|error| document.locate(&error))?);
        }
        let model = table
            .build(fallbacks, &self.parts, &path, document, variables)
            .map_err(|error| error.locate(document))?;
        self.by_name.insert(name.into(), model);
        Ok(())
    }

    fn add_replacement(
        &mut self,
        full_name: &str,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<(), Error> {
        let refuse =
            |reason: &str| Error::Usage(format!("cannot use the model `{full_name}`: {reason}"));
        let Some((provider, name)) = full_name.split_once('/') else {
            let reason = format!("write it as PROVIDER/NAME, such as openai/{EXAMPLE_MODEL}");
            return Err(refuse(&reason));
        };
        let table = ModelTable::from_name(provider, name, variables)?;
        let model =
            match table.build(Vec::new(), &self.parts, &ConfigPath::default(), document, variables)
            {
                Ok(model) => model,
                Err(LoadError::InTable(error)) => return Err(refuse(&error.to_string())),
                Err(LoadError::InOtherFile(error)) => return Err(error.into()),
            };
        self.replacement = Some(model);
        self.scripts.extend(table.script(document));
        Ok(())
    }
}
