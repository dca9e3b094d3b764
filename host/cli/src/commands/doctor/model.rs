//! `folkmoot doctor --model`. Each check is a run of one turn.

use std::{
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, mpsc},
};

use anyhow::{bail, ensure};
use folkmoot_core::types::text::counted;
use folkmoot_host::{
    Content, Event, FnTool, Host, Member, Model, RunOptions, StopKind, Team, TeamFile,
    message::Image, schemars::JsonSchema,
};
use serde::Deserialize;
use serde_json::json;

use super::{CheckResult, Checklist};
use crate::terminal::{self, excerpt};

const RED_SQUARE: &[u8] = include_bytes!("red.png");
/// The tool's result. A model cannot guess it, so an answer that has it shows that the call worked.
const TOTAL: &str = "731";

pub(super) async fn check(name: &str, team: Option<PathBuf>) -> anyhow::Result<ExitCode> {
    let host = Host::builder().store_in_memory().build()?;
    let model = match team {
        Some(team) => host.team_file(team).model(name).judge_model()?,
        None => TeamFile::model_from_env(&host, name)?,
    };
    let mut checker = Checker { host, model, tokens: 0 };

    let mut checklist = Checklist::default();
    match checker.ask(Member::new("doctor"), "Count from 1 to 5.".into()).await {
        Ok(reply) => {
            checklist.required("text", Ok(reply.quoted()), "failed");
            checklist.optional("streaming", check_streaming(&reply), "failed");
            checklist.optional("tools", checker.check_tools().await, "failed");
            checklist.optional("schema", checker.check_schema().await, "failed");
            checklist.optional("image", checker.check_image().await, "failed");
        }
        Err(error) => checklist.required("text", Err(error), "failed"),
    }
    let status = checklist.print()?;
    terminal::note(&format!("It used {}.", counted(checker.tokens, "token")));
    Ok(status)
}

struct Checker {
    host: Host,
    model: Arc<dyn Model>,
    tokens: u64,
}

/// A model's answer, and what happened on the way to it.
#[derive(Default)]
struct Reply {
    text: String,
    fragments: u32,
    has_tool_result: bool,
    /// The body of the last request. If the server rejects a feature, the request is sent again
    /// without it, so only the last body shows what was accepted.
    request: String,
}

impl Reply {
    fn quoted(&self) -> String {
        format!("it said \"{}\"", excerpt(&self.text, 60))
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "folkmoot_host::schemars")]
struct Order {
    order: i32,
}

impl Checker {
    async fn check_tools(&mut self) -> CheckResult {
        let total = async |Order { order }| {
            if order == 42 { Ok(TOTAL) } else { Err("There is no such order.") }
        };
        let get_total = FnTool::new("get_total", "Gives the total of an order.", total);
        let member = Member::new("doctor").with_tool(get_total).max_tool_rounds(2);
        let task = "Call get_total with order=42. What is the total?";
        let reply = self.ask(member, task.into()).await?;
        ensure!(reply.has_tool_result, "it made no valid call; {}", reply.quoted());
        ensure!(reply.text.contains(TOTAL), "it did not use the tool's result; {}", reply.quoted());
        Ok("it called a tool and used the result".into())
    }

    async fn check_schema(&mut self) -> CheckResult {
        let schema = json!({
            "type": "object",
            "properties": { "city": { "type": "string" } },
            "required": ["city"],
        });
        let member = Member::new("doctor").with_output_schema(schema).max_repairs(0);
        let reply = self.ask(member, "Name the capital of France.".into()).await?;
        // The instructions contain the schema too, but its quotes are escaped there and do not match.
        if reply.request.contains(r#""required":["city"]"#) {
            Ok("the server took the schema, and the answer passed it".into())
        } else {
            Ok("the answer passed, with the schema only in the instructions".into())
        }
    }

    async fn check_image(&mut self) -> CheckResult {
        let image = Image::new(RED_SQUARE)?;
        let task = Content::from("What colour is this image? Answer in one English word.");
        let reply = self.ask(Member::new("doctor"), task.with_images([image.clone()])).await?;
        ensure!(reply.request.contains(image.base64()), "the model takes no images");
        let mut words = reply.text.split(|letter: char| !letter.is_alphabetic());
        ensure!(
            words.any(|word| word.eq_ignore_ascii_case("red")),
            "it was sent a red square, and {}",
            reply.quoted()
        );
        Ok("it named the colour of a square".into())
    }

    async fn ask(&mut self, member: Member, task: Content) -> anyhow::Result<Reply> {
        let member = member.with_model(Arc::clone(&self.model));
        let team = Team::builder("doctor").member(member).max_turns(1).build()?;
        let (sender, requests) = mpsc::channel();
        let options =
            RunOptions::new(task).inspect_requests(move |_, body| _ = sender.send(body.to_owned()));

        let mut run = self.host.run(&team, options);
        let mut reply = Reply::default();
        while let Some(event) = run.next_event().await {
            match event {
                Event::TextDelta { .. } => reply.fragments += 1,
                Event::ToolResult { is_error: false, .. } => reply.has_tool_result = true,
                Event::ModelRetry { reason, .. } => {
                    reply.fragments = 0;
                    terminal::warning(&reason);
                }
                _ => {}
            }
        }
        let outcome = run.finish().await;
        self.tokens = self.tokens.saturating_add(outcome.usage.total());
        // A reply that is cut off stalls the run, but it still shows that the model answers.
        let has_text = outcome.answer.as_ref().is_some_and(|answer| !answer.is_blank());
        let is_cut_off = outcome.stop.kind == StopKind::Stalled && has_text;
        if outcome.stop.kind.is_failure() && !is_cut_off {
            bail!("{}", outcome.stop.detail);
        }
        reply.text = outcome.answer.unwrap_or_default().text().trim().into();
        ensure!(!reply.text.is_empty(), "its answer was empty");
        reply.request = requests.try_iter().last().unwrap_or_default();
        Ok(reply)
    }
}

fn check_streaming(reply: &Reply) -> CheckResult {
    ensure!(reply.fragments > 0, "the answer came in one piece");
    Ok(format!("the answer came in {}", counted(reply.fragments, "fragment")))
}
