//! Finds the team in what AutoGen Studio wraps around it.

use folkmoot_core::types::text::quoted;

use crate::json::{Node, Result};

/// The component to translate.
pub(crate) fn top<'a>(root: &Node<'a>, label: Option<&str>) -> Result<Node<'a>> {
    let gallery = root.peek("config").unwrap_or_else(|| root.clone());
    let shelves = gallery.peek("components").or_else(|| gallery.peek("items"));
    let teams = if root.peek("provider").is_some() {
        vec![root.clone()]
    } else if let Some(stored) = root.peek("component") {
        vec![stored]
    } else if let Some(teams) = shelves.and_then(|shelves| shelves.peek("teams")) {
        teams.items()?
    } else {
        return Err(root.fault("it holds no AutoGen component, which would have a `provider`").hint(
            "export the team with dump_component().model_dump_json(), or from AutoGen Studio 0.4.1 or later",
        ));
    };

    let label_of = |team: &Node<'a>| team.value["label"].as_str().unwrap_or_default();
    let mut chosen = teams.iter().filter(|team| label.is_none_or(|label| label == label_of(team)));
    let fault = match (chosen.next(), chosen.next(), label) {
        (Some(team), None, _) => return Ok(team.clone()),
        (None, _, None) => return Err(root.fault("the gallery has no team")),
        (None, _, Some(label)) => format!("no team has the label `{label}`"),
        (Some(_), Some(_), Some(label)) => format!("several teams have the label `{label}`"),
        (Some(_), Some(_), None) => "the gallery has several teams".into(),
    };
    let labels = quoted(teams.iter().map(label_of));
    Err(root.fault(fault).hint(format!("`folkmoot import --team LABEL` takes one of {labels}")))
}
