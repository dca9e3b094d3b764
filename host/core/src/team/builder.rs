//! Puts a team together, and checks all that can be known without a model call.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{Member, Mistake, Place, Plan, Seat, Team};
use crate::{
    Hook, Model, ModelSelector, Selector, StopCondition, ToolSpec, message::USER, secrets::Secrets,
    selector::fold, tool::Toolbox,
};

/// Where a team that has no other bound stops.
const DEFAULT_MAX_TURNS: u32 = 100;

/// Describes a [`Team`].
#[must_use]
pub struct TeamBuilder {
    name: String,
    task: Option<String>,
    members: Vec<Member>,
    selectors: Vec<Arc<dyn Selector>>,
    model_selector: Option<ModelSelector>,
    hooks: Vec<Arc<dyn Hook>>,
    allow_repeat: Option<bool>,
    stop: Option<StopCondition>,
    max_turns: Option<u32>,
    secrets: Vec<String>,
    origin: Value,
}

impl TeamBuilder {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            task: None,
            members: Vec::new(),
            selectors: Vec::new(),
            model_selector: None,
            hooks: Vec::new(),
            allow_repeat: None,
            stop: None,
            max_turns: None,
            secrets: Vec::new(),
            origin: Value::Null,
        }
    }

    /// Adds a member. With no selector, members speak in the order added.
    pub fn member(mut self, member: Member) -> Self {
        self.members.push(member);
        self
    }

    /// Adds a selector, which is asked after those already added.
    pub fn selector(mut self, selector: impl Selector + 'static) -> Self {
        self.selectors.push(Arc::new(selector));
        self
    }

    /// Lets a model choose the speaker whenever no other selector does.
    pub fn model_selector(mut self, selector: ModelSelector) -> Self {
        self.model_selector = Some(selector);
        self
    }

    /// Adds a hook, which is asked after those already added.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Whether a selector may choose the member who has just spoken. The default is no.
    pub fn allow_repeat(mut self, allow: bool) -> Self {
        self.allow_repeat = Some(allow);
        self
    }

    /// Sets the condition on which a run ends.
    pub fn stop(mut self, condition: StopCondition) -> Self {
        self.stop = Some(condition);
        self
    }

    /// Ends a run after this many turns. A team with no bound on turns, messages, tokens or time
    /// gets 100.
    pub fn max_turns(mut self, turns: u32) -> Self {
        self.max_turns = Some(turns);
        self
    }

    /// Sets the task to give the team when the user gives none.
    pub fn default_task(mut self, task: impl Into<String>) -> Self {
        self.task = Some(task.into());
        self
    }

    /// Masks this text, if it has 12 bytes or more, in all events and in the store. The models'
    /// keys are masked already.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// Stores with each run how the team can be loaded again.
    #[doc(hidden)]
    pub fn origin(mut self, origin: Value) -> Self {
        self.origin = origin;
        self
    }

    /// Checks the team.
    ///
    /// # Errors
    ///
    /// The first mistake found.
    pub fn build(mut self) -> Result<Team, Mistake> {
        self.check_names()?;
        if self.max_turns == Some(0) {
            return Err(Mistake::new(Place::top("max_turns"), "`max_turns` must be at least 1"));
        }
        if let Some(stop) = &self.stop {
            let members: Vec<_> = self.members.iter().map(Member::name).collect();
            let tools: Vec<_> =
                self.members.iter().flat_map(Member::tools).map(ToolSpec::name).collect();
            stop.check(&Place::top("stop"), &members, &tools)?;
        }

        let chooser = self.model_selector.as_ref().map(|selector| &selector.model);
        let mut models = Vec::new();
        for model in self.members.iter().filter_map(|member| member.model.as_ref()).chain(chooser) {
            self.secrets.extend(model.secrets());
            if !models.iter().any(|name| name == model.name()) {
                models.push(model.name().to_owned());
            }
        }
        self.selectors.extend(self.model_selector.map(|selector| Arc::new(selector) as _));
        let secrets = Secrets::new(self.secrets);
        // An agent of its own need never ask its model.
        let spends_tokens = self.members.iter().any(|member| member.agent.is_none());
        let is_bound = self.stop.as_ref().is_some_and(|stop| stop.is_bound(spends_tokens));
        Ok(Team(Arc::new(Plan {
            name: self.name,
            task: self.task,
            allow_repeat: self.allow_repeat.unwrap_or(false) || self.members.len() == 1,
            seats: self.members.into_iter().enumerate().map(seat).collect::<Result<_, _>>()?,
            selectors: self.selectors,
            hooks: self.hooks,
            stop: self.stop,
            max_turns: self.max_turns.or((!is_bound).then_some(DEFAULT_MAX_TURNS)),
            models,
            origin: secrets.scrub_json(self.origin),
            secrets,
        })))
    }

    fn check_names(&self) -> Result<(), Mistake> {
        if self.members.is_empty() {
            let hint = "add an [[agents]] table with a `name`";
            return Err(Mistake::new(Place::top("agents"), "the team has no agents").or_hint(hint));
        }
        let mut seen = HashMap::new();
        for (index, name) in self.members.iter().map(Member::name).enumerate() {
            let fault = match seen.insert(fold(name), name) {
                _ if name.trim().is_empty() => "an agent's name is empty".into(),
                _ if name == USER => format!("`{USER}` is the name of whoever gives the task"),
                Some(earlier) if earlier == name => format!("two agents are called `{name}`"),
                Some(earlier) => {
                    format!("a model could not tell the agents `{earlier}` and `{name}` apart")
                }
                None => continue,
            };
            let place = Place::top("agents").index(index).key("name");
            return Err(Mistake::new(place, fault).or_hint("give it a name of its own"));
        }
        Ok(())
    }
}

fn seat((index, member): (usize, Member)) -> Result<Arc<Seat>, Mistake> {
    let place = Place::top("agents").index(index);
    if member.model.is_none() && member.agent.is_none() {
        let hint = "add a [models.default] table, or name a `model` or a `plugin` for it";
        return Err(
            Mistake::new(place, format!("the agent `{}` has no model", member.name)).or_hint(hint)
        );
    }
    let limits = &member.limits;
    let zeros = [
        ("max_consecutive_turns", member.max_consecutive_turns == Some(0)),
        ("max_tool_rounds", limits.rounds == 0),
        ("max_tool_failures", limits.failures == 0),
        ("max_repeated_calls", limits.repeats == 0),
        ("max_parallel_calls", limits.parallel == 0),
        ("max_tool_output", limits.output == 0),
    ];
    if let Some((key, _)) = zeros.into_iter().find(|(_, is_zero)| *is_zero) {
        return Err(Mistake::new(place.key(key), format!("`{key}` must be at least 1")));
    }
    let toolbox = Toolbox::new(&member.tools)
        .map_err(|(tool, fault)| Mistake::new(place.key("tools").index(tool), fault))?;
    Ok(Arc::new(Seat { member, toolbox }))
}
