//! An agent that runs the code in others' messages.

use async_trait::async_trait;
use serde_json::json;

use super::{
    blocks::{self, Block},
    tool,
};
use crate::{AfterTools, Agent, Content, Image, Message, ModelRequest, Turn, TurnError};

const NOTHING: &str = "There is no code to run. Send a script in a ```python block.";
const REFLECT: &str = "Say what came of it, with no more code.";
const HOW_TO_WRITE: &str = "To run code, answer with one whole script in a ```python block.";

/// Runs the fenced Python of the messages since its last turn, and reports what happened. Its
/// member needs the [`RunCode`](crate::RunCode) tool.
///
/// If the member has a model, that writes the code when there is none, and mends code that fails.
#[derive(Clone, Debug)]
#[must_use]
pub struct CodeAgent {
    from: Option<Vec<String>>,
    attempts: u32,
}

/// What came of some blocks.
#[derive(Default)]
struct Report {
    text: String,
    images: Vec<Image>,
    succeeded: bool,
}

impl Report {
    fn told_as(&self, text: &str) -> Content {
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

    fn recent_blocks(&self, turn: &mut Turn) -> Vec<Block> {
        let (transcript, within) =
            (turn.context().transcript().clone(), turn.context().room.within.clone());
        let is_trusted = |message: &&Message| match &self.from {
            Some(from) => from.iter().any(|name| name == message.source()),
            None => true,
        };
        transcript
            .news_for(turn.member().name(), &within)
            .filter(is_trusted)
            .flat_map(|message| blocks::find(message.content().text()))
            .collect()
    }
}

#[async_trait]
impl Agent for CodeAgent {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let blocks = self.recent_blocks(turn);
        let mut report = run(turn, blocks).await?;
        let reflects = turn.member().after_tools == Some(AfterTools::Reflect);
        if (report.succeeded && !reflects) || turn.member().model.is_none() {
            return Ok(if report.text.is_empty() {
                NOTHING.into()
            } else {
                report.told_as(&report.text)
            });
        }

        let sandbox = turn
            .tools()
            .iter()
            .find(|spec| spec.name() == tool::NAME)
            .map(|spec| spec.description());
        let instructions =
            [turn.member().instructions(), HOW_TO_WRITE, sandbox.unwrap_or_default()].join("\n\n");
        let mut request = ModelRequest::new()
            .with_instructions(instructions.trim())
            .with_transcript(turn.context().transcript());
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
            let blocks = blocks::find(reply.text());
            if blocks.iter().all(|block| matches!(block, Block::Other(_))) {
                return Ok(format!("{}\n\n{reply}", report.text).trim_start().into());
            }
            report = run(turn, blocks).await?;
            message = format!("{reply}\n\n{}", report.text);
            request = request.with_assistant(reply);
        }
        if reflects {
            return turn
                .ask(request.with_user(
                    report.told_as(&format!("The code gave:\n{}\n{REFLECT}", report.text)),
                ))
                .await;
        }
        Ok(report.told_as(&message))
    }
}

/// Runs blocks in order, up to the first that fails.
async fn run(turn: &mut Turn, blocks: Vec<Block>) -> Result<Report, TurnError> {
    let (mut parts, mut images, mut succeeded) = (Vec::new(), Vec::new(), false);
    let mut blocks = blocks.into_iter();
    while let Some(block) = blocks.next() {
        match block {
            Block::Skipped(reason) | Block::Other(reason) if parts.contains(&reason) => {}
            Block::Skipped(reason) | Block::Other(reason) => parts.push(reason),
            Block::Python(code) => {
                let output = turn.call_tool(tool::NAME, json!({ "code": code })).await?;
                parts.push(output.content.to_string());
                images.extend_from_slice(output.content.images());
                succeeded = !output.is_error;
                if output.is_error {
                    parts.extend(
                        blocks.next().map(|_| "The blocks after this one were not run.".into()),
                    );
                    break;
                }
            }
        }
    }
    Ok(Report { text: parts.join("\n\n"), images, succeeded })
}
