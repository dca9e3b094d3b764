//! Between the WIT's values and the core's.

use folkmoot_core::{Choice, Content, Member, Message, ToolSpec};

use super::bindings::types::{self, Part};

pub(crate) fn parts(content: &Content) -> Vec<Part> {
    vec![Part::Text(content.text().into())]
}

pub(crate) fn content(parts: Vec<Part>) -> Result<Content, String> {
    let text = |part| match part {
        Part::Text(text) => Ok(text),
        Part::Extension(_) => Ok(String::new()),
        Part::Media(_) => Err("it gave a media part, and this host takes only text".to_owned()),
    };
    parts.into_iter().map(text).collect::<Result<String, _>>().map(Into::into)
}

pub(crate) fn message(message: &Message) -> types::Message {
    let (source, content) = (message.source().into(), parts(message.content()));
    types::Message { source, content, turn: message.turn(), extensions: Vec::new() }
}

pub(crate) fn member(member: &Member) -> types::Member {
    types::Member {
        name: member.name().into(),
        description: member.description().into(),
        extensions: Vec::new(),
    }
}

pub(crate) fn definition(spec: &ToolSpec) -> types::ToolDefinition {
    let (name, description) = (spec.name().into(), spec.description().into());
    types::ToolDefinition {
        name,
        description,
        parameters: spec.parameters().to_string(),
        extensions: Vec::new(),
    }
}

pub(crate) fn spec(definition: types::ToolDefinition) -> Result<ToolSpec, String> {
    let parameters = serde_json::from_str(&definition.parameters).map_err(|error| {
        format!("the schema of its tool `{}` is not JSON: {error}", definition.name)
    })?;
    Ok(ToolSpec::new(definition.name, definition.description, parameters))
}

pub(crate) fn choice(choice: types::Choice) -> Result<Choice, String> {
    match choice {
        types::Choice::Speak(names) => Ok(Choice::Speak(names)),
        types::Choice::Narrow(names) => Ok(Choice::Narrow(names)),
        types::Choice::Defer => Ok(Choice::Defer),
        types::Choice::End => Ok(Choice::End),
        types::Choice::Extension(extension) => {
            Err(format!("this host does not know the choice `{}`", extension.name))
        }
    }
}
