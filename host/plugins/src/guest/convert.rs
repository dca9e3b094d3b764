//! Converts between the WIT's values and the core's.

use folkmoot_core::{
    role::Choice,
    types::{Content, Image, MemberInfo, Message, ToolSpec},
};

use super::bindings::types::{self, Part};

pub(crate) fn parts(content: &Content) -> Vec<Part> {
    let media = |image: &Image| {
        Part::Media(types::Media { media_type: image.media_type().into(), data: image.to_bytes() })
    };
    [Part::Text(content.text().into())]
        .into_iter()
        .chain(content.images().iter().map(media))
        .collect()
}

pub(crate) fn content(parts: Vec<Part>) -> Result<Content, String> {
    let mut text = String::new();
    let mut images = Vec::new();
    for part in parts {
        match part {
            Part::Text(piece) => text += &piece,
            Part::Media(media) => images.push(
                Image::new(&media.data)
                    .map_err(|error| format!("it gave a media part, and {error}"))?,
            ),
            Part::Extension(_) => {}
        }
    }
    Ok(Content::from(text).with_images(images))
}

pub(crate) fn message(message: &Message) -> types::Message {
    types::Message {
        source: message.source().into(),
        content: parts(message.content()),
        turn: message.turn(),
        extensions: Vec::new(),
    }
}

pub(crate) fn member(member: &MemberInfo) -> types::Member {
    types::Member {
        name: member.name().into(),
        description: member.description().into(),
        extensions: Vec::new(),
    }
}

pub(crate) fn definition(spec: &ToolSpec) -> types::ToolDefinition {
    types::ToolDefinition {
        name: spec.name().into(),
        description: spec.description().into(),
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
