//! Reports the progress of slow steps.

/// A slow step that is under way, such as fetching Python or indexing documents.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preparation {
    /// What is being done, in words for people.
    pub step: String,
    /// The bytes done so far and the total, if the step counts bytes.
    pub bytes: Option<(u64, u64)>,
    /// The items done so far and the total, if the step counts documents or passages.
    pub items: Option<(u64, u64)>,
}

/// This is called as each slow step begins or advances, and with `None` when the step ends.
pub type ProgressCallback<'a> = &'a (dyn Fn(Option<&Preparation>) + Sync);

/// Reports a step's progress, and its end when it is dropped.
#[must_use]
pub struct ProgressStep<'a> {
    on_progress: ProgressCallback<'a>,
    current: Preparation,
}

impl<'a> ProgressStep<'a> {
    /// Reports the start of a step.
    pub fn begin(on_progress: ProgressCallback<'a>, step: &str) -> Self {
        Self::report(on_progress, Preparation { step: step.into(), bytes: None, items: None })
    }

    /// Reports the start of a step that has `total` items to do.
    pub fn counting(on_progress: ProgressCallback<'a>, step: &str, total: usize) -> Self {
        let items = Some((0, total as u64));
        Self::report(on_progress, Preparation { step: step.into(), bytes: None, items })
    }

    /// Reports that `count` more items are done.
    pub fn advance(&mut self, count: usize) {
        if let Some((done, _)) = &mut self.current.items {
            *done += count as u64;
        }
        (self.on_progress)(Some(&self.current));
    }

    /// Reports how many bytes are done.
    pub fn set_bytes(&self, done: u64, total: u64) {
        let bytes = Some((done.min(total), total));
        (self.on_progress)(Some(&Preparation { bytes, ..self.current.clone() }));
    }

    fn report(on_progress: ProgressCallback<'a>, current: Preparation) -> Self {
        on_progress(Some(&current));
        Self { on_progress, current }
    }
}

impl Drop for ProgressStep<'_> {
    fn drop(&mut self) {
        (self.on_progress)(None);
    }
}
