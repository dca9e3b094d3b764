//! People who speak in a chat, choose its speakers or approve its tool calls.
//!
//! A run puts its questions to the [`Person`] in its options. If it has none, it stops at the first
//! question, and you resume it with the answer.
//!
//! ```
//! use folkmoot_host::{Host, Member, ResumeOptions, StopKind, Team};
//! use folkmoot_host::person::{Answer, Human};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let editor = Member::new("Editor").with_agent(Human);
//! let team = Team::builder("review").member(editor).max_turns(1).build()?;
//! let host = Host::builder().store_in_memory().build()?;
//!
//! let run = host.run(&team, "Is this ready to print?");
//! let id = run.id().to_owned();
//! let waiting = run.finish().await;
//! assert_eq!(waiting.stop.kind, StopKind::Waiting);
//!
//! let options = ResumeOptions::new().answer(&waiting.questions[0].id, Answer::Text("Yes.".into()));
//! let outcome = host.resume(&team, host.recording(&id).await?, options)?.finish().await;
//! assert_eq!(outcome.answer, Some("Yes.".into()));
//! # Ok(())
//! # }
//! ```

#[doc(inline)]
pub use folkmoot_core::{
    builtin::Human,
    role::Person,
    types::{Answer, AnswerError, Question, QuestionKind},
};
