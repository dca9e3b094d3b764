//! A member that is ready to take turns.

use std::{collections::HashSet, iter, sync::Arc};

use serde_json::json;

use super::{
    Member, ToolAction, Toolbox, Variables, member_check, output_schema::OutputSchema,
    result_format::ResultFormat, variables,
};
use crate::{
    builtin::{ReadLongResult, SearchTools},
    role::Tool as _,
    types::{ConfigPath, Content, MemberInfo, TeamError, ToolSpec, secrets::Secrets, short_digest},
};

/// A member with its schemas compiled and its system prompt put together.
pub(crate) struct CompiledMember {
    /// Its `instructions` now include its notes, its tools' instructions and its output schema.
    pub(crate) config: Member,
    /// Where in those `instructions` the words of its user end.
    authored_end: usize,
    pub(crate) info: MemberInfo,
    pub(crate) toolbox: Toolbox,
    /// The tools that its code may call.
    pub(crate) tools_for_code: Arc<[ToolSpec]>,
    pub(crate) output_schema: Option<OutputSchema>,
    pub(crate) result_format: ResultFormat,
}

impl CompiledMember {
    pub(super) fn new(
        member: &Member,
        path: &ConfigPath,
        team: &[Member],
        secrets: &Secrets,
    ) -> Result<Self, TeamError> {
        member_check::settings(member, path)?;
        let invalid = |key, problem| TeamError::of_key(path, key, format!("is invalid: {problem}"));
        let output_schema = member.output_schema.clone().map(OutputSchema::new).transpose();
        let output_schema = output_schema.map_err(|problem| invalid("output_schema", problem))?;

        let mut config = member.clone();
        config.instructions = system_prompt(member, output_schema.as_ref(), secrets);
        let authored = member.instructions().trim();
        let authored_end = config.instructions().find(authored).unwrap_or(0) + authored.len();
        let toolbox = toolbox(member, path, team)?;
        member_check::abilities(&config, path)?;
        let result_format =
            ResultFormat::parse(member.result_format.as_deref().unwrap_or("{result}"))
                .map_err(|problem| invalid("result_format", problem))?;

        let tools_for_code = member
            .ordinary_tools()
            .filter(|tool| !tool.runs_code() && !member.needs_approval(tool.spec().name()))
            .map(|tool| tool.spec().clone())
            .collect();
        let info = MemberInfo {
            name: Arc::clone(&config.name),
            description: config.description.as_str().into(),
            instructions: config.instructions.clone(),
            tools: Arc::clone(toolbox.specs()),
            has_model: config.model.is_some(),
            after_tools: config.after_tools,
        };
        Ok(Self {
            config,
            authored_end,
            info,
            toolbox,
            tools_for_code,
            output_schema,
            result_format,
        })
    }

    /// Its system prompt in a run that has these variables.
    pub(crate) fn instructions(&self, values: &Variables) -> Content {
        if values.is_empty() {
            return self.config.instructions.clone();
        }
        let (authored, additions) = self.config.instructions().split_at(self.authored_end);
        (variables::fill(authored, values) + additions).into()
    }

    /// The tools that its model is offered at the start of a turn.
    pub(crate) fn first_offer(&self) -> Arc<[ToolSpec]> {
        let all = self.toolbox.specs();
        if self.config.searches_tools {
            // Its handoffs and `search_tools` come after its own tools.
            return all[self.config.tools.len()..].into();
        }
        Arc::clone(all)
    }

    /// A hash of all that its model is told.
    pub(super) fn hash(&self) -> String {
        let Member { description, instructions, model, approvals, .. } = &self.config;
        let model = model.as_ref().map(|model| model.name());
        let describe =
            |tool: &ToolSpec| json!([tool.name(), tool.description(), tool.parameters()]);
        let tools: Vec<_> = self.toolbox.specs().iter().map(describe).collect();
        short_digest(&(description, instructions, model, approvals, tools))
    }

    /// A hash of only what its user wrote, or `None` if Folkmoot adds no words of its own.
    ///
    /// `given` is the member as its user described it.
    pub(super) fn authored_hash(&self, given: &Member) -> Option<String> {
        let Member { description, instructions, model, approvals, notes, output_schema, .. } =
            given;
        let tools: Vec<_> = self.toolbox.specs().iter().map(ToolSpec::name).collect();
        if tools.is_empty() && *instructions == self.config.instructions {
            return None;
        }
        let model = model.as_ref().map(|model| model.name());
        let authored = (description, instructions, notes, output_schema, model, approvals, tools);
        Some(short_digest(&authored))
    }
}

fn system_prompt(member: &Member, schema: Option<&OutputSchema>, secrets: &Secrets) -> Content {
    let mut additions = Vec::new();
    if !member.notes.is_empty() {
        additions.push(format!("Keep in mind:\n- {}", member.notes.join("\n- ")));
    }
    let mut seen = HashSet::new();
    for text in member.ordinary_tools().filter_map(|tool| tool.instructions()) {
        if seen.insert(text) {
            // A replay takes this text from the stored run, where it is redacted. It must be the same.
            additions.push(secrets.redact(text));
        }
    }
    additions.extend(schema.map(OutputSchema::instruction));

    let mut prompt = member.instructions.clone();
    for addition in additions {
        prompt = format!("{}\n\n{addition}", prompt.text().trim_end()).trim_start().into();
    }
    prompt
}

fn toolbox(member: &Member, path: &ConfigPath, team: &[Member]) -> Result<Toolbox, TeamError> {
    let mut tools: Vec<_> =
        iter::zip(member.tools().cloned(), member.tools.iter().cloned()).collect();
    for handoff in &member.handoffs {
        let receiver = team.iter().find(|other| other.name() == handoff.to);
        let spec = handoff.spec(receiver.map_or("", Member::description));
        tools.push((spec, ToolAction::Handoff(handoff.clone())));
    }
    if member.searches_tools {
        let search = SearchTools::new(member.tools());
        tools.push((search.spec().clone(), ToolAction::Tool(Arc::new(search))));
    }
    let mut toolbox = Toolbox::new(tools).map_err(|invalid| {
        let path = match invalid.index.checked_sub(member.tools.len()) {
            Some(index) if index == member.handoffs.len() => path.key("tool_search"),
            Some(index) => path.key("handoffs").index(index),
            None => path.key("tools").index(invalid.index),
        };
        TeamError::new(path, invalid.reason)
    })?;
    if !member.tools.is_empty() {
        toolbox.add_unlisted(ReadLongResult::new(member.limits.output));
    }

    let names: Vec<_> = toolbox.specs().iter().map(ToolSpec::name).collect();
    for (index, tool) in member.approvals.iter().enumerate() {
        if !names.contains(&tool.as_str()) {
            let path = path.key("approve").index(index);
            return Err(TeamError::unknown(path, "tool of this agent called", tool, names));
        }
    }
    Ok(toolbox)
}
