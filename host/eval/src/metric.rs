//! The user's own measure, which is one of the team folder's tools.

use folkmoot_core::types::text::{shorten, suggest};
use folkmoot_host::{ToolSpec, Tools};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Check, Conduct};

/// The parameters that are filled in from the run.
const OFFERED: [&str; 3] = ["task", "answer", "calls"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"name": "overlap", "min": 0.8}"#)]
pub(crate) struct Metric {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    min: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Measure {
    Passed(bool),
    Score(f64),
    Explained { score: f64, reason: Option<String> },
}

impl Metric {
    pub(crate) fn check(&self, tools: Option<&Tools>) -> Result<(), String> {
        let schema = self.find(tools)?.1.parameters();
        let takes =
            || schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        if let Some(stranger) =
            self.arguments.keys().find(|given| takes().all(|known| known != *given))
        {
            return Err(format!(
                "`{}` has no parameter `{stranger}`\nhint: {}",
                self.name,
                suggest(stranger, takes()).unwrap_or_default()
            ));
        }
        let mut required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let missing =
            required.find(|name| !OFFERED.contains(name) && !self.arguments.contains_key(*name));
        missing.map_or(Ok(()), |name| {
            Err(format!("`{}` needs `{name}` among its `arguments`", self.name))
        })
    }

    pub(crate) async fn measure(&self, tools: Option<&Tools>, conduct: &Conduct<'_>) -> Check {
        let min = self.min.unwrap_or(0.5);
        let (score, reason) = match self.call(tools, conduct).await {
            Ok(Measure::Passed(passed)) => (passed.into(), None),
            Ok(Measure::Score(score)) => (score, None),
            Ok(Measure::Explained { score, reason }) => (score, reason),
            Err(fault) => return Check::verdict(&self.name, Err(fault)),
        };
        let passed = score >= min;
        let shortfall = (!passed).then(|| format!("{score} is less than {min}"));
        let reason = shortfall
            .into_iter()
            .chain(reason)
            .reduce(|shortfall, reason| format!("{shortfall}: {reason}"));
        Check { kind: self.name.clone(), passed, score, reason }
    }

    async fn call(
        &self,
        tools: Option<&Tools>,
        Conduct { task, answer, calls }: &Conduct<'_>,
    ) -> Result<Measure, String> {
        let (tools, spec) = self.find(tools)?;
        let offered = OFFERED.into_iter().zip([json!(task), json!(answer), json!(calls)]);
        let taken = offered.filter(|(name, _)| spec.parameters()["properties"].get(name).is_some());
        let arguments = taken
            .map(|(name, value)| (name.to_owned(), value))
            .chain(self.arguments.clone())
            .collect();
        let output = tools
            .call(&self.name, &Value::Object(arguments), |_, _| {})
            .await
            .ok_or("it is gone")?;
        let text = output.content.text();
        match serde_json::from_str(text) {
            _ if output.is_error => Err(format!(
                "it failed: {}",
                shorten(text.trim_end().lines().last().unwrap_or_default(), 300)
            )),
            Ok(measure) => Ok(measure),
            Err(_) => {
                Err(format!("it gave {:?}, and not a number, true or false", shorten(text, 100)))
            }
        }
    }

    fn find<'a>(&self, tools: Option<&'a Tools>) -> Result<(&'a Tools, &'a ToolSpec), String> {
        let specs = || tools.into_iter().flat_map(Tools::specs);
        tools.zip(specs().find(|spec| spec.name() == self.name)).ok_or_else(|| {
            let hint = suggest(&self.name, specs().map(ToolSpec::name));
            let hint = hint.unwrap_or_else(|| {
                "put the .py or .wasm file that has it in the team's plugins/".into()
            });
            format!("there is no tool `{}` to measure with\nhint: {hint}", self.name)
        })
    }
}
