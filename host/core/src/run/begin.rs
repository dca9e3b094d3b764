//! The three ways into a run: from a task, from where it stopped, and from the top of its record.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::json;

use super::{
    Audience, ResumeOptions, Run, RunOptions,
    recorder::Mode,
    task::{Opening, launch},
};
use crate::{
    Answer, Team,
    journal::{Entry, Header, Key, Past, Record, Recording, Store, StoreError, Succession},
    text::shorten,
};

/// What a host gives a run.
#[derive(Clone)]
pub struct Setting {
    /// Where it is recorded.
    pub store: Arc<dyn Store>,
    /// The folder under which it gets a workspace of its own.
    pub workspaces: PathBuf,
}

/// Starts a run on the current tokio runtime. Its id and its random numbers derive from `seed`.
pub fn start(team: &Team, options: RunOptions, setting: Setting, seed: [u8; 32]) -> Run {
    let RunOptions { task, key, workspace, session, user, audience } = options;
    let scrub = |text| team.0.secrets.scrub(text);
    let mut header = Header {
        run: blake3::hash(key.as_ref().map_or(&seed[..], String::as_bytes)).to_hex()[..20]
            .to_owned(),
        team: team.name().into(),
        models: team.model_names(),
        seed: blake3::Hash::from(seed).to_string(),
        provenance: team.0.provenance.clone(),
        workspace: None,
        user: user.map(scrub),
        session: session.map(scrub),
        follows: None,
    };
    let (runs_code, content) = (team.runs_code(), team.0.secrets.scrub_content(task));
    launch(team, header.run.clone(), audience, async move {
        let Setting { store, workspaces } = setting;
        let (place, earlier) = conversation(&*store, &header).await?;
        let kept = earlier.iter().rev().find_map(|past| past.header.workspace.as_ref());
        let folder =
            workspace.or(kept.map(Into::into)).unwrap_or_else(|| workspaces.join(&header.run));
        let workspace = std::path::absolute(&folder).unwrap_or(folder);
        header.workspace = runs_code.then(|| workspace.to_string_lossy().into_owned());
        header.follows = place.as_ref().and_then(|place| place.follows.clone());

        let past = Past::begin(header, content);
        let journal = store.create(&past.header.run, place, past.entries()).await?;
        let (mode, news) =
            (Mode::Live { journal, accepts_changes: false }, past.entries().to_vec());
        Ok(Opening { recording: Recording { past, earlier }, mode, workspace, news })
    })
}

/// A new run's place in its conversation, and the runs before it.
async fn conversation(
    store: &dyn Store,
    header: &Header,
) -> Result<(Option<Succession>, Vec<Past>), StoreError> {
    let Some(session) = &header.session else { return Ok((None, Vec::new())) };
    let conversation = json!([header.team, header.user, session]).to_string();
    let follows = store.latest(&conversation).await?;
    let mut earlier = Vec::new();
    if let Some(run) = &follows {
        let last = Recording::read(store, run).await?;
        earlier.extend(last.earlier.into_iter().chain([last.past]));
    }
    Ok((Some(Succession { conversation, follows }), earlier))
}

/// Goes on with a stored run. One that is over ends at once, as it did.
///
/// # Errors
///
/// What is wrong with the options: the team has changed, or an answer fits no open question.
pub fn resume(
    team: &Team,
    mut recording: Recording,
    options: ResumeOptions,
    setting: Setting,
) -> Result<Run, String> {
    let ResumeOptions { answers, accepts_changes, audience } = options;
    let changes = recording.changes(team);
    if !changes.is_empty() && !accepts_changes {
        return Err(format!("the team has changed since this run began: {}", changes.join(", ")));
    }
    let changed = (!changes.is_empty()).then(|| team.0.provenance.clone());
    let scrub = |(id, answer)| (id, team.0.secrets.scrub_answer(answer));
    let answers: Vec<_> = answers.into_iter().map(scrub).collect();
    answered(&recording.past, &answers)?;

    Ok(launch(team, recording.id().into(), audience, async move {
        let past = &mut recording.past;
        let (journal, tail) = setting.store.take(&past.header.run, past.entries().len()).await?;
        past.extend(tail);
        // Again, since another owner may have come and gone since the run was read.
        let mut entries = answered(past, &answers).or(Err(StoreError::Superseded))?;
        if past.ending(&Key::default()).is_none_or(|stop| stop.kind.is_resumable()) {
            entries.insert(0, Entry { key: Key::default(), record: Record::Resumed { changed } });
            journal.append(&entries).await?;
            past.extend(entries.clone());
        }
        entries.insert(0, past.entries()[0].clone());
        let workspace = workspace(&past.header, &setting.workspaces);
        Ok(Opening {
            recording,
            mode: Mode::Live { journal, accepts_changes },
            workspace,
            news: entries,
        })
    }))
}

/// The records of these answers.
fn answered(past: &Past, answers: &[(String, Answer)]) -> Result<Vec<Entry>, String> {
    let mut open = past.open_questions();
    let record = |(id, answer): &(String, Answer)| {
        let place = open.iter().position(|(_, question)| question.id == *id);
        let place =
            place.ok_or_else(|| format!("the run has no open question `{}`", shorten(id, 100)))?;
        let (key, question) = open.remove(place);
        question.check(answer)?;
        Ok(Entry {
            key: key.clone(),
            record: Record::Answered { id: id.clone(), answer: answer.clone() },
        })
    };
    answers.iter().map(record).collect()
}

/// Runs a team again against a record. Nothing is stored, and no model, tool, hook or person is
/// reached.
pub fn replay(team: &Team, recording: Recording) -> Run {
    replay_to(team, recording, Audience::default())
}

/// The body of the request behind the model's reply at `step`, made again by a replay.
///
/// # Errors
///
/// Why there is none.
pub async fn request_at(team: &Team, recording: Recording, step: &str) -> Result<String, String> {
    let key = Key::from(step.to_owned());
    if recording.past.reply(&key).is_none() {
        return Err(format!("the run has no model's reply at step {}", shorten(step, 100)));
    }
    let (sender, mut bodies) = tokio::sync::mpsc::channel(1);
    let mut audience = Audience::default();
    audience.inspected = Some(key);
    audience.inspector = Some(Box::new(move |_, body| _ = sender.try_send(body.to_owned())));
    let stop = replay_to(team, recording, audience).finish().await.stop;
    bodies.try_recv().map_err(|_| match stop.kind {
        crate::StopKind::Diverged => stop.detail,
        _ => "its model cannot say what it sends".into(),
    })
}

fn replay_to(team: &Team, recording: Recording, audience: Audience) -> Run {
    launch(team, recording.id().into(), audience, async move {
        let news = recording.past.entries()[..2].to_vec();
        let workspace = workspace(&recording.past.header, Path::new(""));
        Ok(Opening { recording, mode: Mode::Replay, workspace, news })
    })
}

fn workspace(header: &Header, workspaces: &Path) -> PathBuf {
    header.workspace.as_ref().map_or_else(|| workspaces.join(&header.run), Into::into)
}
