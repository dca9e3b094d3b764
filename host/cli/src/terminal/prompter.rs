//! Asks the person at the terminal a run's questions, if there is such a person.

use std::{
    io::{self, IsTerminal as _, Write as _},
    sync::mpsc as blocking,
    thread,
};

use folkmoot_host::{Answer, Person, Question, QuestionKind, async_trait};
use tokio::sync::{mpsc, oneshot};

use super::{Escaped, WARNING, note};

/// Receives the questions of a run, and asks them one at a time.
pub(crate) struct Prompter {
    sender: mpsc::Sender<PendingQuestion>,
    questions: mpsc::Receiver<PendingQuestion>,
    /// Stdin is read on a thread of its own, because a read cannot be cancelled.
    stdin_thread: Option<blocking::Sender<PendingQuestion>>,
}

struct PendingQuestion {
    question: Question,
    /// Dropping this leaves the question open, and the run stops to wait for its answer.
    reply: oneshot::Sender<Answer>,
}

impl Prompter {
    pub(crate) fn new() -> Self {
        let (sender, questions) = mpsc::channel(1);
        Self { sender, questions, stdin_thread: None }
    }

    /// Returns the [`Person`] to give to the run. It passes each question to this prompter.
    pub(crate) fn person(&self) -> impl Person + use<> {
        TerminalPerson { prompter: self.sender.clone() }
    }

    /// Waits for the next question and starts asking it. Without a terminal, it is left open.
    pub(crate) async fn ask_next(&mut self) {
        if let Some(pending) = self.questions.recv().await
            && io::stdin().is_terminal()
            && io::stderr().is_terminal()
        {
            _ = self.stdin_thread.get_or_insert_with(spawn_stdin_thread).send(pending);
        }
    }
}

struct TerminalPerson {
    prompter: mpsc::Sender<PendingQuestion>,
}

#[async_trait]
impl Person for TerminalPerson {
    async fn answer(&self, question: &Question) -> Option<Answer> {
        let (reply, answer) = oneshot::channel();
        self.prompter.send(PendingQuestion { question: question.clone(), reply }).await.ok()?;
        answer.await.ok()
    }
}

fn spawn_stdin_thread() -> blocking::Sender<PendingQuestion> {
    let (sender, questions) = blocking::channel();
    thread::spawn(move || {
        note("Ctrl-D leaves the questions for later.");
        for PendingQuestion { question, reply } in questions {
            if reply.is_closed() {
                continue;
            }
            let Some(answer) = ask(&question) else { return };
            _ = reply.send(answer);
        }
    });
    sender
}

/// Asks until the answer is valid. Returns `None` at the end of the input.
fn ask(question: &Question) -> Option<Answer> {
    let source = question.source.as_deref().unwrap_or_default();
    let prompt = match &question.kind {
        // The arguments are never shortened, because the person must see all that they approve.
        QuestionKind::Approval { tool, arguments, .. } => {
            format!("Let {source} call {tool} {arguments}? (y, n, or n and a reason)")
        }
        QuestionKind::Speaker { candidates, .. } => {
            format!("Who speaks next? ({})", candidates.join(", "))
        }
        _ => format!("{source}:"),
    };
    loop {
        write!(anstream::stderr(), "{WARNING}{}{WARNING:#} ", Escaped(&prompt)).ok()?;
        let line = io::stdin().lines().next()?.ok()?;
        match parse_answer(question, line.trim()) {
            Ok(answer) => return Some(answer),
            Err(error) => note(&error.to_string()),
        }
    }
}

fn parse_answer(question: &Question, line: &str) -> anyhow::Result<Answer> {
    let answer = if matches!(question.kind, QuestionKind::Approval { .. }) {
        let (word, reason) = line.split_once([' ', ',']).unwrap_or((line, ""));
        match word.to_lowercase().as_str() {
            "y" | "yes" if reason.is_empty() => Answer::Approve,
            "n" | "no" => Answer::Deny(reason.trim().into()),
            _ => anyhow::bail!("Answer y or n."),
        }
    } else {
        Answer::Text(line.into())
    };
    question.check(&answer)?;
    Ok(answer)
}
