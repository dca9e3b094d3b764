//! Puts a team together.

use std::{collections::BTreeMap, iter, path::PathBuf, sync::Arc};

use serde_json::Value;

use super::{Member, Mistake, Place, Plan, Seat, Team};
use crate::{
    Hook, Model, ModelSelector, Pattern, Selector, StopCondition, View,
    journal::{Changes, Provenance},
    pattern::Flow,
    secrets::Secrets,
    state::State,
};

/// Where a team that has no other bound stops.
const DEFAULT_MAX_TURNS: u32 = 100;

/// Describes a [`Team`].
#[must_use]
pub struct TeamBuilder {
    name: String,
    description: String,
    task: Option<String>,
    files: Vec<PathBuf>,
    pub(super) members: Vec<Member>,
    pub(super) pattern: Pattern,
    pub(super) selectors: Vec<Arc<dyn Selector>>,
    pub(super) model_selector: Option<ModelSelector>,
    hooks: Vec<Arc<dyn Hook>>,
    allow_repeat: bool,
    pub(super) transitions: BTreeMap<String, Vec<String>>,
    pub(super) stop: Option<StopCondition>,
    pub(super) max_turns: Option<u32>,
    pub(super) repeatable: Vec<String>,
    state: Changes,
    secrets: Vec<String>,
    provenance: Provenance,
    /// Whether it may yet be put inside another, whose members it would hear.
    pub(super) is_inner: bool,
}

impl TeamBuilder {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            description: String::new(),
            task: None,
            files: Vec::new(),
            members: Vec::new(),
            pattern: Pattern::default(),
            selectors: Vec::new(),
            model_selector: None,
            hooks: Vec::new(),
            allow_repeat: false,
            transitions: BTreeMap::new(),
            stop: None,
            max_turns: None,
            repeatable: Vec::new(),
            state: Changes::new(),
            secrets: Vec::new(),
            provenance: Provenance::default(),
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

    /// Sets what [`Team::files`] gives.
    #[doc(hidden)]
    pub fn files(mut self, files: Vec<PathBuf>) -> Self {
        self.files = files;
        self
    }

    /// Sets the task to give the team when the user gives none.
    pub fn default_task(mut self, task: impl Into<String>) -> Self {
        self.task = Some(task.into());
        self
    }

    /// Masks this text in all events and in the store, unless it is short and like an ordinary word.
    /// The models' keys are masked already.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// Stores with each run how the team can be loaded again, and a hash of each of its files.
    #[doc(hidden)]
    pub fn origin(mut self, origin: Value, parts: BTreeMap<String, String>) -> Self {
        self.provenance = Provenance { origin, parts, ..self.provenance };
        self
    }

    /// Adds to [`Provenance::former`].
    #[doc(hidden)]
    pub fn former_part(mut self, part: impl Into<String>, hash: String) -> Self {
        self.provenance.former.insert(part.into(), hash);
        self
    }

    /// Checks all that can be known without a model call.
    ///
    /// # Errors
    ///
    /// The first mistake found.
    pub fn build(mut self) -> Result<Team, Mistake> {
        self.check()?;
        let models = self.models();
        let secrets = self.all_secrets(&models);
        let members: Vec<_> = self.members.iter().collect();
        let seat = |(index, member)| {
            Seat::new(member, &Place::top("agents").index(index), &members, &secrets).map(Arc::new)
        };
        let seats = self.members.iter().enumerate().map(seat).collect::<Result<Vec<_>, _>>()?;
        let has_end = self.stop.is_some() || self.max_turns.is_some();
        let flow = std::mem::take(&mut self.pattern).flow(&members, has_end)?;
        let (state, provenance) = (self.shared_state(&secrets)?, self.provenance(&seats, &secrets));

        // An agent or a team of its own need never ask a model.
        let spends_tokens =
            self.members.iter().any(|member| member.agent.is_none() && member.team.is_none());
        let is_paid =
            |model: &Arc<dyn Model>| model.profile().price.is_some_and(|price| price.output > 0.0);
        let is_bound = flow.is_finite()
            || self.stop.as_ref().is_some_and(|stop| {
                stop.is_bound(spends_tokens, spends_tokens && models.iter().all(is_paid))
            });
        let depth = self.depth();
        let windows = self.windows();
        self.selectors.extend(
            self.model_selector
                .map(|selector| Arc::new(selector) as _)
                .into_iter()
                .chain(flow.selector()),
        );
        Ok(Team(Arc::new(Plan {
            name: self.name,
            description: self.description,
            task: self.task,
            files: self.files,
            allow_repeat: self.allow_repeat || seats.len() == 1 || !matches!(flow, Flow::Open),
            seats,
            flow,
            selectors: self.selectors,
            hooks: self.hooks,
            transitions: self.transitions,
            stop: self.stop,
            max_turns: self.max_turns.or((!is_bound).then_some(DEFAULT_MAX_TURNS)),
            repeatable: self.repeatable,
            windows,
            depth,
            state,
            models,
            secrets,
            provenance,
        })))
    }

    pub(super) fn inner_teams(&self) -> impl Iterator<Item = &Plan> {
        self.members.iter().flat_map(Member::inner_teams).map(|team| &*team.0)
    }

    pub(super) fn depth(&self) -> u32 {
        1 + self.inner_teams().map(|plan| plan.depth).max().unwrap_or(0)
    }

    /// See [`Plan::windows`].
    fn windows(&self) -> Option<Vec<(Option<Arc<str>>, View)>> {
        let has_other_readers = !self.hooks.is_empty()
            || !self.selectors.is_empty()
            || self.inner_teams().next().is_some()
            || self.members.iter().any(|member| member.agent.is_some());
        let of_members =
            self.members.iter().map(|member| (Some(Arc::clone(&member.name)), member.view.clone()));
        let of_selector = self.model_selector.iter().map(|selector| (None, selector.view.clone()));
        let views: Vec<_> = of_members.chain(of_selector).collect();
        if has_other_readers || !views.iter().all(|(_, view)| view.is_window()) {
            return None;
        }
        Some(views)
    }

    /// Every one that a run may call, each once.
    pub(super) fn models(&self) -> Vec<Arc<dyn Model>> {
        let of_members =
            self.members.iter().flat_map(|member| member.model.iter().chain(member.view.model()));
        let of_selector = self
            .model_selector
            .iter()
            .flat_map(|selector| iter::once(&selector.model).chain(selector.view.model()));
        let own = of_members
            .chain(of_selector)
            .flat_map(|model| iter::once(model).chain(&model.profile().fallbacks));
        let mut models = Vec::new();
        for model in own.chain(self.inner_teams().flat_map(|plan| &plan.models)) {
            if !models.iter().any(|known| Arc::ptr_eq(known, model)) {
                models.push(Arc::clone(model));
            }
        }
        models
    }

    fn all_secrets(&self, models: &[Arc<dyn Model>]) -> Secrets {
        let known =
            self.secrets.iter().chain(self.inner_teams().flat_map(|plan| plan.secrets.all()));
        Secrets::new(models.iter().flat_map(|model| model.secrets()).chain(known.cloned()))
    }

    fn shared_state(&self, secrets: &Secrets) -> Result<State, Mistake> {
        let mut state = State::default();
        for (key, value) in self.inner_teams().flat_map(|plan| plan.state.iter()).chain(&self.state)
        {
            let refused = |error: crate::TurnError| {
                Mistake::new(Place::top("state").key(key), error.to_string())
            };
            state.set(key, value.clone(), secrets).map_err(refused)?;
        }
        Ok(state)
    }

    fn provenance(&self, seats: &[Arc<Seat>], secrets: &Secrets) -> Provenance {
        let mut parts = self.provenance.parts.clone();
        let mut authored = BTreeMap::new();
        let mut former = self.provenance.former.clone();
        for (seat, member) in iter::zip(seats, &self.members) {
            let name = format!("the agent `{}`", member.name);
            authored.extend(seat.authored_fingerprint(member).map(|hash| (name.clone(), hash)));
            parts.insert(name, seat.fingerprint());
            let under = |(part, hash): (&String, &String)| {
                (format!("{part} under `{}`", member.name), hash.clone())
            };
            for inner in member.inner_teams().map(|team| &team.0.provenance) {
                parts.extend(inner.parts.iter().map(under));
                authored.extend(inner.authored.iter().map(under));
                former.extend(inner.former.iter().map(under));
            }
        }
        let origin = secrets.scrub_json(self.provenance.origin.clone());
        let own_words = self.stop.iter().flat_map(StopCondition::words);
        let inner_words = self.inner_teams().flat_map(|plan| plan.provenance.stop_words.clone());
        let stop_words = own_words.map(|word| secrets.scrub(word)).chain(inner_words).collect();
        Provenance { origin, parts, revision: Provenance::REVISION, authored, stop_words, former }
    }
}
