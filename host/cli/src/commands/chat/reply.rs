//! Follows one run of a chat, while the person may type messages, answer questions or press Ctrl-C.

use std::{
    collections::VecDeque,
    io::{self, IsTerminal as _},
    pin::pin,
};

use folkmoot_host::{Outcome, Run, run::RunHandle};
use folkmoot_os::console;
use tokio::task::JoinHandle;

use crate::terminal::{self, PendingQuestion, Printer, Prompter, typed_lines};

pub(super) struct Reply {
    pub(super) run: String,
    pub(super) outcome: Outcome,
    /// What was typed too late to join the run.
    pub(super) unsent: Vec<String>,
}

/// Gives each typed text to the question that is open, or else to the run as a message.
struct Keyboard {
    run: RunHandle,
    /// The first is the one that has been asked.
    questions: VecDeque<PendingQuestion>,
    /// Each task returns its message if the run has refused it.
    messages: Vec<JoinHandle<Option<String>>>,
}

pub(super) async fn follow(
    mut run: Run,
    mut prompter: Prompter,
    printer: &mut Printer,
) -> anyhow::Result<Reply> {
    let is_terminal = io::stdin().is_terminal();
    let mut keyboard =
        Keyboard { run: run.handle(), questions: VecDeque::new(), messages: Vec::new() };
    let mut interrupts = console::interrupts()?;
    let mut typing = pin!(typed_lines::next());
    let mut can_type = is_terminal;
    let mut print_result = Ok(());
    loop {
        let may_read = console::CAN_POLL_TERMINAL || !keyboard.questions.is_empty();
        tokio::select! {
            // Events come before a question, so that it follows everything that led to it.
            biased;
            _ = interrupts.recv() => keyboard.run.cancel(),
            event = run.next_event() => {
                let Some(event) = event else { break };
                if print_result.is_ok() {
                    print_result = printer.print_live(event, &mut run).await;
                }
                // The remaining events are still read, so that the cancellation is recorded.
                if print_result.is_err() {
                    keyboard.run.cancel();
                }
            }
            text = &mut typing, if can_type && may_read => {
                typing.set(typed_lines::next());
                if let Some(text) = text {
                    keyboard.take(&text);
                } else {
                    // After Ctrl-D, questions are left open and the run stops to wait.
                    keyboard.questions.clear();
                    can_type = false;
                }
            }
            question = prompter.next_question() => {
                if can_type {
                    keyboard.ask(question);
                }
            }
        }
    }
    print_result?;
    let mut unsent = Vec::new();
    for message in keyboard.messages {
        unsent.extend(message.await?);
    }
    Ok(Reply { run: run.id().into(), outcome: run.finish().await, unsent })
}

impl Keyboard {
    fn ask(&mut self, question: PendingQuestion) {
        if self.questions.is_empty() {
            // What was typed before the question was shown cannot be its answer.
            if let Some(earlier) = typed_lines::waiting() {
                self.send(&earlier);
            }
            question.show();
        }
        self.questions.push_back(question);
    }

    fn take(&mut self, text: &str) {
        let Some(mut question) = self.questions.pop_front() else { return self.send(text) };
        if question.is_withdrawn() {
            self.send(text);
        } else {
            match question.parse(text) {
                Ok(Some(answer)) => question.answer(answer),
                Ok(None) => self.questions.push_front(question),
                Err(error) => {
                    terminal::note(&error.to_string());
                    self.questions.push_front(question);
                }
            }
        }
        if let Some(next) = self.questions.front() {
            next.show();
        }
    }

    fn send(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        terminal::note("  · your message waits for the next turn");
        let run = self.run.clone();
        let text = text.trim_end().to_owned();
        self.messages
            .push(tokio::spawn(async move { run.send(&*text).await.is_err().then_some(text) }));
    }
}
