//! Shows the progress of slow steps, such as fetching Python or indexing documents, on stderr.

use std::{
    io::{self, IsTerminal as _},
    time::Duration,
};

use folkmoot_host::code::Preparation;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::{Escaped, note};

/// Returns a listener that shows a spinner or a bar on a terminal, and otherwise one line for each step.
pub(crate) fn progress() -> impl Fn(Option<&Preparation>) + Send + Sync {
    let current: Mutex<Option<ProgressBar>> = Mutex::new(None);
    move |preparation| {
        let mut current = current.lock();
        let Some(Preparation { step, bytes, items, .. }) = preparation else {
            if let Some(bar) = current.take() {
                bar.finish();
            }
            return;
        };
        let mut message = Escaped(step).to_string();
        if let Some((done, total)) = *bytes {
            message += &format!(": {} of {}", HumanBytes(done), HumanBytes(total));
        }
        let bar = current.get_or_insert_with(|| start(step, items.map(|(_, total)| total)));
        bar.set_message(message);
        if let Some((done, _)) = *items {
            bar.set_position(done);
        }
    }
}

/// `total` is the number of items, if the step counts them.
fn start(step: &str, total: Option<u64>) -> ProgressBar {
    if !io::stderr().is_terminal() {
        note(&format!("{step}…"));
        return ProgressBar::hidden();
    }
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{msg} {bar:30} {pos}/{len} ({elapsed})"),
        None => (ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})"),
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
