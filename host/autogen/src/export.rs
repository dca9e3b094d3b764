//! Finds the team in what AutoGen Studio wraps around it.

use folkmoot_core::types::text::quoted;

use crate::json::{Node, Result};

/// Returns the component to translate: the file itself, a stored team, or one team of a gallery.
pub(crate) fn find_component<'a>(root: &Node<'a>, label: Option<&str>) -> Result<Node<'a>> {
    let gallery = root.peek("config").unwrap_or_else(|| root.clone());
    let components = gallery.peek("components").or_else(|| gallery.peek("items"));
    let teams = if root.peek("provider").is_some() {
        vec![root.clone()]
    } else if let Some(stored) = root.peek("component") {
        vec![stored]
    } else if let Some(teams) = components.and_then(|components| components.peek("teams")) {
        teams.items()?
    } else {
        return Err(root.error("it holds no AutoGen component, which would have a `provider`").hint(
            "export the team with dump_component().model_dump_json(), or from AutoGen Studio 0.4.1 or later",
        ));
    };

    let label_of = |team: &Node<'a>| team.value["label"].as_str().unwrap_or_default();
    let mut chosen = teams.iter().filter(|team| label.is_none_or(|label| label == label_of(team)));
    let message = match (chosen.next(), chosen.next(), label) {
        (Some(team), None, _) => return Ok(team.clone()),
        (None, _, None) => return Err(root.error("the gallery has no team")),
        (None, _, Some(label)) => format!("no team has the label `{label}`"),
        (Some(_), Some(_), Some(label)) => format!("several teams have the label `{label}`"),
        (Some(_), Some(_), None) => "the gallery has several teams".into(),
    };
    let labels = quoted(teams.iter().map(label_of));
    Err(root.error(message).hint(format!("`folkmoot import --team LABEL` takes one of {labels}")))
}
