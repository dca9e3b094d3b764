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

pub(crate) struct PendingQuestion {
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

    /// Waits for the next question, for a caller that reads the terminal itself.
    pub(crate) async fn next_question(&mut self) -> PendingQuestion {
        self.questions.recv().await.expect("this prompter holds a sender")
    }

    /// Waits for the next question and starts asking it. Without a terminal, it is left open.
    pub(crate) async fn ask_next(&mut self) {
        let pending = self.next_question().await;
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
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
    let (sender, questions) = blocking::channel::<PendingQuestion>();
    thread::spawn(move || {
        note("Ctrl-D leaves the questions for later.");
        for question in questions {
            if question.is_withdrawn() {
                continue;
            }
            let Some(answer) = ask(&question) else { return };
            question.answer(answer);
        }
    });
    sender
}

/// Asks until the answer is valid. Returns `None` at the end of the input.
fn ask(question: &PendingQuestion) -> Option<Answer> {
    loop {
        question.show();
        let line = io::stdin().lines().next()?.ok()?;
        match question.parse(&line) {
            Ok(answer) => return Some(answer),
            Err(error) => note(&error.to_string()),
        }
    }
}

impl PendingQuestion {
    /// Whether the run no longer waits for the answer.
    pub(crate) fn is_withdrawn(&self) -> bool {
        self.reply.is_closed()
    }

    pub(crate) fn show(&self) {
        let source = self.question.source.as_deref().unwrap_or_default();
        let prompt = match &self.question.kind {
            // The arguments are never shortened, because the person must see all that they approve.
            QuestionKind::Approval { tool, arguments, .. } => {
                format!("Let {source} call {tool} {arguments}? (y, n, or n and a reason)")
            }
            QuestionKind::Speaker { candidates, .. } => {
                format!("Who speaks next? ({})", candidates.join(", "))
            }
            _ => format!("{source}:"),
        };
        // If stderr is closed, there is nowhere left to report that.
        _ = write!(anstream::stderr(), "{WARNING}{}{WARNING:#} ", Escaped(&prompt));
    }

    pub(crate) fn parse(&self, typed: &str) -> anyhow::Result<Answer> {
        parse_answer(&self.question, typed.trim())
    }

    pub(crate) fn answer(self, answer: Answer) {
        _ = self.reply.send(answer);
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
