//! Checks one member, and makes it ready to take turns.

use std::{collections::HashSet, iter};

use serde_json::json;

use super::{Member, Mistake, Place};
use crate::{
    AfterTools, Model, ToolSpec,
    agent::{OutputSchema, ResultFormat},
    message::short_digest,
    model::chain,
    secrets::Secrets,
    tool::{Action, Toolbox},
    view::tokens,
};

/// A member, ready to take turns. Its instructions hold its notes, those of its tools, and its
/// output schema.
pub(crate) struct Seat {
    pub(crate) member: Member,
    pub(crate) toolbox: Toolbox,
    pub(crate) output_schema: Option<OutputSchema>,
    pub(crate) result_format: ResultFormat,
}

impl Seat {
    pub(super) fn new(
        member: &Member,
        place: &Place,
        team: &[&Member],
        secrets: &Secrets,
    ) -> Result<Self, Mistake> {
        check_role(member, place)?;
        check_limits(member, place)?;
        let invalid = |key: &'static str| {
            move |fault| Mistake::new(place.key(key), format!("`{key}` is invalid: {fault}"))
        };
        let result_format =
            ResultFormat::parse(member.result_format.as_deref().unwrap_or("{result}"));
        let output_schema = member
            .output_schema
            .clone()
            .map(OutputSchema::new)
            .transpose()
            .map_err(invalid("output_schema"))?;

        let mut member = member.clone();
        let notes = member.notes.iter().map(|note| format!("\n- {note}")).collect::<String>();
        let notes = (!notes.is_empty()).then(|| format!("Keep in mind:{notes}"));
        let parts = notes.into_iter().chain(tool_instructions(&member, secrets));
        for part in parts.chain(output_schema.as_ref().map(OutputSchema::instruction)) {
            member.instructions =
                format!("{}\n\n{part}", member.instructions().trim_end()).trim_start().into();
        }
        let toolbox = toolbox(&member, place, team)?;
        member
            .model
            .iter()
            .flat_map(|model| chain(&**model))
            .try_for_each(|model| check_abilities(&member, model, place))?;
        Ok(Self {
            member,
            toolbox,
            output_schema,
            result_format: result_format.map_err(invalid("result_format"))?,
        })
    }

    /// Changes when what its model is told does.
    pub(super) fn fingerprint(&self) -> String {
        let Member { description, instructions, model, approvals, .. } = &self.member;
        let tools = self
            .toolbox
            .specs()
            .iter()
            .map(|tool| json!([tool.name(), tool.description(), tool.parameters()]));
        short_digest(&(
            description,
            instructions,
            model.as_ref().map(|model| model.name()),
            approvals,
            Vec::from_iter(tools),
        ))
    }

    /// The same without the words that Folkmoot writes, or `None` if it has none of those. `given`
    /// is the member as its user described it.
    pub(super) fn authored_fingerprint(&self, given: &Member) -> Option<String> {
        let Member { description, instructions, model, approvals, notes, output_schema, .. } =
            given;
        let tools: Vec<_> = self.toolbox.specs().iter().map(ToolSpec::name).collect();
        if tools.is_empty() && *instructions == self.member.instructions {
            return None;
        }
        let model = model.as_ref().map(|model| model.name());
        Some(short_digest(&(
            description,
            instructions,
            notes,
            output_schema,
            model,
            approvals,
            tools,
        )))
    }
}

/// Each text once. They are masked here as in the stored run, from which a replay has them.
fn tool_instructions(member: &Member, secrets: &Secrets) -> Vec<String> {
    let mut seen = HashSet::new();
    let texts = member.ordinary_tools().filter_map(|tool| tool.instructions());
    texts.filter(|text| seen.insert(*text)).map(|text| secrets.scrub(text)).collect()
}

fn check_role(member: &Member, place: &Place) -> Result<(), Mistake> {
    let is_bare_team = member.team.is_some() && member.report.is_none();
    if member.model.is_none() && member.agent.is_none() && !is_bare_team {
        let hint = "add a [models.default] table, or name a `model` or a `plugin` for it";
        return Err(Mistake::new(
            place.clone(),
            format!("the agent `{}` has no model", member.name),
        )
        .or_hint(hint));
    }
    let (has_team, has_agent) = (member.team.is_some(), member.agent.is_some());
    let clashes = [
        ("team", has_team && has_agent, "does not go with a `plugin` or a `kind`"),
        ("report", !has_team && member.report.is_some(), "goes only beside `team`"),
        (
            "tools",
            has_team && !member.tools.is_empty(),
            "do not go with `team`; give them to its agents",
        ),
        (
            "handoffs",
            has_team && !member.handoffs.is_empty(),
            "do not go with `team`; give them to its agents",
        ),
        (
            "instructions",
            is_bare_team && !member.instructions.is_blank(),
            "go with `team` only beside `report`",
        ),
        ("notes", is_bare_team && !member.notes.is_empty(), "go with `team` only beside `report`"),
        (
            "output_schema",
            (has_agent || is_bare_team) && member.output_schema.is_some(),
            "is only for an agent whose model writes its messages",
        ),
        (
            "result_format",
            member.result_format.is_some() && member.after_tools != Some(AfterTools::Result),
            r#"goes only beside after_tools = "result""#,
        ),
    ];
    let clash = clashes.into_iter().find(|(_, is_clash, _)| *is_clash);
    clash.map_or(Ok(()), |(key, _, fault)| {
        Err(Mistake::new(place.key(key), format!("`{key}` {fault}")))
    })
}

/// Refuses a member that needs what its model, or one that stands in for it, is declared to lack.
fn check_abilities(member: &Member, model: &dyn Model, place: &Place) -> Result<(), Mistake> {
    let (profile, is_by_model) = (model.profile(), member.agent.is_none());
    let lacks = |ability: Option<bool>| ability == Some(false);
    let is_too_large = |needed: u64| profile.context_tokens.is_some_and(|size| needed > size);
    let clashes = [
        ("tools", is_by_model && !member.tools.is_empty() && lacks(profile.tools), "tools = false"),
        (
            "handoffs",
            is_by_model && !member.handoffs.is_empty() && lacks(profile.tools),
            "tools = false",
        ),
        (
            "output_schema",
            member.output_schema.is_some()
                && lacks(profile.json)
                && profile.structured_output != Some(true),
            "json = false",
        ),
        ("context", member.view.budget().is_some_and(is_too_large), "fewer `context_tokens`"),
        (
            "instructions",
            is_too_large(tokens(member.instructions().len())),
            "fewer `context_tokens`",
        ),
    ];
    clashes.into_iter().find(|(_, clashes, _)| *clashes).map_or(Ok(()), |(key, _, declared)| {
        Err(Mistake::new(
            place.key(key),
            format!(
                "{} cannot have `{key}` like this: its model {} has {declared}",
                member.name,
                model.name()
            ),
        ))
    })
}

fn check_limits(member: &Member, place: &Place) -> Result<(), Mistake> {
    let limits = &member.limits;
    let zeros = [
        ("max_consecutive_turns", member.max_consecutive_turns == Some(0)),
        ("max_tool_rounds", limits.rounds == Some(0)),
        ("max_tool_failures", limits.failures == 0),
        ("max_repeated_calls", limits.repeats == 0),
        ("max_parallel_calls", limits.parallel == 0),
        ("max_tool_output", limits.output == 0),
    ];
    let zero = zeros.into_iter().find(|(_, is_zero)| *is_zero);
    zero.map_or(Ok(()), |(key, _)| {
        Err(Mistake::new(place.key(key), format!("`{key}` must be at least 1")))
    })
}

fn toolbox(member: &Member, place: &Place, team: &[&Member]) -> Result<Toolbox, Mistake> {
    let handoffs = member.handoffs.iter().map(|handoff| {
        let receiver = team.iter().find(|other| other.name() == handoff.to);
        (
            handoff.spec(receiver.map_or("", |receiver| receiver.description())),
            Action::Handoff(handoff.clone()),
        )
    });
    let tools = iter::zip(member.tools().cloned(), member.tools.iter().cloned());
    let toolbox = Toolbox::new(tools.chain(handoffs).collect()).map_err(|(index, fault)| {
        let (key, index) = index
            .checked_sub(member.tools.len())
            .map_or(("tools", index), |index| ("handoffs", index));
        Mistake::new(place.key(key).index(index), fault)
    })?;
    let names = || toolbox.specs().iter().map(ToolSpec::name);
    match member.approvals.iter().position(|tool| names().all(|name| name != tool)) {
        Some(index) => Err(Mistake::unknown(
            place.key("approve").index(index),
            "tool of this agent called",
            &member.approvals[index],
            names(),
        )),
        None => Ok(toolbox),
    }
}
