//! Prints a run's events to stdout.

use std::{io, slice};

use folkmoot_host::{Event, Run};
use futures_util::FutureExt as _;

use super::{chat::ChatView, output::Output};

/// Prints events as a chat for people, or as JSON for programs.
pub(crate) struct Printer {
    /// This is `None` for JSON.
    chat: Option<ChatView>,
}

impl Printer {
    pub(crate) fn json() -> Self {
        Self { chat: None }
    }

    pub(crate) fn chat() -> Self {
        Self { chat: Some(ChatView::default()) }
    }

    /// Also shows plugins' debug logs in the chat.
    pub(crate) fn with_debug_logs(mut self, are_shown: bool) -> Self {
        if let Some(chat) = &mut self.chat {
            chat.shows_debug_logs = are_shown;
        }
        self
    }

    /// Shows the chat to a person who takes part in it: with Markdown, and without what they know.
    pub(crate) fn for_conversation(mut self) -> Self {
        if let Some(chat) = &mut self.chat {
            chat.join_conversation();
        }
        self
    }

    /// Also shows a line in the chat for each model call, with its step.
    pub(crate) fn with_steps(mut self, are_shown: bool) -> Self {
        if let Some(chat) = &mut self.chat {
            chat.shows_steps = are_shown;
        }
        self
    }

    pub(crate) fn print(&mut self, event: &Event) -> io::Result<()> {
        self.render(slice::from_ref(event))?.write()
    }

    /// Prints an event of a run that shares this thread, and in the same write those that are waiting
    /// behind it.
    ///
    /// A write that may block is moved to another thread. Otherwise a slow reader would freeze the run
    /// while its timeouts kept counting.
    pub(crate) async fn print_live(&mut self, event: Event, run: &mut Run) -> io::Result<()> {
        let mut events = vec![event];
        while let Some(Some(waiting)) = run.next_event().now_or_never() {
            events.push(waiting);
        }
        let output = self.render(&events)?;
        if output.may_block() {
            tokio::task::spawn_blocking(move || output.write()).await?
        } else {
            output.write()
        }
    }

    fn render(&mut self, events: &[Event]) -> io::Result<Output> {
        if let Some(chat) = &mut self.chat {
            return Ok(Output::Styled(events.iter().map(|event| chat.render(event)).collect()));
        }
        let mut lines = String::new();
        for event in events {
            lines += &serde_json::to_string(event)?;
            lines.push('\n');
        }
        Ok(Output::Json(lines))
    }
}
