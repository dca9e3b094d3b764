//! Tool results that are too long to show to a model whole.
//!
//! The model gets the start, and reads on with [`ReadLongResult`]. That tool takes the text from the
//! journal, which reaches forks, later runs and other machines even if the run has no workspace.
//! A run that has one gets the text as a file too, for its code.

use std::{fs, io, iter, path::Path, sync::Arc};

use super::{Recorder, participant::Participant, tool_runner::ToolRunner};
use crate::{
    builtin::ReadLongResult,
    journal::{Key, StoreError},
    types::{Level, ToolOutput, text::shorten},
};

/// The most bytes of one result that are kept.
const KEPT_LIMIT: usize = 64 << 20;
/// Set in a member's state once it has had a long result. This key is stored, so it must never change.
const STATE_KEY: &str = "folkmoot:has_long_results";

impl ToolRunner {
    /// Cuts the result of the call at `key` to the member's limit, and keeps its whole text.
    pub(super) async fn cut_if_long(
        &self,
        key: &Key,
        mut output: ToolOutput,
    ) -> Result<ToolOutput, StoreError> {
        let limit = self.member.config.limits.output;
        if output.content.text().len() <= limit {
            return Ok(output);
        }
        let recorder = &self.scope.recorder;
        let whole: Arc<str> = shorten(output.content.text(), KEPT_LIMIT.max(limit)).into();
        let id = key.id(recorder.run_id());
        let shown = whole.floor_char_boundary(limit);
        let mut text = format!(
            "{}\n[Cut at byte {shown} of {}. `{}` with the id \"{id}\" reads on.",
            &whole[..shown],
            whole.len(),
            ReadLongResult::NAME,
        );
        if recorder.history.header.workspace.is_some() {
            let file = format!("result-{id}.txt");
            if let Err(error) = save(recorder, key, &file, &whole).await? {
                let warning = format!("the long result could not be written to {file}: {error}");
                recorder.log(key, Some(self.member.config.name()), Level::Warn, &warning).await;
            } else {
                text += &format!(" All of it is in the file {file}.");
                output.files.push(file);
            }
        }
        output.content = output.content.with_text(&format!("{text}]"));
        output.whole_text = Some(whole);
        Ok(output)
    }

    /// The whole text of the member's call with this id, in this turn or an earlier one. With no id,
    /// it is that of the latest.
    pub(super) fn long_result(&self, id: Option<&str>) -> Option<Arc<str>> {
        let is_wanted = |other: &str| id.is_none_or(|id| id == other);
        if let Some((_, text)) = self.long_results.lock().iter().rfind(|(id, _)| is_wanted(id)) {
            return Some(Arc::clone(text));
        }
        let name = self.member.config.name();
        let own = self.transcript.iter().filter(|message| message.is_by(name, &self.scope.within));
        let rounds = own.flat_map(|message| message.rounds.iter());
        let calls = rounds.flat_map(|round| iter::zip(&round.reply.calls, &round.outputs));
        calls
            .rev()
            .filter(|(call, _)| is_wanted(&call.id))
            .find_map(|(_, it)| it.whole_text.clone())
    }
}

impl Participant {
    /// The transcript cannot tell this, since a session's earlier messages are not always loaded.
    pub(super) fn has_long_results(&self) -> bool {
        self.states.lock().own.get(STATE_KEY).is_some()
    }

    pub(super) fn note_long_results(&self, outputs: &[ToolOutput]) {
        if outputs.iter().any(|output| output.whole_text.is_some()) {
            self.states.lock().own.apply([(STATE_KEY.into(), true.into())]);
        }
    }
}

/// Puts a file into the workspace. Only the outer error, which is the store's, must end the run.
async fn save(
    recorder: &Recorder,
    key: &Key,
    file: &str,
    text: &str,
) -> Result<io::Result<()>, StoreError> {
    recorder.prepare_to_write_files(key).await?;
    let written = write(&recorder.workspace.folder, file, text);
    recorder.workspace.upload(&recorder.secrets, |record| recorder.append(key, record)).await?;
    Ok(written)
}

fn write(folder: &Path, file: &str, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(file), text)
}
