//! What the tests share: a host, short ways to build a team, and a few tools.
//!
//! Most tests build a team, pass it to [`run_team`], and assert on the [`CapturedRun`].

mod captured_run;
mod host;
mod model;
mod tools;

use folkmoot_core::{
    run::RunOptions,
    team::{Member, Team, TeamBuilder},
    types::ModelReply,
};
use serde_json::{Value, json};

pub(crate) use captured_run::{CapturedRun, read_until_tool_call};
pub(crate) use host::TestHost;
pub(crate) use model::{Request, Scripted};
pub(crate) use tools::{Pair, counter, divide, pair, stuck_in_a_tool};

/// Runs a team to its end on a new host, with the task "Begin.".
pub(crate) async fn run_team(team: TeamBuilder) -> CapturedRun {
    let team = team.build().expect("a valid team");
    TestHost::new().run(&team, RunOptions::new("Begin.")).await
}

pub(crate) fn team(members: impl IntoIterator<Item = Member>) -> TeamBuilder {
    members.into_iter().fold(Team::builder("team"), TeamBuilder::member)
}

/// A member whose model gives these replies.
pub(crate) fn scripted(name: &str, replies: impl IntoIterator<Item = ModelReply>) -> Member {
    Member::new(name).with_model(Scripted::new(replies))
}

/// A member whose model gives these replies of text.
pub(crate) fn saying(name: &str, texts: &[&str]) -> Member {
    Member::new(name).with_model(Scripted::saying(texts))
}

/// A member that says "ann 1", "ann 2" and so on, if its name is ann.
pub(crate) fn talker(name: &str) -> Member {
    scripted(name, (1..=200).map(|count| ModelReply::new(format!("{name} {count}"))))
}

/// A reply that calls one tool and has no text.
pub(crate) fn call(tool: &str, arguments: Value) -> ModelReply {
    ModelReply::default().call(tool, arguments)
}

/// What a planner's lead finds in a review.
pub(crate) enum Progress {
    Made,
    Stalled,
    Finished,
}

/// A review by a planner's lead, which names the next step and who takes it.
pub(crate) fn review(progress: &Progress, member: &str, step: &str) -> String {
    let judged = |answer: Value| json!({ "reason": "because", "answer": answer });
    let review = json!({
        "is_request_satisfied": judged(matches!(progress, Progress::Finished).into()),
        "is_in_loop": judged(false.into()),
        "is_progress_being_made": judged((!matches!(progress, Progress::Stalled)).into()),
        "next_speaker": judged(member.into()),
        "instruction_or_question": judged(step.into()),
    });
    review.to_string()
}

#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no {part:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub(crate) fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}
