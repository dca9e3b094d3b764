//! The tools `remember` and `recall`, which keep facts from one run to the next.
//!
//! ```
//! use folkmoot_host::{Host, Member, ModelReply, RunOptions, Scripted, Team, serde_json::json};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let host = Host::builder().store_in_memory().build()?;
//! let memory = host.memory();
//!
//! let call = ModelReply::default().call("remember", json!({ "fact": "Ada avoids peanuts." }));
//! let script = Scripted::new().replies("Concierge", call).says("Concierge", "Noted.");
//! let concierge = Member::new("Concierge")
//!     .with_model(script)
//!     .with_tool(memory.remember())
//!     .with_tool(memory.recall());
//! let team = Team::builder("hotel").member(concierge).max_turns(1).build()?;
//!
//! host.run(&team, RunOptions::new("I am allergic to peanuts.").user("ada")).finish().await;
//! assert_eq!(host.facts_of("ada").await?[0].text, "Ada avoids peanuts.");
//! # Ok(())
//! # }
//! ```

mod search;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
#[doc(inline)]
pub use folkmoot_core::journal::Fact;
use folkmoot_core::{
    journal::{MemoryScope, StoreError},
    role::{Tool, ToolContext},
    types::{Level, ToolOutput, ToolSpec},
};
use folkmoot_documents::ranking;
use folkmoot_models::Embeddings;
use serde_json::{Value, json};

use crate::{error::Error, host::Host, search_request::SearchRequest};

/// The most characters in a fact.
const TEXT_LIMIT: u32 = 2000;

/// Makes the tools `remember` and `recall`. By default, each user of each team has their own facts.
///
/// ```
/// use folkmoot_host::{Host, Member};
///
/// let host = Host::builder().store_in_memory().build()?;
/// // Every user of every team that has these tools shares the same facts.
/// let handbook = host.memory().named("handbook").for_team();
/// let clerk = Member::new("Clerk").with_tool(handbook.remember()).with_tool(handbook.recall());
/// # Ok::<(), folkmoot_host::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Memory {
    host: Host,
    name: Option<String>,
    is_for_team: bool,
    embeddings: Option<Arc<Embeddings>>,
}

impl Host {
    /// Starts describing the tools `remember` and `recall`, on this host's store.
    pub fn memory(&self) -> Memory {
        Memory { host: self.clone(), name: None, is_for_team: false, embeddings: None }
    }

    /// Returns every fact that has been remembered, oldest first.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn facts(&self) -> Result<Vec<Fact>, Error> {
        Ok(self.memory_store()?.facts(None).await?)
    }

    /// Returns the facts that have been remembered for one user, oldest first.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn facts_of(&self, user: &str) -> Result<Vec<Fact>, Error> {
        Ok(self.memory_store()?.facts(Some(user)).await?)
    }

    /// Deletes the facts that have these ids, and returns how many there were.
    ///
    /// # Errors
    ///
    /// If the store cannot be written.
    pub async fn forget(&self, ids: impl IntoIterator<Item = i64>) -> Result<u64, Error> {
        let ids = Vec::from_iter(ids);
        if ids.is_empty() {
            return Ok(0);
        }
        Ok(self.memory_store()?.forget(ids).await?)
    }
}

impl Memory {
    /// Names the memory. Teams share their facts if their memories have the same name. The default is
    /// the name of the run's team.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Lets all the team's users share the same facts.
    pub fn for_team(self) -> Self {
        Self { is_for_team: true, ..self }
    }

    /// Searches by meaning as well as by words.
    pub fn with_embeddings(self, embeddings: Embeddings) -> Self {
        Self { embeddings: Some(Arc::new(embeddings)), ..self }
    }

    /// Returns the tool `remember`.
    pub fn remember(&self) -> impl Tool + use<> {
        let fact = json!({
            "type": "string",
            "minLength": 1,
            "maxLength": TEXT_LIMIT,
            "description": "One fact, in a sentence that makes sense by itself.",
        });
        let parameters = json!({ "properties": { "fact": fact }, "required": ["fact"] });
        let spec = ToolSpec::new("remember", "Keeps a fact for later conversations.", parameters);
        Remember { memory: self.clone(), spec }
    }

    /// Returns the tool `recall`.
    pub fn recall(&self) -> impl Tool + use<> {
        let parameters = SearchRequest::parameters("fact", 50);
        let description = "Searches the facts that were kept in earlier conversations.";
        Recall { memory: self.clone(), spec: ToolSpec::new("recall", description, parameters) }
    }

    fn scope(&self, context: &ToolContext) -> MemoryScope {
        let name = self.name.as_deref().or(context.team()).unwrap_or_default();
        let user = if self.is_for_team { None } else { context.user() };
        MemoryScope { name: name.into(), user: user.map(Into::into) }
    }

    /// Returns `false` if the memory is full.
    async fn add(&self, fact: &str, context: &ToolContext) -> Result<bool, StoreError> {
        self.host.memory_store()?.remember(&self.scope(context), fact).await
    }

    async fn search(
        &self,
        query: &str,
        limit: u32,
        context: &ToolContext,
    ) -> Result<Vec<Fact>, StoreError> {
        let store = self.host.memory_store()?;
        let scope = self.scope(context);
        let by_words = store.search(&scope, query, limit).await?;
        let Some(embeddings) = &self.embeddings else { return Ok(by_words) };
        match search::by_meaning(store, embeddings, &scope, query, limit).await {
            Ok(by_meaning) => {
                let mut facts = ranking::fuse([by_meaning, by_words], |fact| fact.id);
                facts.truncate(limit as usize);
                Ok(facts)
            }
            Err(error) => {
                let warning =
                    format!("searched by words alone, since the embeddings failed: {error}");
                context.log(Level::Warn, &warning).await;
                Ok(by_words)
            }
        }
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Memory")
            .field("name", &self.name)
            .field("is_for_team", &self.is_for_team)
            .field("embeddings", &self.embeddings.as_deref().map(Embeddings::model))
            .finish_non_exhaustive()
    }
}

struct Remember {
    memory: Memory,
    spec: ToolSpec,
}

#[async_trait]
impl Tool for Remember {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let fact = arguments["fact"].as_str().unwrap_or_default().trim();
        if fact.is_empty() {
            return ToolOutput::error("Not remembered: `fact` is blank.");
        }
        match self.memory.add(fact, context).await {
            Ok(true) => ToolOutput::ok("Remembered."),
            Ok(false) => ToolOutput::error(format!(
                "Not remembered: the memory is full, with {} facts.",
                MemoryScope::CAPACITY
            )),
            Err(error) => ToolOutput::error(format!("Not remembered: {error}")),
        }
    }
}

struct Recall {
    memory: Memory,
    spec: ToolSpec,
}

#[async_trait]
impl Tool for Recall {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let SearchRequest { query, limit } = match SearchRequest::parse(&arguments) {
            Ok(request) => request,
            Err(reason) => return ToolOutput::error(reason),
        };
        match self.memory.search(query, limit, context).await {
            Ok(facts) if facts.is_empty() => {
                ToolOutput::ok("No fact fits. Other words may find one.")
            }
            Ok(facts) => ToolOutput::ok(Vec::from_iter(facts.iter().map(dated_line)).join("\n")),
            Err(error) => ToolOutput::error(error.to_string()),
        }
    }
}

/// The date shows a model which of two conflicting facts is the later one.
fn dated_line(fact: &Fact) -> String {
    let timestamp = humantime::format_rfc3339(fact.stored).to_string();
    format!("- ({timestamp:.10}) {}", fact.text)
}
