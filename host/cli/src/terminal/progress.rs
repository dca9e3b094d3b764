//! Shows the progress of slow one-time steps, such as fetching Python, on stderr.

use std::{
    io::{self, IsTerminal as _},
    time::Duration,
};

use folkmoot_host::code::Preparation;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::{Escaped, note};

/// Returns a listener that shows a spinner on a terminal, and otherwise one line for each step.
pub(crate) fn progress() -> impl Fn(Option<&Preparation>) + Send + Sync {
    let current: Mutex<Option<ProgressBar>> = Mutex::new(None);
    move |preparation| {
        let mut current = current.lock();
        let Some(Preparation { step, bytes, .. }) = preparation else {
            if let Some(spinner) = current.take() {
                spinner.finish();
            }
            return;
        };
        let mut message = Escaped(step).to_string();
        if let Some((done, total)) = *bytes {
            message += &format!(": {} of {}", HumanBytes(done), HumanBytes(total));
        }
        current.get_or_insert_with(|| start_spinner(step)).set_message(message);
    }
}

fn start_spinner(step: &str) -> ProgressBar {
    if !io::stderr().is_terminal() {
        note(&format!("{step}…"));
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("the template is valid");
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
