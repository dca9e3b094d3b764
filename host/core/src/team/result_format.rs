//! The template that makes a message of tools' results.

use std::iter;

use crate::types::{Content, ToolRound, text::suggest};

const FIELDS: [&str; 4] = ["result", "tool_name", "arguments", "is_error"];

/// The line that is written for each result.
pub(crate) struct ResultFormat(Vec<Piece>);

enum Piece {
    Text(String),
    /// By its index in [`FIELDS`].
    Field(usize),
}

impl ResultFormat {
    pub(super) fn parse(mut format: &str) -> Result<Self, String> {
        let mut pieces = Vec::new();
        while let Some(start) = format.find(['{', '}']) {
            let (text, rest) = format.split_at(start);
            pieces.push(Piece::Text(text.into()));
            if let Some(after) = rest.strip_prefix("{{").or(rest.strip_prefix("}}")) {
                pieces.push(Piece::Text(rest[..1].into()));
                format = after;
                continue;
            }
            let field = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (name, after) = field.ok_or("it has a lone brace; write {{ or }} for one")?;
            let Some(index) = FIELDS.iter().position(|field| *field == name) else {
                let hint = suggest(name, FIELDS).unwrap_or_default();
                return Err(format!("there is no field `{name}`; {hint}"));
            };
            pieces.push(Piece::Field(index));
            format = after;
        }
        pieces.push(Piece::Text(format.into()));
        Ok(Self(pieces))
    }

    pub(crate) fn message(&self, round: &ToolRound) -> Content {
        let mut lines = Vec::new();
        for (call, output) in iter::zip(&round.reply.calls, &round.outputs) {
            let arguments = call.arguments.to_string();
            let is_error = output.is_error.to_string();
            let values = [output.content.text(), &call.name, &arguments, &is_error];
            let line = self.0.iter().map(|piece| match piece {
                Piece::Text(text) => text.as_str(),
                Piece::Field(index) => values[*index],
            });
            lines.push(line.collect::<String>());
        }
        let images = round.outputs.iter().flat_map(|output| output.content.images()).cloned();
        Content::from(lines.join("\n")).with_images(images)
    }
}
