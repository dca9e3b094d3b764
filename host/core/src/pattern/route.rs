//! Walks a checked graph, a wave at a turn.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::Deserialize as _;
use serde_json::json;

use super::Join;
use crate::{Choice, Selection, Selector, TurnError};

/// The selector's state: the links that have been followed, and whose member is not yet ready.
const FOLLOWED: &str = "followed";

/// A graph whose members are known by their places in the team.
pub(crate) struct Route {
    pub(super) name: &'static str,
    pub(crate) members: Vec<String>,
    pub(crate) start: BTreeSet<usize>,
    pub(crate) links: Vec<Link>,
    pub(crate) gates: Vec<Gate>,
    pub(crate) has_loop: bool,
}

/// An edge from one member to one other.
pub(crate) struct Link {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) when: Option<String>,
    pub(crate) unless: Option<String>,
}

/// A group of links that together make their member ready.
pub(crate) struct Gate {
    pub(crate) to: usize,
    pub(crate) join: Join,
    pub(crate) links: Vec<usize>,
}

impl Link {
    fn admits(&self, message: &str) -> bool {
        self.when.as_ref().is_none_or(|text| message.contains(text))
            && self.unless.as_ref().is_none_or(|text| !message.contains(text))
    }
}

impl Gate {
    pub(super) fn opens(&self, is_followed: impl Fn(usize) -> bool) -> bool {
        let mut links = self.links.iter().copied();
        match self.join {
            Join::All => links.all(is_followed),
            Join::Any => links.any(is_followed),
        }
    }
}

#[async_trait]
impl Selector for Route {
    fn name(&self) -> &str {
        self.name
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let kept = selection.context().state(FOLLOWED);
        let mut followed =
            kept.and_then(|links| BTreeSet::deserialize(links).ok()).unwrap_or_default();
        for part in selection.last_turn.iter() {
            let message = part.last_message.as_ref().map_or("", |message| message.content().text());
            let links = self.links.iter().enumerate();
            let taken = links.filter(|(_, link)| {
                *self.members[link.from] == *part.member && link.admits(message)
            });
            followed.extend(taken.map(|(index, _)| index));
        }
        let mut ready = BTreeSet::new();
        for gate in &self.gates {
            if gate.opens(|link| followed.contains(&link)) {
                followed.retain(|link| !gate.links.contains(link));
                ready.insert(gate.to);
            }
        }
        if ready.is_empty() && selection.is_opening {
            // An inner team that ran out in its last chat starts again too.
            (ready, followed) = (self.start.clone(), BTreeSet::new());
        } else if ready.is_empty() {
            selection.explain(&format!("the {} pattern has run its course", self.name));
            return Ok(Choice::End);
        }
        let followed = json!(Some(followed).filter(|links| !links.is_empty()));
        if selection.context().state(FOLLOWED).unwrap_or_default() != &followed {
            selection.context_mut().set_state(FOLLOWED, followed)?;
        }
        Ok(Choice::Speak(ready.into_iter().map(|member| self.members[member].clone()).collect()))
    }
}
