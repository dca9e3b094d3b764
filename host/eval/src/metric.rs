//! The user's own metrics. Each is a tool in the team's folder.

use folkmoot_core::types::text::{shorten, suggest};
use folkmoot_host::{ToolSpec, tool::Tools};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{report::Check, trace::RunTrace};

/// If a metric has a parameter with one of these names, its value comes from the run.
const TRACE_PARAMETERS: [&str; 3] = ["task", "answer", "calls"];
const DEFAULT_MIN: f64 = 0.5;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"name": "overlap", "min": 0.8}"#)]
pub(crate) struct Metric {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    min: Option<f64>,
}

/// What a metric's tool may return.
#[derive(Deserialize)]
#[serde(untagged)]
enum MetricResult {
    Passed(bool),
    Score(f64),
    Explained { score: f64, reason: Option<String> },
}

impl Metric {
    /// Calls the tool, and compares its score with `min`.
    pub(crate) async fn check(&self, tools: Option<&Tools>, trace: &RunTrace<'_>) -> Check {
        let (score, mut reason) = match self.call(tools, trace).await {
            Ok(MetricResult::Passed(passed)) => (passed.into(), None),
            Ok(MetricResult::Score(score)) => (score, None),
            Ok(MetricResult::Explained { score, reason }) => (score, reason),
            Err(error) => return Check::failure(&self.name, error),
        };
        let min = self.min.unwrap_or(DEFAULT_MIN);
        let passed = score >= min;
        if !passed {
            reason = Some(match reason {
                Some(reason) => format!("{score} is less than {min}: {reason}"),
                None => format!("{score} is less than {min}"),
            });
        }
        Check::new(&self.name, passed, score, reason)
    }

    /// Fails unless the tool exists, takes every given argument, and is given all that it requires.
    pub(crate) fn validate(&self, tools: Option<&Tools>) -> Result<(), String> {
        let (_, spec) = self.find_tool(tools)?;
        let schema = spec.parameters();
        let properties = schema["properties"].as_object();
        let parameters = || properties.into_iter().flat_map(Map::keys).map(String::as_str);
        for given in self.arguments.keys() {
            if parameters().all(|parameter| parameter != given) {
                let hint = suggest(given, parameters()).unwrap_or_default();
                return Err(format!("`{}` has no parameter `{given}`\nhint: {hint}", self.name));
            }
        }
        for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            if !TRACE_PARAMETERS.contains(&name) && !self.arguments.contains_key(name) {
                return Err(format!("`{}` needs `{name}` among its `arguments`", self.name));
            }
        }
        Ok(())
    }

    async fn call(
        &self,
        tools: Option<&Tools>,
        trace: &RunTrace<'_>,
    ) -> Result<MetricResult, String> {
        let (tools, spec) = self.find_tool(tools)?;
        let mut arguments = Map::new();
        let values = [json!(trace.task), json!(trace.answer), json!(trace.activity.calls())];
        for (name, value) in TRACE_PARAMETERS.into_iter().zip(values) {
            if spec.parameters()["properties"].get(name).is_some() {
                arguments.insert(name.into(), value);
            }
        }
        arguments.extend(self.arguments.clone());

        let output = tools.call(&self.name, &Value::Object(arguments), |_, _| {}).await;
        let output = output.ok_or("it is gone")?;
        let text = output.content.text();
        if output.is_error {
            let last_line = text.trim_end().lines().last().unwrap_or_default();
            return Err(format!("it failed: {}", shorten(last_line, 300)));
        }
        serde_json::from_str(text).map_err(|_| {
            format!("it gave {:?}, and not a number, true or false", shorten(text, 100))
        })
    }

    fn find_tool<'a>(&self, tools: Option<&'a Tools>) -> Result<(&'a Tools, &'a ToolSpec), String> {
        let specs = || tools.into_iter().flat_map(Tools::specs);
        if let Some(tools) = tools
            && let Some(spec) = specs().find(|spec| spec.name() == self.name)
        {
            return Ok((tools, spec));
        }
        let hint = suggest(&self.name, specs().map(ToolSpec::name)).unwrap_or_else(|| {
            "put the .py or .wasm file that has it in the team's plugins/".into()
        });
        Err(format!("there is no tool `{}` to measure with\nhint: {hint}", self.name))
    }
}
