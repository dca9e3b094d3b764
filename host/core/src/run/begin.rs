//! The three ways into a run: from a task, from where it stopped, and from the top of its record.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::json;

use super::{
    Audience, Depot, ResumeOptions, Run, RunOptions, Scheduler, Submission, Workspace,
    conversation,
    follower::Errand,
    recorder::Mode,
    task::{Opening, Venue, launch},
};
use crate::{
    Answer, Team,
    journal::{
        Entry, Header, Journal, Key, Past, Provenance, Record, Recording, Store, StoreError,
        Succession, Taker,
    },
    text::shorten,
};

/// What a host gives a run.
#[derive(Clone)]
pub struct Setting {
    /// Where it is recorded.
    pub store: Arc<dyn Store>,
    /// The folder under which it gets a workspace of its own.
    pub workspaces: PathBuf,
    /// Keeps that workspace's files for other machines.
    pub depot: Option<Arc<dyn Depot>>,
    /// Gives its turns to workers. With none, they are taken here.
    pub scheduler: Option<Arc<dyn Scheduler>>,
}

impl Setting {
    /// For a run that keeps its files in a depot.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn depot(&self) -> Result<&Arc<dyn Depot>, StoreError> {
        let lack = || StoreError::workspace("S3", "FOLKMOOT_WORKSPACES names no bucket here");
        self.depot.as_ref().ok_or_else(lack)
    }

    fn venue(self, journal: Box<dyn Journal>, submission: Submission) -> Venue {
        let accepts_changes = matches!(submission, Submission::Resumed { accepts_changes: true });
        match self.scheduler {
            Some(scheduler) => Venue::Workers(Errand {
                store: self.store,
                scheduler,
                journal: Some(journal),
                submission,
            }),
            None => Venue::Here(Mode::Live { journal, accepts_changes }),
        }
    }

    /// Gives a new run the workspace that it asks for, or else its conversation's, or else its own.
    fn house(&self, header: &mut Header, asked: Option<PathBuf>, earlier: &[Past]) {
        let kept = earlier
            .iter()
            .rev()
            .find_map(|past| Some((past.header.workspace.as_ref()?, &past.header.depot)));
        let (folder, depot) = match (asked, kept) {
            (Some(folder), _) => (folder, None),
            (None, Some((_, Some(name)))) => (self.workspaces.join(name), Some(name.clone())),
            (None, Some((folder, None))) => (folder.into(), None),
            (None, None) => {
                (self.workspaces.join(&header.run), self.depot.as_ref().map(|_| header.run.clone()))
            }
        };
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        (header.workspace, header.depot) = (Some(folder.to_string_lossy().into_owned()), depot);
    }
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
        depot: None,
        user: user.map(scrub),
        session: session.map(scrub),
        follows: None,
    };
    let content = team.0.secrets.scrub_content(task);
    let own_team = team.clone();
    launch(team, header.run.clone(), audience, async move {
        let place = place_in_conversation(&*setting.store, &header).await?;
        header.follows = place.as_ref().and_then(|place| place.follows.clone());
        let earlier = conversation::read_earlier(&*setting.store, &own_team, &header).await?;
        if own_team.writes_files() {
            setting.house(&mut header, workspace, &earlier);
        }
        let snapshot = conversation::snapshot(&own_team, &earlier, &header)?;
        let mut past = Past::begin(header, content);
        past.extend(snapshot);

        let recording = Recording::new(past, earlier);
        let workspace = Workspace::of(&recording, &setting)?;
        let news = recording.past.entries().to_vec();
        let journal = setting.store.create(recording.id(), place, &news).await?;
        Ok(Opening { recording, venue: setting.venue(journal, Submission::New), workspace, news })
    })
}

async fn place_in_conversation(
    store: &dyn Store,
    header: &Header,
) -> Result<Option<Succession>, StoreError> {
    let Some(session) = &header.session else { return Ok(None) };
    let conversation = json!([header.team, header.user, session]).to_string();
    let follows = store.latest(&conversation).await?;
    Ok(Some(Succession { conversation, follows }))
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
    // Workers must also know of another model, for which no leave is needed.
    let is_moved = setting.scheduler.is_some() && recording.origin() != team.origin();
    let changed = (is_moved || !changes.is_empty()).then(|| team.0.provenance.clone());
    let scrub = |(id, answer)| (id, team.0.secrets.scrub_answer(answer));
    let answers: Vec<_> = answers.into_iter().map(scrub).collect();
    answered(&recording.past, &answers)?;

    Ok(launch(team, recording.id().into(), audience, async move {
        // Known before anything is stored.
        recording.header().depot.iter().try_for_each(|_| setting.depot().map(drop))?;
        let submission = Submission::Resumed { accepts_changes };
        let opening = recording.past.entries()[0].clone();
        let (venue, entries) = match (
            go_on(&*setting.store, &mut recording, changed, &answers).await,
            &setting.scheduler,
        ) {
            (Err(StoreError::WithWorkers(_)), Some(scheduler)) if answers.is_empty() => {
                let (store, scheduler) = (Arc::clone(&setting.store), Arc::clone(scheduler));
                (Venue::Workers(Errand { store, scheduler, journal: None, submission }), Vec::new())
            }
            (taken, _) => taken
                .map(|(journal, entries)| (setting.clone().venue(journal, submission), entries))?,
        };
        let workspace = Workspace::of(&recording, &setting)?;
        Ok(Opening { recording, venue, workspace, news: [vec![opening], entries].concat() })
    }))
}

/// Takes a run, and unless it is over, stores that it goes on with these answers. Gives those entries.
pub(super) async fn go_on(
    store: &dyn Store,
    recording: &mut Recording,
    changed: Option<Provenance>,
    answers: &[(String, Answer)],
) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
    let (journal, tail) =
        store.take(recording.id(), recording.past.entries().len(), Taker::Process).await?;
    recording.extend(tail);
    // Again, since another owner may have come and gone since the run was read.
    let mut entries = answered(&recording.past, answers).or(Err(StoreError::Superseded))?;
    if recording.stop().is_none_or(|stop| stop.kind.is_resumable()) {
        entries.insert(0, Entry { key: Key::default(), record: Record::Resumed { changed } });
        journal.append(&entries).await?;
        recording.extend(entries.clone());
    }
    Ok((journal, entries))
}

/// The records of these answers.
fn answered(past: &Past, answers: &[(String, Answer)]) -> Result<Vec<Entry>, String> {
    if !answers.is_empty() && past.is_cancelled() {
        return Err(
            "the run was cancelled, and takes no answer; resume it to be asked again".into()
        );
    }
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

/// The body of the request that a model answered or rejected at `step`, made again by a replay.
///
/// # Errors
///
/// Why there is none.
pub async fn request_at(team: &Team, recording: Recording, step: &str) -> Result<String, String> {
    let key = Key::from(step.to_owned());
    if recording.past.request(&key).is_none() {
        return Err(format!("the run has no model's reply at step {}", shorten(step, 100)));
    }
    let is_of_other_revision = recording.past.is_of_other_revision();
    let (sender, mut bodies) = tokio::sync::mpsc::channel(1);
    let mut audience = Audience::default();
    audience.inspected = Some(key);
    audience.inspector = Some(Box::new(move |_, body| _ = sender.try_send(body.to_owned())));
    let stop = replay_to(team, recording, audience).finish().await.stop;
    bodies.try_recv().map_err(|_| match stop.kind {
        crate::StopKind::Diverged => stop.detail,
        _ if is_of_other_revision => {
            "another release sent it, with prompts that this one does not have".into()
        }
        _ => "its model cannot say what it sends".into(),
    })
}

fn replay_to(team: &Team, recording: Recording, audience: Audience) -> Run {
    launch(team, recording.id().into(), audience, async move {
        let news = recording.past.entries()[..2].to_vec();
        let workspace = Workspace::in_place(recording.header(), Path::new(""));
        Ok(Opening { recording, venue: Venue::Here(Mode::Replay), workspace, news })
    })
}
