//! The settings of a `SelectorGroupChat`, as a `[selector]` table.

use crate::{
    context::ContextTable,
    folder::Folder,
    json::{Node, Object, Result},
    model, part,
    writer::Table,
};

const PLACEHOLDERS: [&str; 3] = ["{roles}", "{participants}", "{history}"];
const DEFAULT_ATTEMPTS: u32 = 3;

pub(crate) fn translate(config: &mut Object, folder: &mut Folder) -> Result<Table> {
    config.node.remark(
        "an export never holds `selector_func` or `candidate_func`",
        "if the team had one, give [selector] `transitions`, or a `plugin`",
    );
    let mut table = Table::new(&config.node.place);
    table.set("plugin", part::at(config, "selector_func")?);
    let stream = config.flag("model_client_streaming")?;
    let model = folder.add_model(&config.require("model_client")?, stream)?;
    if model != model::DEFAULT {
        table.set("model", model);
    }
    if config.flag("allow_repeated_speaker")? {
        table.set("allow_repeat", true);
    }
    let attempts = config.count("max_selector_attempts")?;
    table.set("max_attempts", attempts.filter(|attempts| *attempts != DEFAULT_ATTEMPTS));
    table.set("context", ContextTable::read(config, None)?.into_value());
    if let Some(node) = config.non_empty("selector_prompt") {
        table.set_from(&node.place, "prompt", prompt(&node)?);
    }
    Ok(table)
}

/// AutoGen's prompt is a Python format string, in which a brace is doubled. A team file
/// has plain text instead.
fn prompt(node: &Node) -> Result<String> {
    let mut rest = node.text()?;
    let mut prompt = String::new();
    while let Some(start) = rest.find(['{', '}']) {
        let (before, from_brace) = rest.split_at(start);
        let mut known = ["{{", "}}"].into_iter().chain(PLACEHOLDERS);
        let found = known.find(|known| from_brace.starts_with(known)).ok_or_else(|| {
            node.error("the prompt has a brace that is not of {roles}, {participants} or {history}")
                .hint("write {{ and }} for the braces themselves")
        })?;
        prompt.extend([before, if PLACEHOLDERS.contains(&found) { found } else { &found[1..] }]);
        rest = &from_brace[found.len()..];
    }
    prompt += rest;
    if prompt.matches("{history}").count() != 1 {
        node.warn(
            "the selector sees the chat once: at the first {history}, or else after the prompt",
            "`context` under [selector] narrows what it sees",
        );
    }
    Ok(prompt)
}
