//! Converts between the generated bindings and the SDK's own types.

use std::rc::Rc;

use super::{
    hook_world::folkmoot::plugin::moments,
    host,
    types::{self, Part},
};
use crate::{
    Chat, Choice, Content, Image, Member, Message, Moment, Point, Request, Selection, ToolCall,
    ToolDefinition, Turn, Verdict, agent::TurnHost, chat::ChatHost, request::RequestItem,
    selector::SelectionHost, tool,
};

/// The result of a tool call or of a turn.
pub type ContentResult = Result<Vec<Part>, String>;

pub(super) fn tool_definitions() -> Vec<types::ToolDefinition> {
    let convert = |definition: ToolDefinition| types::ToolDefinition {
        name: definition.name,
        description: definition.description,
        parameters: definition.parameters.to_string(),
        extensions: Vec::new(),
    };
    tool::definitions().into_iter().map(convert).collect()
}

pub(super) fn run_tool(handle: &host::ToolCall) -> ContentResult {
    let call = ToolCall {
        caller: handle.caller(),
        idempotency_key: handle.idempotency_key(),
        user: handle.user(),
        session: handle.session(),
    };
    tool::run(&handle.name(), &handle.arguments(), &call).map(parts)
}

pub fn selection(handle: host::Selection) -> Selection {
    Selection {
        chat: chat(handle.get_chat()),
        candidates: handle.candidates(),
        host: Box::new(handle),
    }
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
    Turn { chat: chat(handle.get_chat()), host: Box::new(handle) }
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
        chat: chat(handle.get_chat()),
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

pub fn parts(content: impl Into<Content>) -> Vec<Part> {
    let Content { text, images } = content.into();
    let media = |Image { media_type, data }| Part::Media(types::Media { media_type, data });
    [Part::Text(text)].into_iter().chain(images.into_iter().map(media)).collect()
}

fn content(parts: Vec<Part>) -> Content {
    let mut content = Content::default();
    for part in parts {
        match part {
            Part::Text(piece) => content.text.push_str(&piece),
            Part::Media(media) => content.images.push(Image::new(media.media_type, media.data)),
            Part::Extension(_) => {}
        }
    }
    content
}

fn text(parts: Vec<Part>) -> String {
    content(parts).text
}

fn chat(handle: host::Chat) -> Chat {
    Chat { host: Rc::new(handle) }
}

fn model_request(request: Request) -> host::ModelRequest {
    let handle = host::ModelRequest::new();
    for item in request.items {
        match item {
            RequestItem::Instructions(instructions) => handle.set_instructions(&instructions),
            RequestItem::Transcript => handle.add_transcript(),
            RequestItem::User(content) => handle.add_user(&parts(content)),
            RequestItem::Assistant(text) => handle.add_assistant(&parts(text)),
            RequestItem::Tools => handle.offer_tools(),
        }
    }
    handle
}

// The calls on `self` below are not recursive. They reach the generated inherent methods, which
// take precedence over trait methods of the same name.

impl ChatHost for host::Chat {
    fn members(&self) -> Vec<Member> {
        self.members()
            .into_iter()
            .map(|member| Member { name: member.name, description: member.description })
            .collect()
    }

    fn user(&self) -> Option<String> {
        self.user()
    }

    fn session(&self) -> Option<String> {
        self.session()
    }

    fn message_count(&self) -> u32 {
        self.message_count()
    }

    fn message(&self, index: u32) -> Option<Message> {
        let message = self.get_message(index)?;
        let Content { text, images } = content(message.content);
        Some(Message { source: message.source, text, images, turn: message.turn })
    }

    fn state(&self, key: &str) -> Option<String> {
        self.get_state(key)
    }

    fn set_state(&self, key: &str, json: &str) {
        self.set_state(key, json);
    }
}

impl SelectionHost for host::Selection {
    fn explain(&self, reason: &str) {
        self.explain(reason);
    }

    fn ask(&self, request: Request) -> Result<String, String> {
        self.ask(model_request(request)).map(text)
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
        let convert = |definition: types::ToolDefinition| ToolDefinition {
            name: definition.name,
            description: definition.description,
            parameters: definition.parameters.parse().expect("the host sends JSON"),
        };
        self.tools().into_iter().map(convert).collect()
    }

    fn ask(&self, request: Request) -> Result<String, String> {
        self.ask(model_request(request)).map(text)
    }

    fn call_tool(&self, name: &str, arguments: &str) -> Result<String, String> {
        self.call_tool(name, arguments).map(text)
    }
}
