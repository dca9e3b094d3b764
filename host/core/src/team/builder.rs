//! The description of a team.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde_json::Value;

use super::{
    Member, Pattern, StopCondition, Team, TeamSource, check, compile, variables::Declared,
};
use crate::{
    builtin::ModelSelector,
    model::Model,
    role::{Condition, Hook, Selector},
    types::{Changes, TeamError},
};

/// Describes a [`Team`]. [`Team::builder`] makes one.
#[must_use]
pub struct TeamBuilder {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) task: Option<String>,
    pub(super) source: TeamSource,
    pub(super) members: Vec<Member>,
    pub(super) pattern: Pattern,
    pub(super) selectors: Vec<Arc<dyn Selector>>,
    pub(super) model_selector: Option<Arc<dyn Selector>>,
    pub(super) hooks: Vec<Arc<dyn Hook>>,
    pub(super) allow_repeat: bool,
    pub(super) transitions: BTreeMap<String, Vec<String>>,
    pub(super) stop: Option<StopCondition>,
    pub(super) until: Option<Arc<dyn Condition>>,
    pub(super) max_turns: Option<u32>,
    pub(super) repeatable: Vec<String>,
    pub(super) state: Changes,
    pub(super) variables: Declared,
    pub(super) secrets: Vec<String>,
    /// Whether it may be put inside another team, whose members' messages it would then see.
    pub(super) is_inner: bool,
}

impl TeamBuilder {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            description: String::new(),
            task: None,
            source: TeamSource::default(),
            members: Vec::new(),
            pattern: Pattern::default(),
            selectors: Vec::new(),
            model_selector: None,
            hooks: Vec::new(),
            allow_repeat: false,
            transitions: BTreeMap::new(),
            stop: None,
            until: None,
            max_turns: None,
            repeatable: Vec::new(),
            state: Changes::new(),
            variables: Declared::new(),
            secrets: Vec::new(),
            is_inner: false,
        }
    }

    /// Adds a member. With no selector, members speak in the order added.
    pub fn member(mut self, member: Member) -> Self {
        self.members.push(member);
        self
    }

    /// Sets who speaks when. Selectors go only with the default, a round robin.
    pub fn pattern(mut self, pattern: Pattern) -> Self {
        self.pattern = pattern;
        self
    }

    /// Adds a selector, which is asked after those already added.
    pub fn selector(mut self, selector: impl Selector + 'static) -> Self {
        self.selectors.push(Arc::new(selector));
        self
    }

    /// Lets a model choose the speaker whenever no other selector does.
    pub fn model_selector(mut self, selector: ModelSelector) -> Self {
        self.model_selector = Some(Arc::new(selector));
        self
    }

    /// Adds a hook, which is asked after those already added.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Whether a selector may choose the member who has just spoken. The default is no.
    pub fn allow_repeat(mut self, allow: bool) -> Self {
        self.allow_repeat = allow;
        self
    }

    /// Lets only these members speak after `speaker`, who is a member, or `user` for the task. With
    /// none, the chat ends there.
    pub fn transition(
        mut self,
        speaker: impl Into<String>,
        next: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.transitions.insert(speaker.into(), next.into_iter().map(Into::into).collect());
        self
    }

    /// Sets what a key of the shared state starts as.
    pub fn state(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.state.insert(key.into(), value.into());
        self
    }

    /// Makes `{NAME}` in the members' instructions stand for a value that
    /// [a run is given](crate::run::RunOptions::variable). With no default, every run needs one.
    pub fn variable(mut self, name: impl Into<String>, default: Option<&str>) -> Self {
        self.variables.insert(name.into(), default.map(Into::into));
        self
    }

    /// Declares that a resumed run may make a call of this tool again, if it began and never
    /// finished.
    pub fn repeatable(mut self, tool: impl Into<String>) -> Self {
        self.repeatable.push(tool.into());
        self
    }

    /// Says that the team is to go inside another, so that its views may name that one's members.
    pub fn inner(mut self) -> Self {
        self.is_inner = true;
        self
    }

    /// Sets the condition on which a run ends.
    pub fn stop(mut self, condition: StopCondition) -> Self {
        self.stop = Some(condition);
        self
    }

    /// Ends a run, as complete, after a turn whose last message meets this condition.
    pub fn until(mut self, condition: impl Condition + 'static) -> Self {
        self.until = Some(Arc::new(condition));
        self
    }

    /// Ends a run after this many turns. A team with no bound on turns, messages, tokens or time
    /// gets 100.
    pub fn max_turns(mut self, turns: u32) -> Self {
        self.max_turns = Some(turns);
        self
    }

    /// Says what the team is for, to those who might call it.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Sets the task to give the team when the user gives none.
    pub fn default_task(mut self, task: impl Into<String>) -> Self {
        self.task = Some(task.into());
        self
    }

    /// Redacts this text in all events and in the store, unless it is short and like an ordinary word.
    /// The models' keys are redacted already.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// Says where the team was loaded from.
    pub fn source(mut self, source: TeamSource) -> Self {
        self.source = source;
        self
    }

    /// Checks all that can be known without a model call, and builds the team.
    ///
    /// # Errors
    ///
    /// The first problem that is found in the description.
    pub fn build(mut self) -> Result<Team, TeamError> {
        // With no members the lead is left out too, so that the check finds the team empty.
        if let Pattern::Planner(planner) = &self.pattern
            && !self.members.is_empty()
        {
            planner.check(&self.members)?;
            self.members.push(Member::clone(&planner.lead));
        }
        check::team(&self)?;
        compile::team(self)
    }

    /// The selectors that were given, in the order in which they are asked.
    pub(super) fn all_selectors(&self) -> impl Iterator<Item = &Arc<dyn Selector>> {
        self.selectors.iter().chain(&self.model_selector)
    }

    pub(super) fn inner_teams(&self) -> impl Iterator<Item = &Team> {
        self.members.iter().flat_map(Member::inner_teams)
    }

    pub(super) fn depth(&self) -> u32 {
        1 + self.inner_teams().map(|team| team.0.depth).max().unwrap_or(0)
    }

    /// Every model that a run may call, each once.
    pub(super) fn models(&self) -> Vec<Arc<dyn Model>> {
        let mut own = Vec::new();
        for member in &self.members {
            own.extend(member.model.clone());
            own.extend(member.view.summary_model().cloned());
        }
        for selector in self.all_selectors() {
            own.extend(selector.model().cloned());
            own.extend(selector.model_view().summary_model().cloned());
        }
        let own =
            own.iter().flat_map(|model| [model].into_iter().chain(&model.profile().fallbacks));
        let inner = self.inner_teams().flat_map(|team| &team.0.models);

        let mut models = Vec::new();
        for model in own.chain(inner) {
            if !models.iter().any(|known| Arc::ptr_eq(known, model)) {
                models.push(Arc::clone(model));
            }
        }
        models
    }
}

impl fmt::Debug for TeamBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TeamBuilder")
            .field("name", &self.name)
            .field("members", &self.members)
            .field("pattern", &self.pattern)
            .field("stop", &self.stop)
            .field("max_turns", &self.max_turns)
            .finish_non_exhaustive()
    }
}
