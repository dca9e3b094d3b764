//! The `[models]` tables.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use folkmoot_core::types::ConfigPath;
use folkmoot_models::EXAMPLE_MODEL;

use super::{
    TeamFile,
    document::Document,
    model::{Fault, Table},
    schema, script,
    variables::Variables,
};
use crate::{Error, FileError, Model, TeamError};

/// The model that judges in an evaluation, and the agent that it then is.
const JUDGE: &str = "judge";

/// The models that a team's agents and selector may name.
#[derive(Clone, Default)]
pub(super) struct Models {
    named: BTreeMap<String, Arc<dyn Model>>,
    /// One model that stands for every name.
    replacement: Option<Arc<dyn Model>>,
    /// Those that this file's own models read.
    pub(super) scripts: Vec<PathBuf>,
}

impl Models {
    /// These, and those of a file inside, which come first.
    pub(super) fn with(
        &self,
        document: &Document,
        file: &schema::File,
        options: &TeamFile,
        variables: &mut Variables,
    ) -> Result<Self, Error> {
        let mut models = Self { scripts: Vec::new(), ..self.clone() };
        if let (Some(given), None) = (&options.model, &self.replacement) {
            let (model, table) = replacement(given, document, variables)?;
            (models.replacement, models.scripts) =
                (Some(model), Vec::from_iter(table.script(document)));
        }
        models.scripts.extend(file.models.values().filter_map(|table| table.script(document)));
        models.scripts.retain(|_| !variables.is_for_replay);
        // Each by itself first, so that two may be each other's fallbacks.
        let alone = file.models.iter().map(|(name, table)| (name, table, &[][..]));
        let backed = file.models.iter().filter(|(_, table)| !table.fallbacks.is_empty());
        for (name, table, fallbacks) in
            alone.chain(backed.map(|(name, table)| (name, table, &table.fallbacks[..])))
        {
            let place = ConfigPath::top("models").key(name);
            let find = |(index, name): (usize, &String)| {
                models.named(name, place.key("fallbacks").index(index))
            };
            let fallbacks = fallbacks
                .iter()
                .enumerate()
                .map(find)
                .collect::<Result<_, _>>()
                .map_err(|it| document.problem(&it))?;
            let model = table
                .make(fallbacks, &place, document, variables)
                .map_err(|fault| fault.in_file(document))?;
            models.named.insert(name.clone(), model);
        }
        Ok(models)
    }

    pub(super) fn check_scripts(&self, agents: &[String]) -> Result<(), FileError> {
        let agents: Vec<_> = agents.iter().map(String::as_str).chain([JUDGE]).collect();
        self.scripts.iter().try_for_each(|path| script::check(path, &agents))
    }

    /// The model that `place` names, or else the default if there is one.
    pub(super) fn find(
        &self,
        name: Option<&str>,
        place: &ConfigPath,
    ) -> Result<Option<Arc<dyn Model>>, TeamError> {
        name.map_or(Ok(self.get("default")), |name| self.named(name, place.key("model")).map(Some))
    }

    pub(super) fn named(&self, name: &str, place: ConfigPath) -> Result<Arc<dyn Model>, TeamError> {
        self.get(name).ok_or_else(|| {
            TeamError::unknown(place, "model", name, self.named.keys().map(String::as_str))
                .or_hint(format!("add a [models.{name}] table"))
        })
    }

    pub(super) fn judge(&self) -> Option<Arc<dyn Model>> {
        self.get(JUDGE).or_else(|| self.get("default"))
    }

    fn get(&self, name: &str) -> Option<Arc<dyn Model>> {
        self.replacement.as_ref().or(self.named.get(name)).cloned()
    }
}

fn replacement(
    given: &str,
    document: &Document,
    variables: &mut Variables,
) -> Result<(Arc<dyn Model>, Table), Error> {
    let refuse = |fault: &str| Error::Usage(format!("cannot use the model `{given}`: {fault}"));
    let (provider, name) = given.split_once('/').ok_or_else(|| {
        refuse(&format!("write it as PROVIDER/NAME, such as openai/{EXAMPLE_MODEL}"))
    })?;
    let table = Table::of(provider, name, variables)?;
    match table.make(Vec::new(), &ConfigPath::default(), document, variables) {
        Ok(model) => Ok((model, table)),
        Err(Fault::Own(mistake)) => Err(refuse(&mistake.to_string())),
        Err(Fault::Elsewhere(problem)) => Err(problem.into()),
    }
}
