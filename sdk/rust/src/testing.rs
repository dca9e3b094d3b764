//! A stand-in for the host, so that a plugin's logic can be tested with a plain `cargo test`.
//!
//! ```
//! use folkmoot_sdk::{Request, Result, Turn, testing::TestChat};
//!
//! fn translate(turn: &Turn) -> Result<String> {
//!     turn.ask(Request::new().instructions("Translate to French.").user(turn.chat().last().text))
//! }
//!
//! let chat = TestChat::new(["Ann", "Translator"], "Greet us.");
//! chat.say("Ann", "Hello").reply("Bonjour");
//! assert_eq!(translate(&chat.turn("Translator"))?, "Bonjour");
//! assert_eq!(chat.requests(), [Request::new().instructions("Translate to French.").user("Hello")]);
//! # Ok::<(), folkmoot_sdk::Error>(())
//! ```

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use serde_json::{Value, json};

use crate::{
    Chat, Member, Message, Moment, Point, Request, Selection, ToolCall, ToolDefinition, Turn,
    agent::TurnHost, chat::ChatHost, tool,
};

/// The tools of this crate, as a model would be told of them.
pub fn tools() -> Vec<ToolDefinition> {
    tool::definitions()
}

/// Calls a tool of this crate with JSON. Defaults apply; ranges are the host's to check, and do not.
///
/// # Errors
///
/// What the model would be told of the failure.
pub fn call_tool(name: &str, arguments: &Value) -> Result<String, String> {
    tool::run(name, &arguments.to_string(), &ToolCall::default())
}

/// A chat that a test writes, with scripted model replies. State lasts from one turn to the next.
#[derive(Clone)]
pub struct TestChat(Rc<RefCell<Stage>>);

type FakeTool = Box<dyn Fn(Value) -> Result<String, String>>;

#[derive(Default)]
struct Stage {
    members: Vec<String>,
    messages: Vec<Message>,
    state: HashMap<String, String>,
    instructions: String,
    replies: VecDeque<String>,
    requests: Vec<Request>,
    tools: Vec<(String, FakeTool)>,
    reason: Option<String>,
}

impl TestChat {
    /// A team that has been given a task.
    pub fn new(members: impl IntoIterator<Item = impl Into<String>>, task: &str) -> Self {
        let stage =
            Stage { members: members.into_iter().map(Into::into).collect(), ..Stage::default() };
        let chat = Self(Rc::new(RefCell::new(stage)));
        chat.say("user", task);
        chat
    }

    /// Adds a message.
    pub fn say(&self, source: &str, text: &str) -> &Self {
        let turn = self.message_count();
        self.0.borrow_mut().messages.push(Message {
            source: source.into(),
            text: text.into(),
            turn,
        });
        self
    }

    /// Sets the agent's instructions.
    pub fn instruct(&self, instructions: &str) -> &Self {
        self.0.borrow_mut().instructions = instructions.into();
        self
    }

    /// Adds a scripted reply for the agent's model.
    pub fn reply(&self, text: &str) -> &Self {
        self.0.borrow_mut().replies.push_back(text.into());
        self
    }

    /// Gives the agent a tool.
    pub fn tool(
        &self,
        name: &str,
        tool: impl Fn(Value) -> Result<String, String> + 'static,
    ) -> &Self {
        self.0.borrow_mut().tools.push((name.into(), Box::new(tool)));
        self
    }

    /// The question for a selector. All but the last speaker are candidates.
    pub fn selection(&self) -> Selection {
        let (chat, stage) = (Chat(Rc::new(self.clone())), Rc::clone(&self.0));
        let last = chat.last().source;
        let candidates =
            stage.borrow().members.iter().filter(|name| **name != last).cloned().collect();
        Selection {
            chat,
            candidates,
            explain: Box::new(move |reason| stage.borrow_mut().reason = Some(reason.into())),
        }
    }

    /// A turn for the agent of this name.
    pub fn turn(&self, name: &str) -> Turn {
        Turn {
            chat: Chat(Rc::new(self.clone())),
            host: Box::new(TestTurn { stage: Rc::clone(&self.0), name: name.into() }),
        }
    }

    /// A moment for a hook, with no member and no tool until the test sets them.
    pub fn moment(&self, point: Point, texts: &[&str]) -> Moment {
        let texts = texts.iter().map(ToString::to_string).collect();
        Moment { point, member: None, tool: None, texts, chat: Chat(Rc::new(self.clone())) }
    }

    /// What the agent has asked its model.
    pub fn requests(&self) -> Vec<Request> {
        self.0.borrow().requests.clone()
    }

    /// The reason that the selector last gave.
    pub fn reason(&self) -> Option<String> {
        self.0.borrow().reason.clone()
    }
}

impl ChatHost for TestChat {
    fn members(&self) -> Vec<Member> {
        self.0
            .borrow()
            .members
            .iter()
            .map(|name| Member { name: name.clone(), description: String::new() })
            .collect()
    }

    fn message_count(&self) -> u32 {
        self.0.borrow().messages.len() as u32
    }

    fn message(&self, index: u32) -> Option<Message> {
        self.0.borrow().messages.get(index as usize).cloned()
    }

    fn state(&self, key: &str) -> Option<String> {
        self.0.borrow().state.get(key).filter(|json| *json != "null").cloned()
    }

    fn set_state(&self, key: &str, json: &str) {
        self.0.borrow_mut().state.insert(key.into(), json.into());
    }
}

struct TestTurn {
    stage: Rc<RefCell<Stage>>,
    name: String,
}

impl TurnHost for TestTurn {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn instructions(&self) -> String {
        self.stage.borrow().instructions.clone()
    }

    fn tools(&self) -> Vec<ToolDefinition> {
        let define = |(name, _): &(String, _)| ToolDefinition {
            name: name.clone(),
            description: String::new(),
            parameters: json!({ "type": "object" }),
        };
        self.stage.borrow().tools.iter().map(define).collect()
    }

    fn ask(&self, request: Request) -> Result<String, String> {
        let mut stage = self.stage.borrow_mut();
        stage.requests.push(request);
        stage.replies.pop_front().ok_or_else(|| "the test has no more scripted replies".into())
    }

    fn call_tool(&self, name: &str, arguments: &str) -> Result<String, String> {
        let stage = self.stage.borrow();
        let (_, tool) = stage
            .tools
            .iter()
            .find(|(known, _)| known == name)
            .ok_or(format!("There is no tool `{name}`."))?;
        tool(tool::arguments(arguments)?)
    }
}
