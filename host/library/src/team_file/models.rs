//! The `[models]` tables.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use folkmoot_core::Place;
use serde::{Deserialize as _, de::value::StrDeserializer};

use super::{
    TeamFile,
    document::Document,
    schema::{self, Provider},
    script,
    values::Maybe as _,
    variables::Variables,
};
use crate::{Error, Mistake, Model, OpenAi, OpenAiBuilder, Problem, Scripted};

const KEY_VARIABLE: &str = "OPENAI_API_KEY";
/// The model that judges in an evaluation, and the agent that it then is.
const JUDGE: &str = "judge";

/// The models that a team's agents and selector may name.
#[derive(Clone, Default)]
pub(super) struct Models {
    named: BTreeMap<String, Arc<dyn Model>>,
    /// One model that stands for every name.
    replacement: Option<Arc<dyn Model>>,
    /// Those that this file's own models read.
    scripts: Vec<PathBuf>,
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
        let mut maker =
            Maker { document, variables, is_live: options.recorded.is_none(), scripts: Vec::new() };
        let mut models = self.clone();
        if let (Some(given), None) = (&options.model, &self.replacement) {
            models.replacement = Some(maker.replacement(given)?);
        }
        for (name, table) in &file.models {
            let model = maker.make(table, &Place::top("models").key(name))?;
            models.named.insert(name.clone(), model.map_err(|mistake| document.problem(&mistake))?);
        }
        Ok(Self { scripts: maker.scripts, ..models })
    }

    pub(super) fn check_scripts(&self, agents: &[String]) -> Result<(), Problem> {
        let agents: Vec<_> = agents.iter().map(String::as_str).chain([JUDGE]).collect();
        self.scripts.iter().try_for_each(|path| script::check(path, &agents))
    }

    /// The model that `place` names, or else the default if there is one.
    pub(super) fn find(
        &self,
        name: Option<&str>,
        place: &Place,
    ) -> Result<Option<Arc<dyn Model>>, Mistake> {
        name.map_or(Ok(self.get("default")), |name| self.named(name, place.key("model")).map(Some))
    }

    pub(super) fn named(&self, name: &str, place: Place) -> Result<Arc<dyn Model>, Mistake> {
        self.get(name).ok_or_else(|| {
            Mistake::unknown(place, "model", name, self.named.keys().map(String::as_str))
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

struct Maker<'a> {
    document: &'a Document<'a>,
    variables: &'a mut Variables,
    /// If not, the models are never called.
    is_live: bool,
    scripts: Vec<PathBuf>,
}

/// The outer error is another file's, and the inner the table's own.
type Made = Result<Result<Arc<dyn Model>, Mistake>, Problem>;

impl Maker<'_> {
    fn replacement(&mut self, given: &str) -> Result<Arc<dyn Model>, Error> {
        let refuse = |fault: &str| Error::Usage(format!("cannot use the model `{given}`: {fault}"));
        let (provider, name) = given
            .split_once('/')
            .ok_or_else(|| refuse("write it as PROVIDER/NAME, such as openai/gpt-4o-mini"))?;
        let provider =
            Provider::deserialize(StrDeserializer::<serde::de::value::Error>::new(provider))
                .map_err(|error| refuse(&error.to_string().replace("variant", "provider")))?;
        let base_url = self.variables.get("OPENAI_BASE_URL")?.filter(|url| !url.is_empty());
        let api_key = self.variables.get(KEY_VARIABLE)?.filter(|_| base_url.is_some());
        let (script, name) = (std::path::absolute(name).ok(), Some(name.into()));
        let table =
            schema::Model { provider, name, base_url, api_key, script, ..Default::default() };
        self.make(&table, &Place::default())?.map_err(|mistake| refuse(&mistake.to_string()))
    }

    fn make(&mut self, table: &schema::Model, place: &Place) -> Made {
        let missing = |key: &str, example: &str| {
            let mistake = Mistake::new(place.clone(), format!("missing key `{key}`"));
            Ok(Err(
                mistake.or_hint(format!("this provider needs one, such as {key} = \"{example}\""))
            ))
        };
        match (&table.provider, &table.name, &table.script) {
            (Provider::Openai, None, _) => missing("model", "gpt-4o-mini"),
            (Provider::Openai, Some(name), _) => self.openai(name, table, place),
            (Provider::Scripted, _, None) => missing("script", "script.toml"),
            (Provider::Scripted, ..) if !self.is_live => Ok(Ok(Arc::new(Scripted::new()))),
            (Provider::Scripted, _, Some(path)) => {
                self.scripts.push(self.document.beside(path));
                Ok(Ok(Arc::new(script::read(&self.document.beside(path))?)))
            }
        }
    }

    fn openai(&mut self, name: &str, table: &schema::Model, place: &Place) -> Made {
        let key = match self.is_live {
            true => openai_key(
                table.api_key.as_deref(),
                table.base_url.is_some(),
                place,
                self.variables,
            )?,
            false => Ok(None),
        };
        let key = match key {
            Ok(key) => key,
            Err(mistake) => return Ok(Err(mistake)),
        };
        let model = OpenAi::builder(name)
            .maybe(table.base_url.as_deref().filter(|_| self.is_live), OpenAiBuilder::base_url)
            .maybe(key, OpenAiBuilder::api_key)
            .maybe(table.stream, OpenAiBuilder::stream)
            .maybe(table.temperature, OpenAiBuilder::temperature)
            .maybe(table.max_output_tokens, OpenAiBuilder::max_output_tokens)
            .maybe(table.legacy_max_tokens, OpenAiBuilder::legacy_max_tokens)
            .maybe(table.timeout.map(|span| span.0), OpenAiBuilder::timeout)
            .maybe(table.idle_timeout.map(|span| span.0), OpenAiBuilder::idle_timeout)
            .maybe(table.max_retries, OpenAiBuilder::max_retries)
            .build();
        Ok(match model {
            Ok(model) => Ok(Arc::new(model)),
            Err(error) => Err(Mistake::new(place.key(error.setting()), error.to_string())),
        })
    }
}

/// The usual key goes only to OpenAI itself, never to a server that a file merely names.
pub(super) fn openai_key(
    given: Option<&str>,
    is_elsewhere: bool,
    place: &Place,
    variables: &mut Variables,
) -> Result<Result<Option<String>, Mistake>, Problem> {
    let refuse =
        |fault: &str, hint: &str| Ok(Err(Mistake::new(place.key("api_key"), fault).or_hint(hint)));
    let key = match given {
        Some(key) if key.starts_with('$') => {
            return refuse(
                "`api_key` starts with $, and is not a variable",
                "write a variable as ${NAME}; it has no default",
            );
        }
        None if !is_elsewhere => variables.get(KEY_VARIABLE)?,
        given => given.map(Into::into),
    };
    if !is_elsewhere && key.as_ref().is_none_or(|key| key.trim().is_empty()) {
        return refuse(
            "OpenAI needs a key",
            &format!("set {KEY_VARIABLE}, or put it in a .env beside the team file"),
        );
    }
    Ok(Ok(key))
}
