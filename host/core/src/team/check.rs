//! Finds the mistakes that lie between a team's parts.

use std::collections::HashMap;

use super::{Member, Mistake, Place, Team, TeamBuilder};
use crate::{Pattern, ToolSpec, message::USER, selector::fold, stop::Names};

impl TeamBuilder {
    pub(super) fn check(&self) -> Result<(), Mistake> {
        self.check_names()?;
        if self.max_turns == Some(0) {
            return Err(Mistake::new(Place::top("max_turns"), "`max_turns` must be at least 1"));
        }
        if self.depth() > Team::DEPTH_LIMIT {
            return Err(Mistake::new(
                Place::top("agents"),
                format!("teams may lie at most {} deep", Team::DEPTH_LIMIT),
            ));
        }
        let has_selector = !self.selectors.is_empty()
            || self.model_selector.is_some()
            || !self.transitions.is_empty();
        if has_selector && !matches!(self.pattern, Pattern::RoundRobin) {
            return Err(Mistake::new(
                Place::top("pattern"),
                "this pattern chooses the speakers by itself, and takes no selector",
            ));
        }
        let models = self.models();
        let unpriced =
            models.iter().find(|model| model.profile().price.is_none()).map(|model| model.name());
        let mut names =
            Names { speakers: Vec::new(), tools: Vec::new(), receivers: Vec::new(), unpriced };
        self.members.iter().for_each(|member| gather(member, true, &mut names));
        self.check_handoffs()?;
        self.check_transitions()?;
        if let Some(index) =
            self.repeatable.iter().position(|tool| !names.tools.contains(&tool.as_str()))
        {
            return Err(Mistake::unknown(
                Place::top("repeatable").index(index),
                "tool",
                &self.repeatable[index],
                names.tools,
            ));
        }
        if names.receivers.contains(&USER) {
            names.speakers.push(USER);
        }
        self.stop.iter().try_for_each(|stop| stop.check(&Place::top("stop"), &names))?;

        names.speakers.push(USER);
        let speakers = (!self.is_inner).then_some(&names.speakers[..]);
        for (index, member) in self.members.iter().enumerate() {
            member.view.check(&Place::top("agents").index(index).key("context"), speakers)?;
        }
        self.model_selector.iter().try_for_each(|selector| {
            selector.view.check(&Place::top("selector").key("context"), speakers)
        })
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

    /// A receiver that is not a member must be the user, or one on which the chat stops.
    fn check_handoffs(&self) -> Result<(), Mistake> {
        let is_caught = |name: &str| self.stop.as_ref().is_some_and(|stop| stop.catches(name));
        for (index, member) in self.members.iter().enumerate() {
            let mut receivers = member.handoffs.iter().map(|handoff| &handoff.to).enumerate();
            if let Some((handoff, name)) =
                receivers.find(|(_, name)| !self.knows(name) && !is_caught(name))
            {
                return Err(self.stranger(
                    Place::top("agents").index(index).key("handoffs").index(handoff),
                    name,
                ));
            }
        }
        Ok(())
    }

    fn check_transitions(&self) -> Result<(), Mistake> {
        for (speaker, next) in &self.transitions {
            let place = Place::top("selector").key("transitions").key(speaker);
            if !self.knows(speaker) {
                return Err(self.stranger(place, speaker));
            }
            if let Some(index) = next.iter().position(|name| name == USER || !self.knows(name)) {
                return Err(Mistake::unknown(
                    place.index(index),
                    "agent",
                    &next[index],
                    self.members.iter().map(Member::name),
                ));
            }
        }
        Ok(())
    }

    fn knows(&self, name: &str) -> bool {
        name == USER || self.members.iter().any(|member| member.name() == name)
    }

    fn stranger(&self, place: Place, name: &str) -> Mistake {
        Mistake::unknown(place, "agent", name, self.members.iter().map(Member::name).chain([USER]))
    }
}

/// `is_heard` says whether the member's messages reach the outermost chat.
fn gather<'a>(member: &'a Member, is_heard: bool, names: &mut Names<'a>) {
    names.tools.extend(member.tools().map(ToolSpec::name));
    if is_heard {
        names.speakers.push(member.name());
        names.receivers.extend(member.handoffs.iter().map(|handoff| handoff.to.as_str()));
    }
    let is_shared = is_heard && member.team.is_some() && member.report.is_none();
    member
        .inner_teams()
        .flat_map(|team| team.members())
        .for_each(|inner| gather(inner, is_shared, names));
}
