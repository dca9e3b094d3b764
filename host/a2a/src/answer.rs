//! Converts a remote agent's artifacts and messages into one text with images.

use a2a::{Message, Part, PartContent, Role, Task};
use folkmoot_core::types::{Content, Image};

/// Returns a task's artifacts, followed by its status message. If it has no status message, the
/// agent's messages since the last user message are used instead.
pub(crate) fn of_task(task: Task) -> Content {
    let mut images = Vec::new();
    let artifacts = task.artifacts.into_iter().flatten();
    let mut sections: Vec<_> =
        artifacts.map(|artifact| render_parts(join_chunks(artifact.parts), &mut images)).collect();
    let messages = match task.status.message {
        Some(message) => vec![message],
        None => latest_messages(task.history.unwrap_or_default()),
    };
    let message_text =
        render_parts(messages.into_iter().flat_map(|message| message.parts).collect(), &mut images);
    // Many agents send the same answer both as an artifact and as a message.
    if !sections.contains(&message_text) {
        sections.push(message_text);
    }
    sections.retain(|section| !section.is_empty());
    Content::from(sections.join("\n\n")).with_images(images)
}

pub(crate) fn of_message(message: Message) -> Content {
    let mut images = Vec::new();
    Content::from(render_parts(message.parts, &mut images)).with_images(images)
}

fn latest_messages(mut history: Vec<Message>) -> Vec<Message> {
    let last_user_message = history.iter().rposition(|message| message.role == Role::User);
    history.split_off(last_user_message.map_or(0, |index| index + 1))
}

/// Joins the chunks of an artifact. A server stores each appended chunk as a separate part, and a
/// chunk may end inside a word or a character.
fn join_chunks(chunks: Vec<Part>) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for chunk in chunks {
        let last = parts.last_mut().filter(|last| is_same_file(last, &chunk));
        match (last.map(|last| &mut last.content), &chunk.content) {
            (Some(PartContent::Text(text)), PartContent::Text(more)) => text.push_str(more),
            (Some(PartContent::Raw(bytes)), PartContent::Raw(more))
                if Image::new(more).is_err() =>
            {
                bytes.extend_from_slice(more);
            }
            _ => parts.push(chunk),
        }
    }
    parts
}

/// Often only a file's first chunk has its name.
fn is_same_file(first: &Part, next: &Part) -> bool {
    next.filename.is_none() || next.filename == first.filename
}

/// Returns the parts as text, and moves any images among them to `images`.
fn render_parts(parts: Vec<Part>, images: &mut Vec<Image>) -> String {
    let lines = parts.into_iter().map(|part| match part.content {
        PartContent::Text(text) => text,
        PartContent::Data(data) => data.to_string(),
        PartContent::Url(url) => format!("[A file at {url}]"),
        PartContent::Raw(bytes) => match (Image::new(&bytes), str::from_utf8(&bytes)) {
            (Ok(image), _) => {
                images.push(image);
                "[An image.]".into()
            }
            (Err(_), Ok(text)) => text.into(),
            (Err(_), Err(_)) => "[A file that is neither text nor an image is left out.]".into(),
        },
    });
    lines.collect::<Vec<_>>().join("\n")
}
