//! Asks the person at the terminal a run's questions, if there is such a person.

use std::{
    io::{self, IsTerminal as _, Write as _},
    sync::mpsc as blocking,
    thread,
};

use folkmoot_host::{Answer, Person, Question, QuestionKind, async_trait};
use tokio::sync::{mpsc, oneshot};

use super::{Escaped, WARNING, form::Form, note};

/// Receives the questions of a run, and asks them one at a time.
pub(crate) struct Prompter {
    sender: mpsc::Sender<PendingQuestion>,
    questions: mpsc::Receiver<PendingQuestion>,
    /// Stdin is read on a thread of its own, because a read cannot be cancelled.
    stdin_thread: Option<blocking::Sender<PendingQuestion>>,
}

pub(crate) struct PendingQuestion {
    question: Question,
    /// This is set once the person has agreed to fill in a form.
    form: Option<Form>,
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
        self.prompter
            .send(PendingQuestion { question: question.clone(), form: None, reply })
            .await
            .ok()?;
        answer.await.ok()
    }
}

fn spawn_stdin_thread() -> blocking::Sender<PendingQuestion> {
    let (sender, questions) = blocking::channel::<PendingQuestion>();
    thread::spawn(move || {
        note("Ctrl-D leaves the questions for later.");
        for mut question in questions {
            if question.is_withdrawn() {
                continue;
            }
            let Some(answer) = ask(&mut question) else { return };
            question.answer(answer);
        }
    });
    sender
}

/// Asks until the answer is valid. Returns `None` at the end of the input.
fn ask(question: &mut PendingQuestion) -> Option<Answer> {
    loop {
        question.show();
        let line = io::stdin().lines().next()?.ok()?;
        match question.parse(&line) {
            Ok(Some(answer)) => return Some(answer),
            Ok(None) => {}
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
        let prompt = self.form.as_ref().and_then(Form::prompt).unwrap_or_else(|| self.prompt());
        // If stderr is closed, there is nowhere left to report that.
        _ = write!(anstream::stderr(), "{WARNING}{}{WARNING:#} ", Escaped(&prompt));
    }

    fn prompt(&self) -> String {
        let source = self.question.source.as_deref().unwrap_or_default();
        match &self.question.kind {
            // The arguments are never shortened, because the person must see all that they approve.
            QuestionKind::Approval { tool, arguments, .. } => {
                format!("Let {source} call {tool} {arguments}? (y, n, or n and a reason)")
            }
            QuestionKind::Speaker { candidates, .. } => {
                format!("Who speaks next? ({})", candidates.join(", "))
            }
            QuestionKind::Form { message, .. } => format!("{message} (y to answer, n to decline)"),
            QuestionKind::Link { message, url, .. } => {
                format!("{message} Open {url} (y when you are done, n to decline)")
            }
            QuestionKind::SignIn { server, .. } => format!(
                "Run `folkmoot mcp login {server}` in another terminal. (y when you are done, n to decline)"
            ),
            _ => format!("{source}:"),
        }
    }

    /// Takes a line. Returns `None` if the answer needs more lines, as a form does.
    pub(crate) fn parse(&mut self, typed: &str) -> anyhow::Result<Option<Answer>> {
        let line = typed.trim();
        if let Some(form) = &mut self.form {
            form.enter(line)?;
        } else {
            match (&self.question.kind, parse_answer(&self.question.kind, line)?) {
                (QuestionKind::Form { schema, .. }, Answer::Approve) => {
                    self.form = Some(Form::new(schema.clone()));
                }
                (_, answer) => return self.checked(answer),
            }
        }
        match self.form.take_if(|form| form.prompt().is_none()) {
            Some(complete) => self.checked(complete.answer()),
            None => Ok(None),
        }
    }

    fn checked(&self, answer: Answer) -> anyhow::Result<Option<Answer>> {
        self.question.check(&answer)?;
        Ok(Some(answer))
    }

    pub(crate) fn answer(self, answer: Answer) {
        _ = self.reply.send(answer);
    }
}

fn parse_answer(kind: &QuestionKind, line: &str) -> anyhow::Result<Answer> {
    if !kind.is_yes_or_no() && !matches!(kind, QuestionKind::Form { .. }) {
        return Ok(Answer::Text(line.into()));
    }
    let (word, reason) = line.split_once([' ', ',']).unwrap_or((line, ""));
    match word.to_lowercase().as_str() {
        "y" | "yes" if reason.is_empty() => Ok(Answer::Approve),
        "n" | "no" => Ok(Answer::Deny(reason.trim().into())),
        _ => anyhow::bail!("Answer y or n."),
    }
}
