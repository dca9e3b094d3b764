//! Small exports, and the files that they are translated into.

mod agents;
mod diagnostics;
mod models;
mod teams;
mod tools;

use serde_json::{Value, json};

use crate::{Diagnostic, Translation, translate};

fn component(class: &str, config: Value) -> Value {
    json!({ "provider": format!("autogen_agentchat.module.{class}"), "version": 1, "config": config })
}

fn merged(mut base: Value, more: Value) -> Value {
    if let (Some(base), Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}

fn client(more: Value) -> Value {
    component("OpenAIChatCompletionClient", merged(json!({ "model": "gpt-4o" }), more))
}

fn assistant(name: &str, more: Value) -> Value {
    let config = json!({ "name": name, "model_client": client(json!({})) });
    component("AssistantAgent", merged(config, more))
}

/// Returns a team of ann and bob, unless `more` has other participants.
fn team(class: &str, more: Value) -> Value {
    let participants = ["ann", "bob"].map(|name| assistant(name, json!({})));
    component(class, merged(json!({ "participants": participants }), more))
}

fn function(name: &str, source: &str, more: Value) -> Value {
    let config = json!({ "name": name, "description": "Does it.", "source_code": source });
    component("FunctionTool", merged(config, more))
}

#[track_caller]
fn translated(export: &Value) -> Translation {
    translate(&export.to_string(), "export", None).expect("it can be translated")
}

#[track_caller]
fn error_text(export: &Value) -> String {
    translate(&export.to_string(), "export", None).expect_err("it is refused").to_string()
}

impl Translation {
    #[track_caller]
    fn text(&self, path: &str) -> &str {
        &self.files.iter().find(|file| file.path == path).expect("there is such a file").text
    }

    #[track_caller]
    fn toml(&self, path: &str) -> Value {
        toml::from_str(self.text(path)).expect("it is TOML")
    }

    #[track_caller]
    fn top(&self) -> Value {
        self.toml("team.toml")
    }

    fn warning_texts(&self) -> Vec<String> {
        self.warnings.iter().map(Diagnostic::to_string).collect()
    }
}
