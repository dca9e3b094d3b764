//! The chat from which a test takes the argument of a selector, an agent or a hook.

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    fmt,
    rc::Rc,
};

use serde_json::{Value, json};

use crate::{
    Chat, Image, Member, Message, Moment, Point, Request, Selection, ToolDefinition, Turn,
    agent::TurnHost, chat::ChatHost, selector::SelectionHost, tool,
};

/// A chat that your test fills with messages and scripted model replies.
///
/// The plugin's state is kept from one turn to the next.
#[derive(Clone)]
pub struct TestChat(Rc<RefCell<FakeHost>>);

#[derive(Default)]
struct FakeHost {
    members: Vec<String>,
    user: Option<String>,
    session: Option<String>,
    messages: Vec<Message>,
    state: HashMap<String, String>,
    instructions: String,
    replies: VecDeque<String>,
    requests: Vec<Request>,
    tools: Vec<FakeTool>,
    reason: Option<String>,
}

struct FakeTool {
    name: String,
    run: Box<dyn Fn(Value) -> Result<String, String>>,
}

impl TestChat {
    /// Creates a chat among these members, whose first message is the task.
    pub fn new(members: impl IntoIterator<Item = impl Into<String>>, task: &str) -> Self {
        let members = members.into_iter().map(Into::into).collect();
        let chat = Self(Rc::new(RefCell::new(FakeHost { members, ..FakeHost::default() })));
        chat.say("user", task);
        chat
    }

    /// Adds a message to the chat.
    pub fn say(&self, source: &str, text: &str) -> &Self {
        let turn = self.message_count();
        let message =
            Message { source: source.into(), text: text.into(), images: Vec::new(), turn };
        self.0.borrow_mut().messages.push(message);
        self
    }

    /// Adds an image to the latest message, which is the task at first.
    pub fn attach(&self, image: Image) -> &Self {
        let mut host = self.0.borrow_mut();
        host.messages.last_mut().expect("there is always a task").images.push(image);
        self
    }

    /// Says whom the run is for, and in which session.
    pub fn for_user(&self, user: &str, session: Option<&str>) -> &Self {
        let mut host = self.0.borrow_mut();
        host.user = Some(user.into());
        host.session = session.map(Into::into);
        self
    }

    /// Sets the agent's instructions.
    pub fn instruct(&self, instructions: &str) -> &Self {
        self.0.borrow_mut().instructions = instructions.into();
        self
    }

    /// Adds a scripted reply for the model of the agent or the selector.
    pub fn reply(&self, text: &str) -> &Self {
        self.0.borrow_mut().replies.push_back(text.into());
        self
    }

    /// Adds a tool that the agent can call.
    pub fn tool(
        &self,
        name: &str,
        tool: impl Fn(Value) -> Result<String, String> + 'static,
    ) -> &Self {
        self.0.borrow_mut().tools.push(FakeTool { name: name.into(), run: Box::new(tool) });
        self
    }

    /// Returns the argument for a selector.
    ///
    /// Every member except the last speaker is a candidate. A team's only member always is one.
    pub fn selection(&self) -> Selection {
        let chat = self.chat();
        let last_speaker = chat.last().source;
        let mut candidates = self.0.borrow().members.clone();
        if candidates.len() > 1 {
            candidates.retain(|name| *name != last_speaker);
        }
        Selection { chat, candidates, host: Box::new(self.clone()) }
    }

    /// Returns the argument for the agent of this name.
    pub fn turn(&self, name: &str) -> Turn {
        let host = FakeTurn { host: Rc::clone(&self.0), name: name.into() };
        Turn { chat: self.chat(), host: Box::new(host) }
    }

    /// Returns the argument for a hook. Set its `member` and `tool` yourself if the hook reads them.
    pub fn moment(&self, point: Point, texts: &[&str]) -> Moment {
        let texts = texts.iter().map(ToString::to_string).collect();
        Moment { point, member: None, tool: None, texts, chat: self.chat() }
    }

    /// Returns the requests that the agent or the selector has sent to its model.
    pub fn requests(&self) -> Vec<Request> {
        self.0.borrow().requests.clone()
    }

    /// Returns the reason that the selector last passed to [`Selection::explain`].
    pub fn reason(&self) -> Option<String> {
        self.0.borrow().reason.clone()
    }

    fn chat(&self) -> Chat {
        Chat { host: Rc::new(self.clone()) }
    }
}

impl fmt::Debug for TestChat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.0.borrow();
        formatter
            .debug_struct("TestChat")
            .field("members", &host.members)
            .field("messages", &host.messages)
            .field("state", &host.state)
            .finish_non_exhaustive()
    }
}

impl FakeHost {
    fn ask(&mut self, request: Request) -> Result<String, String> {
        self.requests.push(request);
        self.replies.pop_front().ok_or_else(|| "the test has no more scripted replies".into())
    }
}

impl ChatHost for TestChat {
    fn members(&self) -> Vec<Member> {
        let member = |name: &String| Member { name: name.clone(), description: String::new() };
        self.0.borrow().members.iter().map(member).collect()
    }

    fn user(&self) -> Option<String> {
        self.0.borrow().user.clone()
    }

    fn session(&self) -> Option<String> {
        self.0.borrow().session.clone()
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

impl SelectionHost for TestChat {
    fn explain(&self, reason: &str) {
        self.0.borrow_mut().reason = Some(reason.into());
    }

    fn ask(&self, request: Request) -> Result<String, String> {
        self.0.borrow_mut().ask(request)
    }
}

struct FakeTurn {
    host: Rc<RefCell<FakeHost>>,
    name: String,
}

impl TurnHost for FakeTurn {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn instructions(&self) -> String {
        self.host.borrow().instructions.clone()
    }

    fn tools(&self) -> Vec<ToolDefinition> {
        let define = |tool: &FakeTool| ToolDefinition {
            name: tool.name.clone(),
            description: String::new(),
            parameters: json!({ "type": "object" }),
        };
        self.host.borrow().tools.iter().map(define).collect()
    }

    fn ask(&self, request: Request) -> Result<String, String> {
        self.host.borrow_mut().ask(request)
    }

    fn call_tool(&self, name: &str, arguments: &str) -> Result<String, String> {
        let host = self.host.borrow();
        let Some(fake) = host.tools.iter().find(|fake| fake.name == name) else {
            return Err(format!("There is no tool `{name}`."));
        };
        (fake.run)(tool::parse_arguments(arguments)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_speaker_is_a_candidate_only_if_it_is_the_only_member() {
        let pair = TestChat::new(["ann", "bob"], "Begin.");
        assert_eq!(pair.say("ann", "Hi.").selection().candidates(), ["bob"]);
        let alone = TestChat::new(["ann"], "Begin.");
        assert_eq!(alone.say("ann", "Hi.").selection().candidates(), ["ann"]);
    }

    #[test]
    fn a_selector_gets_the_scripted_replies() {
        let chat = TestChat::new(["ann", "bob"], "Begin.");
        let selection = chat.reply("bob").selection();
        let request = Request::new().transcript().user("Who?");
        assert_eq!(selection.ask(request.clone()).ok().as_deref(), Some("bob"));
        assert_eq!(chat.requests(), [request]);
        assert!(selection.ask(Request::new()).is_err());
    }
}
