//! The `[planner]` table.

use folkmoot_core::{
    team::Planner,
    types::{ConfigPath, TeamError},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{models::Models, values::Maybe as _};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [planner] table")]
#[schemars(rename = "Planner")]
pub(super) struct PlannerTable {
    /// The name under which the lead speaks. The default is `Lead`.
    name: Option<String>,
    /// The name of the lead's `[models]` table.
    model: Option<String>,
    /// What is added to the lead's built-in system prompt.
    instructions: String,
    /// Whether a person must approve each plan.
    approve: bool,
    /// After this many steps, the lead answers with what it has.
    max_steps: Option<u32>,
    /// The count of stalls at which the lead plans again.
    max_stalls: Option<u32>,
    /// How often the model is asked for a usable review before the run fails.
    max_attempts: Option<u32>,
    /// The prompt that asks the lead for the answer.
    answer_prompt: Option<String>,
}

impl PlannerTable {
    pub(super) fn build(&self, models: &Models) -> Result<Planner, TeamError> {
        let path = ConfigPath::top("planner");
        let Some(model) = models.named_or_default(self.model.as_deref(), &path)? else {
            return Err(TeamError::new(ConfigPath::top("pattern"), "the planner has no model")
                .or_hint("name a `model` under [planner], or add a [models.default] table"));
        };
        let planner = Planner::new(model)
            .with_instructions(&*self.instructions)
            .maybe(self.name.as_ref(), Planner::with_name)
            .maybe(self.max_steps, Planner::max_steps)
            .maybe(self.max_stalls, Planner::max_stalls)
            .maybe(self.max_attempts, Planner::max_attempts)
            .maybe(self.answer_prompt.as_deref(), Planner::with_answer_prompt);
        Ok(if self.approve { planner.with_approval() } else { planner })
    }

    /// `table` is `None` if the file has the pattern and no table.
    pub(super) fn lead_name(table: Option<&Self>) -> &str {
        table.and_then(|table| table.name.as_deref()).unwrap_or(Planner::DEFAULT_NAME)
    }
}
