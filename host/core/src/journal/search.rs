//! Finds text in what was said in a run.

use super::{MessageBody, Record};
use crate::types::Content;

impl Record {
    /// Whether this record holds a task, a model's reply or a message that contains `text`, in upper
    /// or lower case. A store uses this for [`RunQuery::text`](super::RunQuery::text).
    pub fn says(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let has_text = |content: &Content| content.text().to_lowercase().contains(&text);
        match self {
            Self::Task { content } => has_text(content),
            Self::Replied(replied) => has_text(&replied.reply.content),
            Self::Committed(turn) => turn.messages.iter().any(
                |message| matches!(&message.body, MessageBody::Content(content) if has_text(content)),
            ),
            _ => false,
        }
    }
}
