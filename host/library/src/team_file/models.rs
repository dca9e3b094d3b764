//! The `[models]` tables.

use std::{collections::BTreeMap, sync::Arc};

use folkmoot_core::Place;
use serde::{Deserialize as _, de::value::StrDeserializer};

use super::{
    document::Document,
    schema::{self, Provider},
    script,
    values::Maybe as _,
    variables::Variables,
};
use crate::{Error, Mistake, Model, OpenAi, OpenAiBuilder, Problem};

const KEY_VARIABLE: &str = "OPENAI_API_KEY";

/// The models that a team's agents and selector may name.
pub(super) enum Models {
    Named(BTreeMap<String, Arc<dyn Model>>),
    /// One model stands for every name.
    Replaced(Arc<dyn Model>),
}

impl Models {
    pub(super) fn build(
        document: &Document,
        file: &schema::File,
        replacement: Option<&str>,
        variables: &mut Variables,
    ) -> Result<Self, Error> {
        let agents: Vec<_> = file.agents.iter().map(|agent| agent.name.as_str()).collect();
        let mut maker = Maker { document, agents: &agents, variables };
        if let Some(replacement) = replacement {
            return maker.replacement(replacement).map(Self::Replaced);
        }
        let mut models = BTreeMap::new();
        for (name, table) in &file.models {
            let model = maker.make(table, &Place::top("models").key(name))?;
            models.insert(name.clone(), model.map_err(|mistake| document.problem(&mistake))?);
        }
        Ok(Self::Named(models))
    }

    /// The model that `place` names, or else the default if there is one.
    pub(super) fn find(
        &self,
        name: Option<&str>,
        place: &Place,
    ) -> Result<Option<Arc<dyn Model>>, Mistake> {
        match (self, name) {
            (Self::Replaced(model), _) => Ok(Some(Arc::clone(model))),
            (Self::Named(models), None) => Ok(models.get("default").cloned()),
            (Self::Named(models), Some(name)) => {
                models.get(name).cloned().map(Some).ok_or_else(|| {
                    Mistake::unknown(
                        place.key("model"),
                        "model",
                        name,
                        models.keys().map(String::as_str),
                    )
                    .or_hint(format!("add a [models.{name}] table"))
                })
            }
        }
    }
}

struct Maker<'a> {
    document: &'a Document<'a>,
    agents: &'a [&'a str],
    variables: &'a mut Variables,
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
            (Provider::Scripted, _, Some(path)) => {
                Ok(Ok(Arc::new(script::read(&self.document.beside(path), self.agents)?)))
            }
        }
    }

    fn openai(&mut self, name: &str, table: &schema::Model, place: &Place) -> Made {
        let mut key = table.api_key.clone();
        if key.as_ref().is_some_and(|key| key.starts_with('$')) {
            let mistake = Mistake::new(
                place.key("api_key"),
                "`api_key` starts with $, and is not a variable",
            );
            return Ok(Err(mistake.or_hint("write a variable as ${NAME}; it has no default")));
        }
        // The usual key goes only to OpenAI itself, never to a server that a file merely names.
        if table.base_url.is_none() {
            key = if key.is_some() { key } else { self.variables.get(KEY_VARIABLE)? };
            if key.as_ref().is_none_or(|key| key.trim().is_empty()) {
                let hint = format!("set {KEY_VARIABLE}, or put it in a .env beside the team file");
                return Ok(Err(
                    Mistake::new(place.key("api_key"), "OpenAI needs a key").or_hint(hint)
                ));
            }
        }
        let model = OpenAi::builder(name)
            .maybe(table.base_url.as_deref(), OpenAiBuilder::base_url)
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
