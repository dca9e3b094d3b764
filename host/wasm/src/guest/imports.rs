//! The host's side of the `folkmoot:plugin` WIT.
//!
//! An instance serves one call, so the handles to that call stand for the whole [`Briefing`] and
//! hold nothing themselves.
//!
//! [`Briefing`]: super::Briefing

use std::mem;

use folkmoot_core::{
    model::ModelRequest,
    types::{Content, Level},
};
use tokio::sync::oneshot;
use wasmtime::{Result, bail, component::Resource, ensure, format_err};

use super::{
    Guest, Request,
    bindings::{
        host::{self, Chat, Selection, ToolCall, Turn},
        log,
        moments::{self, Moment},
        settings, shared,
        types::{self, Part},
    },
    convert,
};

/// A model request that a guest is putting together.
#[derive(Default)]
#[expect(unreachable_pub, reason = "the generated bindings export it again")]
pub struct Draft {
    request: ModelRequest,
    has_transcript: bool,
}

impl Guest {
    async fn request<T>(&mut self, make: impl FnOnce(oneshot::Sender<T>) -> Request) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        _ = self.host.send(make(reply)).await;
        answer.await.map_err(|_| format_err!("it asked for something that its role does not have"))
    }

    async fn ask_model(&mut self, draft: Resource<Draft>) -> Result<Result<Vec<Part>, String>> {
        let request = self.table.delete(draft)?.request;
        let answer = self.request(|reply| Request::Ask(request, reply)).await?;
        Ok(answer.map(|content| convert::parts(&content)))
    }

    /// What the host holds for a guest counts as the guest's memory.
    async fn extend(
        &mut self,
        draft: &Resource<Draft>,
        bytes: usize,
        add: impl FnOnce(ModelRequest) -> ModelRequest,
    ) -> Result<()> {
        ensure!(self.memory.take(bytes + 256).await, "its model requests are too large");
        let request = &mut self.table.get_mut(draft)?.request;
        *request = add(mem::take(request));
        Ok(())
    }
}

fn content(parts: Vec<Part>) -> Result<Content> {
    convert::content(parts).map_err(wasmtime::Error::msg)
}

fn size(content: &Content) -> usize {
    content.text().len() + content.images().iter().map(|image| image.base64().len()).sum::<usize>()
}

fn state(json: &str) -> Result<serde_json::Value> {
    serde_json::from_str(json)
        .map_err(|error| format_err!("it kept state that is not JSON: {error}"))
}

impl types::Host for Guest {}

impl host::Host for Guest {}

impl settings::Host for Guest {
    fn get(&mut self) -> Result<String> {
        Ok(serde_json::to_string(&self.grants.settings)?)
    }
}

impl shared::Host for Guest {
    async fn get(&mut self, key: String) -> Result<Option<String>> {
        self.request(|reply| Request::GetShared(key, reply)).await
    }

    async fn set(&mut self, key: String, value: String) -> Result<()> {
        let value = state(&value)?;
        self.request(|reply| Request::SetShared(key, value, reply)).await
    }
}

impl log::Host for Guest {
    async fn debug(&mut self, text: String) -> Result<()> {
        self.request(|reply| Request::Log(Level::Debug, text, reply)).await
    }

    async fn info(&mut self, text: String) -> Result<()> {
        self.request(|reply| Request::Log(Level::Info, text, reply)).await
    }

    async fn warn(&mut self, text: String) -> Result<()> {
        self.request(|reply| Request::Log(Level::Warn, text, reply)).await
    }

    async fn error(&mut self, text: String) -> Result<()> {
        self.request(|reply| Request::Log(Level::Error, text, reply)).await
    }
}

impl host::HostToolCall for Guest {
    fn name(&mut self, _: Resource<ToolCall>) -> Result<String> {
        Ok(self.briefing.tool.clone())
    }

    fn arguments(&mut self, _: Resource<ToolCall>) -> Result<String> {
        Ok(self.briefing.arguments.clone())
    }

    fn caller(&mut self, _: Resource<ToolCall>) -> Result<String> {
        Ok(self.briefing.member.clone())
    }

    fn idempotency_key(&mut self, _: Resource<ToolCall>) -> Result<String> {
        Ok(self.briefing.idempotency_key.clone())
    }

    fn drop(&mut self, _: Resource<ToolCall>) -> Result<()> {
        Ok(())
    }
}

impl host::HostChat for Guest {
    fn members(&mut self, _: Resource<Chat>) -> Result<Vec<types::Member>> {
        Ok(self.briefing.members.clone())
    }

    fn message_count(&mut self, _: Resource<Chat>) -> Result<u32> {
        Ok(self.briefing.transcript.as_deref().unwrap_or_default().len().try_into()?)
    }

    fn get_message(&mut self, _: Resource<Chat>, index: u32) -> Result<Option<types::Message>> {
        Ok(self
            .briefing
            .transcript
            .as_deref()
            .unwrap_or_default()
            .get(index as usize)
            .map(convert::message))
    }

    async fn get_state(&mut self, _: Resource<Chat>, key: String) -> Result<Option<String>> {
        self.request(|reply| Request::GetState(key, reply)).await
    }

    async fn set_state(&mut self, _: Resource<Chat>, key: String, value: String) -> Result<()> {
        let value = state(&value)?;
        self.request(|reply| Request::SetState(key, value, reply)).await
    }

    fn drop(&mut self, _: Resource<Chat>) -> Result<()> {
        Ok(())
    }
}

impl host::HostSelection for Guest {
    fn get_chat(&mut self, _: Resource<Selection>) -> Result<Resource<Chat>> {
        Ok(Resource::new_own(0))
    }

    fn candidates(&mut self, _: Resource<Selection>) -> Result<Vec<String>> {
        Ok(self.briefing.candidates.clone())
    }

    async fn explain(&mut self, _: Resource<Selection>, reason: String) -> Result<()> {
        self.request(|reply| Request::Explain(reason, reply)).await
    }

    async fn ask(
        &mut self,
        _: Resource<Selection>,
        draft: Resource<Draft>,
    ) -> Result<Result<Vec<Part>, String>> {
        self.ask_model(draft).await
    }

    fn drop(&mut self, _: Resource<Selection>) -> Result<()> {
        Ok(())
    }
}

impl host::HostModelRequest for Guest {
    fn new(&mut self) -> Result<Resource<Draft>> {
        Ok(self.table.push(Draft::default())?)
    }

    async fn set_instructions(
        &mut self,
        draft: Resource<Draft>,
        instructions: String,
    ) -> Result<()> {
        self.extend(&draft, instructions.len(), |request| request.with_instructions(instructions))
            .await
    }

    async fn add_transcript(&mut self, draft: Resource<Draft>) -> Result<()> {
        let is_second = mem::replace(&mut self.table.get_mut(&draft)?.has_transcript, true);
        ensure!(!is_second, "it added the transcript to one request twice");
        let Some(transcript) = self.briefing.transcript.clone() else {
            bail!("a tool has no transcript")
        };
        self.extend(&draft, 0, |request| request.with_transcript(&transcript)).await
    }

    async fn add_user(&mut self, draft: Resource<Draft>, parts: Vec<Part>) -> Result<()> {
        let content = content(parts)?;
        self.extend(&draft, size(&content), |request| request.with_user(content)).await
    }

    async fn add_assistant(&mut self, draft: Resource<Draft>, parts: Vec<Part>) -> Result<()> {
        let content = content(parts)?;
        self.extend(&draft, size(&content), |request| request.with_assistant(content)).await
    }

    async fn offer_tools(&mut self, draft: Resource<Draft>) -> Result<()> {
        self.extend(&draft, 0, ModelRequest::with_tools).await
    }

    fn drop(&mut self, draft: Resource<Draft>) -> Result<()> {
        self.table.delete(draft)?;
        Ok(())
    }
}

impl host::HostTurn for Guest {
    fn get_chat(&mut self, _: Resource<Turn>) -> Result<Resource<Chat>> {
        Ok(Resource::new_own(0))
    }

    fn name(&mut self, _: Resource<Turn>) -> Result<String> {
        Ok(self.briefing.member.clone())
    }

    fn instructions(&mut self, _: Resource<Turn>) -> Result<String> {
        Ok(self.briefing.instructions.clone())
    }

    fn tools(&mut self, _: Resource<Turn>) -> Result<Vec<types::ToolDefinition>> {
        Ok(self.briefing.tools.clone())
    }

    async fn ask(
        &mut self,
        _: Resource<Turn>,
        draft: Resource<Draft>,
    ) -> Result<Result<Vec<Part>, String>> {
        self.ask_model(draft).await
    }

    async fn call_tool(
        &mut self,
        _: Resource<Turn>,
        name: String,
        arguments: String,
    ) -> Result<Result<Vec<Part>, String>> {
        // As with a model's call, text that is not JSON is refused by the check of arguments.
        let arguments = serde_json::from_str(&arguments).unwrap_or_else(|_| arguments.into());
        let output = self.request(|reply| Request::CallTool(name, arguments, reply)).await?;
        Ok(if output.is_error {
            Err(output.content.to_string())
        } else {
            Ok(convert::parts(&output.content))
        })
    }

    fn drop(&mut self, _: Resource<Turn>) -> Result<()> {
        Ok(())
    }
}

impl moments::Host for Guest {}

impl moments::HostMoment for Guest {
    fn get_chat(&mut self, _: Resource<Moment>) -> Result<Resource<Chat>> {
        Ok(Resource::new_own(0))
    }

    fn member(&mut self, _: Resource<Moment>) -> Result<Option<String>> {
        Ok(Some(self.briefing.member.clone()).filter(|name| !name.is_empty()))
    }

    fn tool(&mut self, _: Resource<Moment>) -> Result<Option<String>> {
        Ok(Some(self.briefing.tool.clone()).filter(|name| !name.is_empty()))
    }

    fn texts(&mut self, _: Resource<Moment>) -> Result<Vec<String>> {
        Ok(self.briefing.texts.clone())
    }

    fn drop(&mut self, _: Resource<Moment>) -> Result<()> {
        Ok(())
    }
}
