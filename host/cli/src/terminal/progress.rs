//! Shows the slow steps of a first use, on stderr.

use std::{
    io::{self, IsTerminal as _},
    sync::Mutex,
    time::Duration,
};

use folkmoot_host::Preparation;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::{Plain, note};

/// A spinner on a terminal, and elsewhere a line for each step.
pub(crate) fn progress() -> impl Fn(Option<&Preparation>) + Send + Sync {
    let current = Mutex::new(None);
    move |news| {
        let Ok(mut current) = current.lock() else { return };
        let Some(Preparation { step, bytes, .. }) = news else {
            current.take().inspect(ProgressBar::finish);
            return;
        };
        let spinner = current.get_or_insert_with(|| start(step));
        let amount =
            bytes.map(|(done, total)| format!(": {} of {}", HumanBytes(done), HumanBytes(total)));
        spinner.set_message(format!("{}{}", Plain(step), amount.unwrap_or_default()));
    }
}

fn start(step: &str) -> ProgressBar {
    if !io::stderr().is_terminal() {
        note(&format!("{step}…"));
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("the template is sound");
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
