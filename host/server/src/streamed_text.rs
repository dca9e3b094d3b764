//! Passes on a reply's text as it arrives, and says at the end what is left to send.

/// One reply of a model, of which some has been sent to a client that cannot take it back.
#[derive(Default)]
pub(crate) struct StreamedText {
    /// The reply from its start, as far as no fragment was missed.
    received: String,
    /// How many bytes of that have been sent.
    sent: usize,
}

impl StreamedText {
    /// Adds a fragment, unless one before it was missed.
    pub(crate) fn add(&mut self, offset: usize, fragment: &str) {
        if offset == self.received.len() {
            self.received += fragment;
        }
    }

    /// Takes the text that has not been sent. White space at its end waits for the next word, since
    /// the finished reply may not have it.
    pub(crate) fn take_unsent(&mut self) -> Option<String> {
        let end = self.received.trim_end().len();
        let unsent = self.received.get(self.sent..end).filter(|text| !text.is_empty())?;
        self.sent = end;
        Some(unsent.into())
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.sent > 0
    }

    /// Returns what follows the sent text in the finished one, or `None` if that begins otherwise.
    pub(crate) fn rest_of<'a>(&self, finished: &'a str) -> Option<&'a str> {
        if !self.has_begun() {
            return Some(finished);
        }
        finished.trim_start().strip_prefix(self.received[..self.sent].trim_start())
    }
}
