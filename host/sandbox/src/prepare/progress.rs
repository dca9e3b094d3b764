//! Reports the slow steps of preparing a sandbox.

/// A slow step that is under way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preparation {
    /// What is being done, in words for people.
    pub step: String,
    /// The bytes done so far and the total, if they are known.
    pub bytes: Option<(u64, u64)>,
}

/// This is called as each slow step begins or advances, and with `None` when the step ends.
pub type ProgressCallback<'a> = &'a (dyn Fn(Option<&Preparation>) + Sync);

/// Reports the end of a step when it is dropped.
#[must_use]
pub(super) struct ProgressStep<'a> {
    on_progress: ProgressCallback<'a>,
    text: String,
}

impl<'a> ProgressStep<'a> {
    pub(super) fn begin(on_progress: ProgressCallback<'a>, text: &str) -> Self {
        on_progress(Some(&Preparation { step: text.into(), bytes: None }));
        Self { on_progress, text: text.into() }
    }

    pub(super) fn set_bytes(&self, done: u64, total: u64) {
        let bytes = Some((done.min(total), total));
        (self.on_progress)(Some(&Preparation { step: self.text.clone(), bytes }));
    }
}

impl Drop for ProgressStep<'_> {
    fn drop(&mut self) {
        (self.on_progress)(None);
    }
}
