//! The tools `remember` and `recall`.

use std::{iter, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::journal::{MemoryScope, MemoryStore};
use serde_json::{Value, json};

use crate::{Embeddings, Fact, Level, Tool, ToolContext, ToolOutput, ToolSpec};

/// The most letters in a fact or a query.
const TEXT_LIMIT: u32 = 2000;
/// How many facts are given their vectors, and stored, at a time.
const BATCH: u32 = 63;

/// Facts that outlive a run. By default each user of each team has their own.
#[derive(Clone)]
#[must_use]
pub struct Memory {
    store: Arc<dyn MemoryStore>,
    name: Option<String>,
    is_for_team: bool,
    embeddings: Option<Arc<Embeddings>>,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Memory {
    pub(crate) fn new(store: Arc<dyn MemoryStore>) -> Self {
        Self { store, name: None, is_for_team: false, embeddings: None }
    }

    /// Teams whose memories have one name share them. The default is the run's team's name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Gives all the team's users the same facts.
    pub fn for_team(self) -> Self {
        Self { is_for_team: true, ..self }
    }

    /// Searches by meaning as well as by words.
    pub fn with_embeddings(self, embeddings: Embeddings) -> Self {
        Self { embeddings: Some(Arc::new(embeddings)), ..self }
    }

    /// The tool `remember`.
    pub fn remember(&self) -> impl Tool + use<> {
        let fact = text("One fact, in a sentence that makes sense by itself.");
        let parameters = json!({ "properties": { "fact": fact }, "required": ["fact"] });
        Remember(
            self.clone(),
            ToolSpec::new("remember", "Keeps a fact for later conversations.", parameters),
        )
    }

    /// The tool `recall`.
    pub fn recall(&self) -> impl Tool + use<> {
        let limit = json!({ "type": "integer", "minimum": 1, "maximum": 50, "description": "How many facts. The default is 5." });
        let parameters = json!({ "properties": { "query": text("Words that the fact would hold."), "limit": limit }, "required": ["query"] });
        Recall(
            self.clone(),
            ToolSpec::new(
                "recall",
                "Searches the facts that were kept in earlier conversations.",
                parameters,
            ),
        )
    }

    fn scope(&self, context: &ToolContext) -> MemoryScope {
        let name = self.name.as_deref().or(context.team()).unwrap_or_default().into();
        MemoryScope { name, user: context.user().filter(|_| !self.is_for_team).map(Into::into) }
    }

    async fn search(
        &self,
        query: &str,
        limit: u32,
        context: &ToolContext,
    ) -> Result<Vec<Fact>, Failure> {
        let scope = self.scope(context);
        let by_words = self.store.search(&scope, query, limit).await?;
        let Some(embeddings) = &self.embeddings else { return Ok(by_words) };
        match self.by_meaning(embeddings, &scope, query, limit).await {
            Ok(by_meaning) => Ok(fuse([by_meaning, by_words]).take(limit as usize).collect()),
            Err(error) => {
                context
                    .log(
                        Level::Warn,
                        &format!("searched by words alone, since the embeddings failed: {error}"),
                    )
                    .await;
                Ok(by_words)
            }
        }
    }

    /// Facts get their vectors here, beside the query's, so that remembering needs no network.
    async fn by_meaning(
        &self,
        embeddings: &Embeddings,
        scope: &MemoryScope,
        query: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, Failure> {
        let model = embeddings.model();
        loop {
            let new = self.store.unembedded(scope, model, BATCH).await?;
            let is_last = new.len() < BATCH as usize;
            let texts: Vec<_> = new.iter().map(|fact| &*fact.text).chain([query]).collect();
            let mut vectors = embeddings.embed(&texts).await?;
            let wanted = vectors.pop().unwrap_or_default();
            let vectors = iter::zip(new, vectors).map(|(fact, vector)| (fact.id, vector));
            self.store.embed(model, vectors.collect()).await?;
            if is_last {
                return Ok(self.store.nearest(scope, model, wanted, limit).await?);
            }
        }
    }
}

fn text(description: &str) -> Value {
    json!({ "type": "string", "minLength": 1, "maxLength": TEXT_LIMIT, "description": description })
}

/// Reciprocal rank fusion: what both rankings hold comes first.
fn fuse(rankings: [Vec<Fact>; 2]) -> impl Iterator<Item = Fact> {
    let mut scored = Vec::<(f64, Fact)>::new();
    for (rank, fact) in rankings.into_iter().flat_map(|ranking| (60..).zip(ranking)) {
        let score = f64::from(rank).recip();
        match scored.iter_mut().find(|(_, known)| known.id == fact.id) {
            Some((sum, _)) => *sum += score,
            None => scored.push((score, fact)),
        }
    }
    scored.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    scored.into_iter().map(|(_, fact)| fact)
}

struct Remember(Memory, ToolSpec);

#[async_trait]
impl Tool for Remember {
    fn spec(&self) -> &ToolSpec {
        &self.1
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let fact = arguments["fact"].as_str().unwrap_or_default().trim();
        if fact.is_empty() {
            return ToolOutput::error("Not remembered: `fact` is blank.");
        }
        match self.0.store.remember(&self.0.scope(context), fact).await {
            Ok(true) => ToolOutput::ok("Remembered."),
            Ok(false) => ToolOutput::error(format!(
                "Not remembered: the memory is full, with {} facts.",
                MemoryScope::CAPACITY
            )),
            Err(error) => ToolOutput::error(format!("Not remembered: {error}")),
        }
    }
}

struct Recall(Memory, ToolSpec);

#[async_trait]
impl Tool for Recall {
    fn spec(&self) -> &ToolSpec {
        &self.1
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let query = arguments["query"].as_str().unwrap_or_default();
        if query.trim().is_empty() {
            return ToolOutput::error("`query` is blank. Give some words to search for.");
        }
        let limit = arguments["limit"].as_f64();
        // The day lets a model tell which of two facts that clash is the later.
        let line = |fact: &Fact| {
            format!("- ({:.10}) {}", humantime::format_rfc3339(fact.stored).to_string(), fact.text)
        };
        match self.0.search(query, limit.map_or(5, |limit| limit as u32), context).await {
            Ok(facts) if facts.is_empty() => {
                ToolOutput::ok("No fact fits. Other words may find one.")
            }
            Ok(facts) => ToolOutput::ok(facts.iter().map(line).collect::<Vec<_>>().join("\n")),
            Err(error) => ToolOutput::error(error.to_string()),
        }
    }
}
