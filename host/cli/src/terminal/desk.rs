//! Puts a run's questions to the person at the terminal, if there is one.

use std::{
    io::{self, IsTerminal as _, Write as _},
    sync::mpsc as blocking,
    thread,
};

use folkmoot_host::{Answer, Person, Question, QuestionKind, async_trait};
use tokio::sync::{mpsc, oneshot};

use super::{Plain, WARNING, note};

type Asked = (Question, oneshot::Sender<Answer>);

/// Takes the questions of a [`Caller`], and asks them one at a time.
pub(crate) struct Desk {
    waiting: mpsc::Receiver<Asked>,
    /// To a thread of its own, since a read of stdin cannot be cancelled.
    reader: Option<blocking::Sender<Asked>>,
}

pub(crate) struct Caller(mpsc::Sender<Asked>);

impl Desk {
    pub(crate) fn open() -> (Self, Caller) {
        let (caller, waiting) = mpsc::channel(1);
        (Self { waiting, reader: None }, Caller(caller))
    }

    /// Lets in the next question. One that is dropped stays open, and parks the run.
    pub(crate) async fn admit(&mut self) {
        let Some(asked) = self.waiting.recv().await else { return std::future::pending().await };
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            _ = self.reader.get_or_insert_with(start_reader).send(asked);
        }
    }
}

#[async_trait]
impl Person for Caller {
    async fn answer(&self, question: &Question) -> Option<Answer> {
        let (reply, answer) = oneshot::channel();
        self.0.send((question.clone(), reply)).await.ok()?;
        answer.await.ok()
    }
}

fn start_reader() -> blocking::Sender<Asked> {
    let (sender, questions) = blocking::channel::<Asked>();
    thread::spawn(move || {
        note("Ctrl-D leaves the questions for later.");
        for (question, reply) in questions.iter().filter(|(_, reply)| !reply.is_closed()) {
            let Some(answer) = ask(&question) else { return };
            _ = reply.send(answer);
        }
    });
    sender
}

/// `None` at the end of the input.
fn ask(question: &Question) -> Option<Answer> {
    let source = question.source.as_deref().unwrap_or_default();
    let prompt = match &question.kind {
        // Whole, since what is approved must be what was seen.
        QuestionKind::Approval { tool, arguments, .. } => {
            format!("Let {source} call {tool} {arguments}? (y, n, or n and a reason)")
        }
        QuestionKind::Speaker { candidates, .. } => {
            format!("Who speaks next? ({})", candidates.join(", "))
        }
        _ => format!("{source}:"),
    };
    loop {
        write!(anstream::stderr(), "{WARNING}{}{WARNING:#} ", Plain(&prompt)).ok()?;
        let line = io::stdin().lines().next()?.ok()?;
        match read(question, line.trim()) {
            Ok(answer) => return Some(answer),
            Err(fault) => note(&fault),
        }
    }
}

fn read(question: &Question, line: &str) -> Result<Answer, String> {
    let (word, rest) = line.split_once([' ', ',']).unwrap_or((line, ""));
    let answer = match (&question.kind, word.to_lowercase().as_str()) {
        (QuestionKind::Approval { .. }, "y" | "yes") if rest.is_empty() => Answer::Approve,
        (QuestionKind::Approval { .. }, "n" | "no") => Answer::Deny(rest.trim().into()),
        (QuestionKind::Approval { .. }, _) => return Err("Answer y or n.".into()),
        _ => Answer::Text(line.into()),
    };
    question.check(&answer).map(|()| answer).map_err(|error| error.to_string())
}
