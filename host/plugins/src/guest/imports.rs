//! The host's side of the `folkmoot:plugin` WIT.
//!
//! An instance serves only one call. So the handles for the turn, the chat and the like hold no
//! data, and their methods all read the instance's [`CallInput`].
//!
//! [`CallInput`]: super::CallInput

use std::mem;

use folkmoot_core::{
    model::ModelRequest,
    types::{Content, Level},
};
use wasmtime::{Result, bail, component::Resource, ensure, format_err};

use super::{
    Guest, HostCall,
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
pub struct RequestBuilder {
    request: ModelRequest,
    has_transcript: bool,
}

impl Guest {
    async fn log(&mut self, level: Level, text: String) -> Result<()> {
        self.host.call(|reply| HostCall::Log { level, text, reply }).await
    }

    async fn ask_model(
        &mut self,
        builder: Resource<RequestBuilder>,
    ) -> Result<Result<Vec<Part>, String>> {
        let request = self.table.delete(builder)?.request;
        let answer = self.host.call(|reply| HostCall::Ask { request, reply }).await?;
        Ok(answer.map(|content| convert::parts(&content)))
    }

    /// Adds to a model request. The host holds those bytes, but they count as the guest's memory.
    async fn extend_request(
        &mut self,
        builder: &Resource<RequestBuilder>,
        bytes: usize,
        add: impl FnOnce(ModelRequest) -> ModelRequest,
    ) -> Result<()> {
        ensure!(self.memory.take(bytes + 256).await, "its model requests are too large");
        let request = &mut self.table.get_mut(builder)?.request;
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

fn parse_state(json: &str) -> Result<serde_json::Value> {
    serde_json::from_str(json)
        .map_err(|error| format_err!("it kept state that is not JSON: {error}"))
}

fn non_empty(name: &str) -> Option<String> {
    if name.is_empty() { None } else { Some(name.into()) }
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
        let value = self.host.call(|reply| HostCall::GetShared { key, reply }).await?;
        Ok(value.map(|value| value.to_string()))
    }

    async fn set(&mut self, key: String, value: String) -> Result<()> {
        let value = parse_state(&value)?;
        self.host.call(|reply| HostCall::SetShared { key, value, reply }).await
    }
}

impl log::Host for Guest {
    async fn debug(&mut self, text: String) -> Result<()> {
        self.log(Level::Debug, text).await
    }

    async fn info(&mut self, text: String) -> Result<()> {
        self.log(Level::Info, text).await
    }

    async fn warn(&mut self, text: String) -> Result<()> {
        self.log(Level::Warn, text).await
    }

    async fn error(&mut self, text: String) -> Result<()> {
        self.log(Level::Error, text).await
    }
}

impl host::HostToolCall for Guest {
    fn name(&mut self, _: Resource<ToolCall>) -> Result<String> {
        Ok(self.input.tool.clone())
    }

    fn arguments(&mut self, _: Resource<ToolCall>) -> Result<String> {
        Ok(self.input.arguments.clone())
    }

    fn caller(&mut self, _: Resource<ToolCall>) -> Result<String> {
        Ok(self.input.member.clone())
    }

    fn idempotency_key(&mut self, _: Resource<ToolCall>) -> Result<String> {
        Ok(self.input.idempotency_key.clone())
    }

    fn user(&mut self, _: Resource<ToolCall>) -> Result<Option<String>> {
        Ok(self.input.user.clone())
    }

    fn session(&mut self, _: Resource<ToolCall>) -> Result<Option<String>> {
        Ok(self.input.session.clone())
    }

    fn drop(&mut self, _: Resource<ToolCall>) -> Result<()> {
        Ok(())
    }
}

impl host::HostChat for Guest {
    fn members(&mut self, _: Resource<Chat>) -> Result<Vec<types::Member>> {
        Ok(self.input.members.clone())
    }

    fn message_count(&mut self, _: Resource<Chat>) -> Result<u32> {
        Ok(self.input.transcript.as_deref().unwrap_or_default().len().try_into()?)
    }

    fn get_message(&mut self, _: Resource<Chat>, index: u32) -> Result<Option<types::Message>> {
        let messages = self.input.transcript.as_deref().unwrap_or_default();
        Ok(messages.get(index as usize).map(convert::message))
    }

    async fn get_state(&mut self, _: Resource<Chat>, key: String) -> Result<Option<String>> {
        let value = self.host.call(|reply| HostCall::GetState { key, reply }).await?;
        Ok(value.map(|value| value.to_string()))
    }

    async fn set_state(&mut self, _: Resource<Chat>, key: String, value: String) -> Result<()> {
        let value = parse_state(&value)?;
        self.host.call(|reply| HostCall::SetState { key, value, reply }).await
    }

    fn user(&mut self, _: Resource<Chat>) -> Result<Option<String>> {
        Ok(self.input.user.clone())
    }

    fn session(&mut self, _: Resource<Chat>) -> Result<Option<String>> {
        Ok(self.input.session.clone())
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
        Ok(self.input.candidates.clone())
    }

    async fn explain(&mut self, _: Resource<Selection>, reason: String) -> Result<()> {
        self.host.call(|reply| HostCall::Explain { reason, reply }).await
    }

    async fn ask(
        &mut self,
        _: Resource<Selection>,
        builder: Resource<RequestBuilder>,
    ) -> Result<Result<Vec<Part>, String>> {
        self.ask_model(builder).await
    }

    fn drop(&mut self, _: Resource<Selection>) -> Result<()> {
        Ok(())
    }
}

impl host::HostModelRequest for Guest {
    fn new(&mut self) -> Result<Resource<RequestBuilder>> {
        Ok(self.table.push(RequestBuilder::default())?)
    }

    async fn set_instructions(
        &mut self,
        builder: Resource<RequestBuilder>,
        instructions: String,
    ) -> Result<()> {
        self.extend_request(&builder, instructions.len(), |request| {
            request.with_instructions(instructions)
        })
        .await
    }

    async fn add_transcript(&mut self, builder: Resource<RequestBuilder>) -> Result<()> {
        let was_added = mem::replace(&mut self.table.get_mut(&builder)?.has_transcript, true);
        ensure!(!was_added, "it added the transcript to one request twice");
        let Some(transcript) = self.input.transcript.clone() else {
            bail!("a tool has no transcript")
        };
        self.extend_request(&builder, 0, |request| request.with_transcript(&transcript)).await
    }

    async fn add_user(
        &mut self,
        builder: Resource<RequestBuilder>,
        parts: Vec<Part>,
    ) -> Result<()> {
        let content = content(parts)?;
        self.extend_request(&builder, size(&content), |request| request.with_user(content)).await
    }

    async fn add_assistant(
        &mut self,
        builder: Resource<RequestBuilder>,
        parts: Vec<Part>,
    ) -> Result<()> {
        let content = content(parts)?;
        self.extend_request(&builder, size(&content), |request| request.with_assistant(content))
            .await
    }

    async fn offer_tools(&mut self, builder: Resource<RequestBuilder>) -> Result<()> {
        self.extend_request(&builder, 0, ModelRequest::with_tools).await
    }

    fn drop(&mut self, builder: Resource<RequestBuilder>) -> Result<()> {
        self.table.delete(builder)?;
        Ok(())
    }
}

impl host::HostTurn for Guest {
    fn get_chat(&mut self, _: Resource<Turn>) -> Result<Resource<Chat>> {
        Ok(Resource::new_own(0))
    }

    fn name(&mut self, _: Resource<Turn>) -> Result<String> {
        Ok(self.input.member.clone())
    }

    fn instructions(&mut self, _: Resource<Turn>) -> Result<String> {
        Ok(self.input.instructions.clone())
    }

    fn tools(&mut self, _: Resource<Turn>) -> Result<Vec<types::ToolDefinition>> {
        Ok(self.input.tools.clone())
    }

    async fn ask(
        &mut self,
        _: Resource<Turn>,
        builder: Resource<RequestBuilder>,
    ) -> Result<Result<Vec<Part>, String>> {
        self.ask_model(builder).await
    }

    async fn call_tool(
        &mut self,
        _: Resource<Turn>,
        name: String,
        arguments: String,
    ) -> Result<Result<Vec<Part>, String>> {
        // Text that is not JSON is passed on as a string, and fails the check of the arguments,
        // just as it does in a model's call.
        let arguments = serde_json::from_str(&arguments).unwrap_or_else(|_| arguments.into());
        let output = self.host.call(|reply| HostCall::CallTool { name, arguments, reply }).await?;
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
        Ok(non_empty(&self.input.member))
    }

    fn tool(&mut self, _: Resource<Moment>) -> Result<Option<String>> {
        Ok(non_empty(&self.input.tool))
    }

    fn texts(&mut self, _: Resource<Moment>) -> Result<Vec<String>> {
        Ok(self.input.texts.clone())
    }

    fn drop(&mut self, _: Resource<Moment>) -> Result<()> {
        Ok(())
    }
}
