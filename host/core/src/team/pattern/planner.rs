//! A lead plans the work, and gives each step to a member.
//!
//! This file has the settings and the order of the turns. What the lead does in its turns is in
//! `engine/lead.rs`.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{
    model::Model,
    role::{Choice, Selection, Selector, TurnError},
    team::Member,
    types::{ConfigPath, Content, Ending, TeamError, USER, normalize_name},
};

/// The lead of a team with [`Pattern::Planner`](super::Pattern::Planner), like the orchestrator of
/// AutoGen's `MagenticOneGroupChat`.
///
/// It gathers facts and writes a plan. Then it reviews the progress before each step, and gives the
/// step to a member. It plans again if the work stalls, and at the end it writes the answer.
///
/// ```
/// # use folkmoot_core::{model::Model, team::*, types::TeamError};
/// fn research(model: impl Model + Clone + 'static) -> Result<Team, TeamError> {
///     let reader = Member::new("Reader").with_description("Finds facts.");
///     Team::builder("research")
///         .member(reader.with_model(model.clone()))
///         .pattern(Pattern::Planner(Planner::new(model).max_steps(10).with_approval()))
///         .build()
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Planner {
    /// It joins the team as its last member. It is boxed to keep `Pattern` small.
    pub(crate) lead: Box<Member>,
    pub(crate) max_steps: u32,
    pub(crate) max_stalls: u32,
    pub(crate) max_attempts: u32,
    pub(crate) needs_approval: bool,
    pub(crate) answer_prompt: Option<Content>,
}

impl Planner {
    /// The lead's name, unless it is given another.
    pub const DEFAULT_NAME: &str = "Lead";

    /// A lead that uses this model.
    pub fn new(model: impl Model + 'static) -> Self {
        Self {
            lead: Box::new(Member::new(Self::DEFAULT_NAME).with_model(model)),
            max_steps: 20,
            max_stalls: 3,
            max_attempts: 3,
            needs_approval: false,
            answer_prompt: None,
        }
    }

    /// Sets the name under which the lead speaks.
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.lead.name = name.into().into();
        self
    }

    /// Adds to the lead's built-in system prompt.
    pub fn with_instructions(mut self, instructions: impl Into<Content>) -> Self {
        self.lead.instructions = instructions.into();
        self
    }

    /// Replaces the prompt that asks the lead for the answer.
    pub fn with_answer_prompt(mut self, prompt: impl Into<Content>) -> Self {
        self.answer_prompt = Some(prompt.into());
        self
    }

    /// Has each plan wait for a person's approval. A denial with a reason makes the lead revise the
    /// plan, and one without ends the chat.
    pub fn with_approval(mut self) -> Self {
        self.needs_approval = true;
        self
    }

    /// After this many steps, the lead answers with what it has. Replacing a plan counts as a step.
    /// The default is 20.
    pub fn max_steps(mut self, steps: u32) -> Self {
        self.max_steps = steps;
        self
    }

    /// The count of stalls at which the lead plans again. A review that finds no progress raises the
    /// count by one, and any other lowers it by one. The default is 3.
    pub fn max_stalls(mut self, stalls: u32) -> Self {
        self.max_stalls = stalls;
        self
    }

    /// How many times the model is asked for a usable review before the run fails. The default is 3.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.max_attempts = attempts;
        self
    }

    /// `members` does not include the lead.
    pub(in crate::team) fn check(&self, members: &[Member]) -> Result<(), TeamError> {
        let path = ConfigPath::top("planner");
        let limits = [
            ("max_steps", self.max_steps),
            ("max_stalls", self.max_stalls),
            ("max_attempts", self.max_attempts),
        ];
        if let Some((key, _)) = limits.into_iter().find(|(_, limit)| *limit == 0) {
            return Err(TeamError::of_key(&path, key, "must be at least 1"));
        }
        let name = self.lead.name();
        if name.trim().is_empty() || name == USER {
            return Err(TeamError::of_key(&path, "name", format!("cannot be empty or `{USER}`")));
        }
        let is_namesake = |member: &Member| normalize_name(member.name()) == normalize_name(name);
        if let Some(index) = members.iter().position(is_namesake) {
            let path = ConfigPath::top("agents").index(index).key("name");
            return Err(TeamError::new(path, format!("the planner's lead is called `{name}` too"))
                .or_hint("rename the agent, or set another `name` under [planner]"));
        }
        Ok(())
    }
}

/// Gives the turn to the member that the lead has named, and otherwise to the lead.
pub(super) struct FollowLead {
    pub(super) lead: Arc<str>,
}

#[async_trait]
impl Selector for FollowLead {
    fn name(&self) -> &str {
        "planner"
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let lead = &*self.lead;
        let last = selection.last_speakers.iter().find(|speaker| speaker.member == self.lead);
        let ending = match last.and_then(|speaker| speaker.last_message.as_ref()) {
            Some(message) if !selection.is_first_turn => message.ending.clone(),
            _ => return Ok(Choice::speaker(lead)),
        };
        let transcript = selection.context().transcript();
        let has_user_spoken = transcript.last().is_some_and(|last| last.source() == USER);
        Ok(match ending {
            Ending::Assignment { to } => Choice::speaker(to),
            Ending::Text if !has_user_spoken => {
                selection.explain(&format!("{lead} has ended the work"));
                Choice::End
            }
            _ => Choice::speaker(lead),
        })
    }
}
