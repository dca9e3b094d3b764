//! Between the WIT's handles and the SDK's types.

use std::rc::Rc;

use super::{
    hook_world::folkmoot::plugin::moments,
    host,
    types::{self, Part},
};
use crate::{
    Chat, Choice, Member, Message, Moment, Point, Request, Selection, ToolCall, ToolDefinition,
    Turn, Verdict,
    agent::{Step, TurnHost},
    chat::ChatHost,
    tool,
};

pub type Parts = Result<Vec<Part>, String>;

pub fn parts(text: impl Into<String>) -> Vec<Part> {
    vec![Part::Text(text.into())]
}

fn text(parts: Vec<Part>) -> String {
    parts
        .into_iter()
        .filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None })
        .collect()
}

pub(super) fn definitions() -> Vec<types::ToolDefinition> {
    let convert = |ToolDefinition { name, description, parameters }| types::ToolDefinition {
        name,
        description,
        parameters: parameters.to_string(),
        extensions: Vec::new(),
    };
    tool::definitions().into_iter().map(convert).collect()
}

pub(super) fn run(handle: &host::ToolCall) -> Parts {
    let call = ToolCall { caller: handle.caller(), idempotency_key: handle.idempotency_key() };
    tool::run(&handle.name(), &handle.arguments(), &call).map(parts)
}

pub fn selection(handle: host::Selection) -> Selection {
    let (chat, candidates) = (Chat(Rc::new(handle.get_chat())), handle.candidates());
    Selection { chat, candidates, explain: Box::new(move |reason| handle.explain(reason)) }
}

pub fn choice(choice: Choice) -> types::Choice {
    match choice {
        Choice::Speak(names) => types::Choice::Speak(names),
        Choice::Narrow(names) => types::Choice::Narrow(names),
        Choice::Defer => types::Choice::Defer,
        Choice::End => types::Choice::End,
    }
}

pub fn turn(handle: host::Turn) -> Turn {
    Turn { chat: Chat(Rc::new(handle.get_chat())), host: Box::new(handle) }
}

pub fn moment(point: types::Point, handle: &moments::Moment) -> Moment {
    let point = match point {
        types::Point::BeforeTurn => Point::BeforeTurn,
        types::Point::AfterTurn => Point::AfterTurn,
        types::Point::BeforeModel => Point::BeforeModel,
        types::Point::AfterModel => Point::AfterModel,
        types::Point::BeforeTool => Point::BeforeTool,
        types::Point::AfterTool => Point::AfterTool,
    };
    Moment {
        point,
        member: handle.member(),
        tool: handle.tool(),
        texts: handle.texts(),
        chat: Chat(Rc::new(handle.get_chat())),
    }
}

pub fn verdict(verdict: Verdict) -> types::Verdict {
    match verdict {
        Verdict::Proceed => types::Verdict::Proceed,
        Verdict::Rewrite(texts) => types::Verdict::Rewrite(texts),
        Verdict::Block(reason) => types::Verdict::Block(reason),
        Verdict::Answer(text) => types::Verdict::Answer(parts(text)),
        Verdict::End(reason) => types::Verdict::End(reason),
    }
}

impl ChatHost for host::Chat {
    fn members(&self) -> Vec<Member> {
        self.members()
            .into_iter()
            .map(|types::Member { name, description, .. }| Member { name, description })
            .collect()
    }

    fn message_count(&self) -> u32 {
        self.message_count()
    }

    fn message(&self, index: u32) -> Option<Message> {
        let types::Message { source, content, turn, .. } = self.get_message(index)?;
        Some(Message { source, text: text(content), turn })
    }

    fn state(&self, key: &str) -> Option<String> {
        self.get_state(key)
    }

    fn set_state(&self, key: &str, json: &str) {
        self.set_state(key, json);
    }
}

impl TurnHost for host::Turn {
    fn name(&self) -> String {
        self.name()
    }

    fn instructions(&self) -> String {
        self.instructions()
    }

    fn tools(&self) -> Vec<ToolDefinition> {
        let convert =
            |types::ToolDefinition { name, description, parameters, .. }| ToolDefinition {
                name,
                description,
                parameters: parameters.parse().expect("the host sends JSON"),
            };
        self.tools().into_iter().map(convert).collect()
    }

    fn ask(&self, request: Request) -> Result<String, String> {
        let handle = host::ModelRequest::new();
        for step in request.steps {
            match step {
                Step::Instructions(instructions) => handle.set_instructions(&instructions),
                Step::Transcript => handle.add_transcript(),
                Step::User(text) => handle.add_user(&parts(text)),
                Step::Assistant(text) => handle.add_assistant(&parts(text)),
                Step::Tools => handle.offer_tools(),
            }
        }
        self.ask(handle).map(text)
    }

    fn call_tool(&self, name: &str, arguments: &str) -> Result<String, String> {
        self.call_tool(name, arguments).map(text)
    }
}
