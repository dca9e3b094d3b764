//! How a turn goes on when its rounds of tool calls are used up.

use std::iter;

use crate::{Content, message::Round, text::suggest};

const FIELDS: [&str; 4] = ["result", "tool_name", "arguments", "is_error"];

/// What follows a member's last round of tool calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AfterTools {
    /// The results are the turn's message.
    Result,
    /// The model is asked once more, and may call no tool.
    Reflect,
}

/// The line for each result, as text and the field that follows it.
pub(crate) struct ResultFormat(Vec<(String, Option<usize>)>);

impl ResultFormat {
    pub(crate) fn parse(mut format: &str) -> Result<Self, String> {
        let mut pieces = Vec::new();
        while let Some(start) = format.find(['{', '}']) {
            let (text, rest) = format.split_at(start);
            if let Some(after) = rest.strip_prefix("{{").or(rest.strip_prefix("}}")) {
                pieces.push((format[..=start].into(), None));
                format = after;
                continue;
            }
            let field = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (name, after) = field.ok_or("it has a lone brace; write {{ or }} for one")?;
            let unknown = || {
                format!("there is no field `{name}`; {}", suggest(name, FIELDS).unwrap_or_default())
            };
            pieces.push((
                text.into(),
                Some(FIELDS.iter().position(|field| *field == name).ok_or_else(unknown)?),
            ));
            format = after;
        }
        pieces.push((format.into(), None));
        Ok(Self(pieces))
    }

    pub(super) fn message(&self, Round { reply, outputs }: &Round) -> Content {
        let lines = iter::zip(&reply.calls, outputs).map(|(call, output)| {
            let (arguments, is_error) = (call.arguments.to_string(), output.is_error.to_string());
            let values = [output.content.text(), &call.name, &arguments, &is_error];
            self.0
                .iter()
                .flat_map(|(text, field)| [text.as_str(), field.map_or("", |field| values[field])])
                .collect()
        });
        let images = outputs.iter().flat_map(|output| output.content.images()).cloned();
        Content::from(lines.collect::<Vec<String>>().join("\n")).with_images(images)
    }
}
