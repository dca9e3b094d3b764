//! An agent that runs the code in others' messages.

use async_trait::async_trait;
use serde_json::json;

use super::{
    code_blocks::{self, Block},
    run_code,
};
use crate::{
    model::ModelRequest,
    role::{Agent, Turn, TurnError},
    types::{AfterTools, Content, Image, ToolSpec},
};

const NOTHING: &str = "There is no code to run. Send a script in a ```python block.";
const REFLECT: &str = "Say what came of it, with no more code.";
const HOW_TO_WRITE: &str = "To run code, answer with one whole script in a ```python block.";
const REVISION_WITH_OTHER_LANGUAGES: u32 = 1;

/// Runs the fenced Python, JavaScript and shell scripts of the messages since its last turn, and
/// reports what happened. Its member needs the [`RunCode`](super::RunCode) tool.
///
/// If the member has a model, that writes the code when there is none, and fixes code that fails.
#[derive(Clone, Debug)]
#[must_use]
pub struct CodeAgent {
    from: Option<Vec<String>>,
    attempts: u32,
}

/// The outcome of running some blocks.
#[derive(Default)]
struct Report {
    text: String,
    images: Vec<Image>,
    succeeded: bool,
}

impl Report {
    /// A message with this text, and the images that the blocks made.
    fn with_images(&self, text: &str) -> Content {
        Content::from(text).with_images(self.images.iter().cloned())
    }
}

impl Default for CodeAgent {
    fn default() -> Self {
        Self { from: None, attempts: 3 }
    }
}

impl CodeAgent {
    /// Runs only the code of these members; `user` stands for the task.
    pub fn only_from(mut self, members: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.from = Some(members.into_iter().map(Into::into).collect());
        self
    }

    /// How many scripts its model may write in one turn. The default is 3.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.attempts = attempts;
        self
    }

    fn new_blocks(&self, turn: &Turn) -> Vec<Block> {
        let mut messages = turn.new_messages();
        if let Some(trusted) = &self.from {
            messages.retain(|message| trusted.iter().any(|name| name == message.source()));
        }
        messages.iter().flat_map(|message| find_blocks(turn, message.content())).collect()
    }
}

#[async_trait]
impl Agent for CodeAgent {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let blocks = self.new_blocks(turn);
        let mut report = run(turn, blocks).await?;
        let reflects = turn.member().after_tools == Some(AfterTools::Reflect);
        if (report.succeeded && !reflects) || !turn.member().has_model() {
            if report.text.is_empty() {
                return Ok(NOTHING.into());
            }
            return Ok(report.with_images(&report.text));
        }

        let mut request = request_for_code(turn);
        let mut message = report.text.clone();
        for _ in 0..self.attempts {
            if report.succeeded {
                break;
            }
            if !report.text.is_empty() {
                request =
                    request.with_user(format!("That did not work:\n{}\nMend it.", report.text));
            }
            let reply = turn.ask(request.clone()).await?;
            let blocks = find_blocks(turn, &reply);
            if blocks.iter().all(|block| matches!(block, Block::Other(_))) {
                return Ok(format!("{}\n\n{reply}", report.text).trim_start().into());
            }
            report = run(turn, blocks).await?;
            message = format!("{reply}\n\n{}", report.text);
            request = request.with_assistant(reply);
        }
        if reflects {
            let prompt = format!("The code gave:\n{}\n{REFLECT}", report.text);
            return turn.ask(request.with_user(report.with_images(&prompt))).await;
        }
        Ok(report.with_images(&message))
    }
}

fn find_blocks(turn: &Turn, message: &Content) -> Vec<Block> {
    code_blocks::find(message.text(), turn.context().chat.revision < REVISION_WITH_OTHER_LANGUAGES)
}

fn request_for_code(turn: &Turn) -> ModelRequest {
    let tool = turn.tools().iter().find(|spec| spec.name() == run_code::NAME);
    let sandbox = tool.map_or("", ToolSpec::description);
    let instructions = [turn.member().instructions(), HOW_TO_WRITE, sandbox].join("\n\n");
    ModelRequest::new()
        .with_instructions(instructions.trim())
        .with_transcript(&turn.context().transcript())
}

/// Runs blocks in order, up to the first that fails.
async fn run(turn: &mut Turn, blocks: Vec<Block>) -> Result<Report, TurnError> {
    let mut report = Report::default();
    let mut parts = Vec::new();
    let mut blocks = blocks.into_iter();
    while let Some(block) = blocks.next() {
        match block {
            Block::Skipped(reason) | Block::Other(reason) if parts.contains(&reason) => {}
            Block::Skipped(reason) | Block::Other(reason) => parts.push(reason),
            Block::Code(code) => {
                let output = turn.call_tool(run_code::NAME, json!({ "code": code })).await?;
                parts.push(output.content.to_string());
                report.images.extend_from_slice(output.content.images());
                report.succeeded = !output.is_error;
                if output.is_error {
                    if blocks.next().is_some() {
                        parts.push("The blocks after this one were not run.".into());
                    }
                    break;
                }
            }
        }
    }
    Ok(Report { text: parts.join("\n\n"), ..report })
}
