//! A remote agent's artifacts and messages as one text, with its images.

use a2a::{Message, Part, PartContent, Role, Task};
use folkmoot_core::types::{Content, Image};

/// A task's artifacts, and then its status message. If that is missing, the messages in its history
/// since it was last spoken to take its place.
pub(crate) fn of_task(task: Task) -> Content {
    let mut images = Vec::new();
    let artifacts = task.artifacts.into_iter().flatten();
    let mut sections: Vec<_> =
        artifacts.map(|artifact| text(join_chunks(artifact.parts), &mut images)).collect();
    let messages = match task.status.message {
        Some(message) => vec![message],
        None => latest_messages(task.history.unwrap_or_default()),
    };
    let said = text(messages.into_iter().flat_map(|message| message.parts).collect(), &mut images);
    // Many agents give their answer both ways.
    if !sections.contains(&said) {
        sections.push(said);
    }
    sections.retain(|section| !section.is_empty());
    Content::from(sections.join("\n\n")).with_images(images)
}

pub(crate) fn of_message(message: Message) -> Content {
    let mut images = Vec::new();
    Content::from(text(message.parts, &mut images)).with_images(images)
}

fn latest_messages(mut history: Vec<Message>) -> Vec<Message> {
    let asked = history.iter().rposition(|message| message.role == Role::User);
    history.split_off(asked.map_or(0, |index| index + 1))
}

/// A server stores each appended chunk as another part, and a chunk may end inside a word or a
/// character.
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

/// Often only the first chunk has a name.
fn is_same_file(first: &Part, next: &Part) -> bool {
    next.filename.is_none() || next.filename == first.filename
}

fn text(parts: Vec<Part>, images: &mut Vec<Image>) -> String {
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
