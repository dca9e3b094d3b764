//! The selector that walks a checked graph.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use serde::Deserialize as _;
use serde_json::{Value, json};

use super::Join;
use crate::{
    role::{Choice, Condition, Context, Selection, Selector, TurnError},
    types::Message,
};

/// The key of the selector's state: the edges that were followed to a member that is not yet ready.
const FOLLOWED: &str = "followed";

/// A graph that knows members by their index in the team, and edges by their index here.
pub(in crate::team) struct CompiledGraph {
    pub(super) name: &'static str,
    pub(in crate::team) members: Vec<String>,
    pub(in crate::team) start: BTreeSet<usize>,
    pub(in crate::team) edges: Vec<CompiledEdge>,
    pub(in crate::team) groups: Vec<JoinGroup>,
    pub(super) has_loop: bool,
}

/// An edge from one member to one other.
pub(in crate::team) struct CompiledEdge {
    pub(in crate::team) from: usize,
    pub(in crate::team) to: usize,
    pub(in crate::team) when: Option<String>,
    pub(in crate::team) unless: Option<String>,
    pub(in crate::team) condition: Option<Arc<dyn Condition>>,
    /// The index of the [`Edge`](super::Edge) that it comes from.
    pub(super) origin: usize,
}

/// Edges that together make the member that they lead to ready.
pub(in crate::team) struct JoinGroup {
    pub(super) to: usize,
    pub(in crate::team) join: Join,
    pub(in crate::team) edges: Vec<usize>,
}

impl CompiledEdge {
    pub(super) fn is_unconditional(&self) -> bool {
        self.when.is_none() && self.unless.is_none() && self.condition.is_none()
    }

    /// Its conditions in words, such as `unless APPROVED`.
    pub(in crate::team) fn rules(&self) -> Vec<String> {
        let mut rules = Vec::new();
        rules.extend(self.when.iter().map(|text| format!("when {text}")));
        rules.extend(self.unless.iter().map(|text| format!("unless {text}")));
        rules.extend(self.condition.iter().map(|it| format!("if {}", it.name())));
        rules
    }

    /// `message` is `None` if the speaker is an inner team that said nothing.
    async fn is_followed_after(
        &self,
        message: Option<&Message>,
        context: &mut Context,
    ) -> Result<bool, TurnError> {
        let said = message.map_or("", |message| message.content.text());
        let has_right_text = self.when.as_ref().is_none_or(|text| said.contains(text))
            && self.unless.as_ref().is_none_or(|text| !said.contains(text));
        match (&self.condition, message) {
            (None, _) => Ok(has_right_text),
            (Some(condition), Some(message)) if has_right_text => {
                condition.check(message, context).await
            }
            (Some(_), _) => Ok(false),
        }
    }
}

impl CompiledGraph {
    /// Such as `Editor → Writer, unless APPROVED`.
    fn describe(&self, edge: &CompiledEdge) -> String {
        let mut parts = vec![format!("{} → {}", self.members[edge.from], self.members[edge.to])];
        parts.extend(edge.rules());
        parts.join(", ")
    }
}

impl JoinGroup {
    pub(super) fn is_ready(&self, is_followed: impl Fn(usize) -> bool) -> bool {
        let mut edges = self.edges.iter().copied();
        match self.join {
            Join::All => edges.all(is_followed),
            Join::Any => edges.any(is_followed),
        }
    }
}

#[async_trait]
impl Selector for CompiledGraph {
    fn name(&self) -> &str {
        self.name
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let before = selection.context().state(FOLLOWED).unwrap_or_default();
        let mut followed = BTreeSet::deserialize(&before).unwrap_or_default();
        for speaker in selection.last_speakers.iter() {
            let message = speaker.last_message.as_ref();
            for (index, edge) in self.edges.iter().enumerate() {
                if *self.members[edge.from] == *speaker.member
                    && edge.is_followed_after(message, &mut selection.context).await?
                {
                    followed.insert(index);
                }
            }
        }
        let mut ready = BTreeSet::new();
        let mut taken = Vec::new();
        for group in &self.groups {
            if group.is_ready(|edge| followed.contains(&edge)) {
                let edges = group.edges.iter().filter(|edge| followed.contains(*edge));
                taken.extend(edges.map(|edge| self.describe(&self.edges[*edge])));
                followed.retain(|edge| !group.edges.contains(edge));
                ready.insert(group.to);
            }
        }
        if ready.is_empty() && selection.is_first_turn {
            // An inner team that ran out of speakers in its previous chat starts again too.
            ready.clone_from(&self.start);
            followed.clear();
        } else if ready.is_empty() {
            selection.explain(&format!("the {} pattern has run its course", self.name));
            return Ok(Choice::End);
        }
        if !taken.is_empty() {
            selection.explain(&taken.join("; "));
        }
        let after = if followed.is_empty() { Value::Null } else { json!(followed) };
        if after != before {
            selection.context_mut().set_state(FOLLOWED, after)?;
        }
        Ok(Choice::Speak(ready.into_iter().map(|member| self.members[member].clone()).collect()))
    }
}
