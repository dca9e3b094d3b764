//! Answers one instance's [`HostCall`]s, through the context of the role that it is playing.

use std::sync::Arc;

use folkmoot_core::{
    role::{Context, Moment, Selection, ToolContext, Turn, TurnError},
    types::Level,
};
use folkmoot_wasm::RecordedWasi;

use super::{Plugin, failure};
use crate::guest::HostCall;

/// The most lines that one call may log.
const LOG_LIMIT: u32 = 200;

pub(super) struct HostCallHandler<'a, 'b> {
    plugin: &'a Plugin,
    context: CallContext<'b>,
    /// Only agents and selectors have this.
    recorded: Option<Arc<RecordedWasi>>,
    /// How often the guest has asked its model or called a tool.
    steps: u32,
    lines_logged: u32,
}

/// The role that a plugin plays in one call, which decides what it may ask of the run.
pub(super) enum CallContext<'a> {
    /// The plugin is describing itself as it is loaded, so there is no run.
    Loading,
    Tool(&'a ToolContext),
    Selector(&'a mut Selection),
    Agent(&'a mut Turn),
    Hook(&'a Moment),
}

/// Whether the time that a host call took counts toward the guest's time limit.
#[derive(PartialEq)]
pub(super) enum GuestClock {
    Running,
    /// The guest waited for a model, a tool or the store, which is not its own time.
    Paused,
}

impl<'a, 'b> HostCallHandler<'a, 'b> {
    pub(super) fn new(plugin: &'a Plugin, mut context: CallContext<'b>) -> Self {
        let recorded = context.chat().map(|chat| RecordedWasi::new(chat));
        Self { plugin, context, recorded, steps: 0, lines_logged: 0 }
    }

    pub(super) fn recorded(&self) -> Option<&Arc<RecordedWasi>> {
        self.recorded.as_ref()
    }

    /// A call that the role may not make is dropped without a reply, which traps the guest.
    pub(super) async fn handle(&mut self, call: HostCall) -> Result<GuestClock, TurnError> {
        match call {
            HostCall::Log { level, text, reply } => {
                let clock = self.log(level, &text).await;
                _ = reply.send(());
                return Ok(clock);
            }
            HostCall::SaveObservations { reply } => {
                if let Some(recorded) = &self.recorded {
                    recorded.save().await?;
                }
                _ = reply.send(());
                return Ok(GuestClock::Paused);
            }
            HostCall::Ask { request, reply } => {
                self.begin_step().await?;
                let answer = match &mut self.context {
                    CallContext::Agent(turn) => turn.ask(request).await,
                    CallContext::Selector(selection) => selection.ask(request).await,
                    _ => return Ok(GuestClock::Paused),
                };
                _ = match answer {
                    Ok(content) => reply.send(Ok(content)),
                    Err(TurnError::Failed(reason)) => reply.send(Err(reason)),
                    Err(fatal) => return Err(fatal),
                };
                return Ok(GuestClock::Paused);
            }
            HostCall::CallTool { name, arguments, reply } => {
                self.begin_step().await?;
                if let CallContext::Agent(turn) = &mut self.context {
                    _ = reply.send(turn.call_tool(&name, arguments).await?);
                }
                return Ok(GuestClock::Paused);
            }
            HostCall::Explain { reason, reply } => {
                if let CallContext::Selector(selection) = &mut self.context {
                    selection.explain(&reason);
                    _ = reply.send(());
                }
            }
            HostCall::GetState { key, reply } => {
                if let Some(chat) = self.context.chat() {
                    _ = reply.send(chat.state(&key));
                }
            }
            HostCall::SetState { key, value, reply } => {
                if let Some(chat) = self.context.chat() {
                    chat.set_state(&key, value)?;
                    _ = reply.send(());
                }
            }
            HostCall::GetShared { key, reply } => {
                if let CallContext::Tool(tool) = &self.context {
                    _ = reply.send(tool.shared(&key));
                } else if let Some(chat) = self.context.chat() {
                    _ = reply.send(chat.shared(&key));
                }
            }
            HostCall::SetShared { key, value, reply } => {
                if let CallContext::Tool(tool) = &self.context {
                    tool.set_shared(&key, value)?;
                    _ = reply.send(());
                } else if let Some(chat) = self.context.chat() {
                    chat.set_shared(&key, value)?;
                    _ = reply.send(());
                }
            }
        }
        Ok(GuestClock::Running)
    }

    /// A line past the limit leaves the clock running, so that a loop that only logs still times
    /// out.
    pub(super) async fn log(&mut self, level: Level, text: &str) -> GuestClock {
        self.lines_logged = self.lines_logged.saturating_add(1);
        if self.lines_logged <= LOG_LIMIT {
            self.context.log(level, text).await;
        } else if self.lines_logged == LOG_LIMIT + 1 {
            self.context.log(Level::Warn, "the rest of this call's log is left out").await;
        } else {
            return GuestClock::Running;
        }
        GuestClock::Paused
    }

    /// Logs a line of the host's own, however many the guest has logged.
    pub(super) async fn log_beyond_limit(&self, level: Level, text: &str) {
        self.context.log(level, text).await;
    }

    /// See [`RecordedWasi::end_section`].
    pub(super) async fn end_section(&mut self) -> Result<(), TurnError> {
        match &self.recorded {
            Some(recorded) => recorded.end_section().await,
            None => Ok(()),
        }
    }

    /// Counts a call of a model or a tool against `max_calls`.
    async fn begin_step(&mut self) -> Result<(), TurnError> {
        if self.steps >= self.plugin.0.config.limits.max_calls {
            return Err(TurnError::Failed(failure::too_many_calls(self.plugin)));
        }
        self.steps += 1;
        self.end_section().await
    }
}

impl CallContext<'_> {
    /// The context that agents and selectors have in common.
    fn chat(&mut self) -> Option<&mut Context> {
        match self {
            Self::Loading | Self::Tool(_) | Self::Hook(_) => None,
            Self::Selector(selection) => Some(selection.context_mut()),
            Self::Agent(turn) => Some(turn.context_mut()),
        }
    }

    async fn log(&self, level: Level, text: &str) {
        match self {
            Self::Loading => {}
            Self::Tool(tool) => tool.log(level, text).await,
            Self::Hook(moment) => moment.log(level, text).await,
            Self::Selector(selection) => selection.context().log(level, text).await,
            Self::Agent(turn) => turn.context().log(level, text).await,
        }
    }
}
