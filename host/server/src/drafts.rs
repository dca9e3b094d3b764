//! Keeps the text of each reply that is still arriving, for a reader who has missed its start.

use std::collections::HashMap;

use folkmoot_host::Event;
use parking_lot::Mutex;

/// A member's name, with the inner teams that lead to it.
type Speaker = (Vec<String>, String);

/// The unfinished replies of this process's runs, by the run's id.
#[derive(Default)]
pub(crate) struct Drafts(Mutex<HashMap<String, HashMap<Speaker, String>>>);

impl Drafts {
    /// This must see each event before any reader does.
    pub(crate) fn record(&self, run: &str, event: &Event) {
        match event {
            Event::TextDelta { source, within, text, offset, .. } => {
                let mut runs = self.0.lock();
                let drafts = runs.entry(run.into()).or_default();
                let draft = drafts.entry((within.clone(), source.clone())).or_default();
                if *offset == 0 {
                    draft.clear();
                }
                if *offset == draft.len() {
                    draft.push_str(text);
                }
            }
            Event::ModelReply { source: Some(source), within, .. } => {
                if let Some(drafts) = self.0.lock().get_mut(run) {
                    drafts.remove(&(within.clone(), source.clone()));
                }
            }
            Event::RunFinished { .. } => _ = self.0.lock().remove(run),
            _ => {}
        }
    }

    /// Returns a reply's text up to the end of one of its fragments.
    fn text_through(
        &self,
        run: &str,
        speaker: &Speaker,
        offset: usize,
        fragment: &str,
    ) -> Option<String> {
        let runs = self.0.lock();
        let text = runs.get(run)?.get(speaker)?.get(..offset + fragment.len())?;
        // The reader may be so far behind that the draft is that of a later reply.
        if text.ends_with(fragment) { Some(text.into()) } else { None }
    }
}

/// Knows how much one reader has been sent of each reply.
#[derive(Default)]
pub(crate) struct SentText(HashMap<Speaker, usize>);

impl SentText {
    /// If `event` is a fragment that follows a gap, returns one that has the reply from its start.
    pub(crate) fn fill_gap(&mut self, drafts: &Drafts, run: &str, event: &Event) -> Option<Event> {
        let Event::TextDelta { source, within, text, offset, .. } = event else { return None };
        let speaker = (within.clone(), source.clone());
        let sent = self.0.insert(speaker.clone(), offset + text.len());
        if *offset == 0 || sent == Some(*offset) {
            return None;
        }
        let whole = drafts.text_through(run, &speaker, *offset, text)?;
        let mut filled = event.clone();
        if let Event::TextDelta { text, offset, .. } = &mut filled {
            *text = whole;
            *offset = 0;
        }
        Some(filled)
    }
}
