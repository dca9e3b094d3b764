//! The `[selector]` table.

use std::{collections::BTreeMap, num::NonZeroU32};

use folkmoot_core::{
    builtin::{Human, ModelSelector, RandomSelector},
    model::View,
    team::TeamBuilder,
    types::{ConfigPath, TeamError},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    context::ContextTable,
    models::Models,
    plugins::Plugins,
    values::{Maybe as _, Names},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [selector] table")]
pub(super) struct SelectorTable {
    /// A selector plugin, which is asked first.
    pub(super) plugin: Option<String>,
    /// The model that chooses the speaker, and that the plugin may ask.
    model: Option<String>,
    /// The model's prompt, with `{roles}`, `{participants}` and `{history}`.
    prompt: Option<String>,
    /// How much of the chat the model sees.
    context: Option<ContextTable>,
    /// How often the model is asked before the next candidate in order is chosen instead.
    max_attempts: Option<NonZeroU32>,
    /// Whether the speaker is chosen at random.
    random: bool,
    /// Makes the random choices the same in every run.
    seed: Option<u64>,
    /// Whether a person chooses the speaker.
    human: bool,
    /// Who may follow whom.
    transitions: BTreeMap<String, Names>,
    /// Whether the last speaker may speak again at once.
    allow_repeat: bool,
}

impl SelectorTable {
    /// Adds the plugin, if there is one, and then the selector that chooses if the plugin does not.
    pub(super) fn add_to(
        &self,
        mut team: TeamBuilder,
        models: &Models,
        plugins: &Plugins,
    ) -> Result<TeamBuilder, TeamError> {
        team = team.allow_repeat(self.allow_repeat);
        if let Some(name) = &self.plugin {
            team = self.add_plugin(team, name, models, plugins)?;
        }
        for (speaker, next) in &self.transitions {
            team = team.transition(speaker, next.as_slice());
        }

        if self.seed.is_some() && !self.random {
            return Err(TeamError::new(
                path().key("seed"),
                "`seed` goes only beside random = true",
            ));
        }
        let has_model_settings = self.model.is_some()
            || self.prompt.is_some()
            || self.context.is_some()
            || self.max_attempts.is_some();
        let choosers = [has_model_settings, self.random, self.human];
        if choosers.into_iter().filter(|is_set| *is_set).count() > 1 {
            let message = "only one of a model, `random` and `human` can choose";
            return Err(TeamError::new(path(), message));
        }
        if self.random {
            Ok(team.selector(self.seed.map_or_else(RandomSelector::new, RandomSelector::seeded)))
        } else if self.human {
            Ok(team.selector(Human))
        } else if has_model_settings || self.plugin.is_none() {
            Ok(team.model_selector(self.model_selector(models)?))
        } else {
            Ok(team)
        }
    }

    /// A plugin gets a model only if it is able to ask one, because a team's models are listed in its
    /// events and affect its default turn limit.
    ///
    /// It is no error if there is no model. A plugin made from Python or JavaScript looks able to ask
    /// even if it never does, and one that does ask gets an error then.
    fn add_plugin(
        &self,
        team: TeamBuilder,
        name: &str,
        models: &Models,
        plugins: &Plugins,
    ) -> Result<TeamBuilder, TeamError> {
        let mut with_view = None;
        if plugins.selector_can_ask_model(name)
            && let Some(model) = models.named_or_default(self.model.as_deref(), &path())?
        {
            with_view = Some((model, self.view(models)?));
        }
        Ok(team.selector(plugins.selector(name, path().key("plugin"), with_view)?))
    }

    fn model_selector(&self, models: &Models) -> Result<ModelSelector, TeamError> {
        let Some(model) = models.named_or_default(self.model.as_deref(), &path())? else {
            let error = TeamError::new(ConfigPath::top("pattern"), "the selector has no model");
            return Err(error.or_hint(
                "name a `model` or a `plugin` under [selector], or add a [models.default] table",
            ));
        };
        Ok(ModelSelector::new(model)
            .view(self.view(models)?)
            .maybe(self.prompt.as_ref(), ModelSelector::prompt)
            .maybe(self.max_attempts.map(u32::from), ModelSelector::max_attempts))
    }

    fn view(&self, models: &Models) -> Result<View, TeamError> {
        match &self.context {
            Some(context) => context.view(models, &path().key("context")),
            None => Ok(View::new()),
        }
    }
}

fn path() -> ConfigPath {
    ConfigPath::top("selector")
}
