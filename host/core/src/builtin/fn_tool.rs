//! A Rust closure as a tool.

use std::{
    fmt::{self, Display},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::{FutureExt as _, future::BoxFuture};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};

type Function = dyn Fn(Value) -> BoxFuture<'static, Result<String, String>> + Send + Sync;

/// A tool made from an async closure. It runs in the host, outside any sandbox.
///
/// ```
/// # use folkmoot_core::builtin::FnTool;
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Division {
///     dividend: i64,
///     /// Must not be zero.
///     divisor: i64,
/// }
///
/// let divide = FnTool::new("divide", "Divides two integers.", async |given: Division| {
///     given.dividend.checked_div(given.divisor).ok_or("division by zero")
/// });
/// ```
pub struct FnTool {
    spec: ToolSpec,
    function: Box<Function>,
    timeout: Duration,
    is_repeatable: bool,
}

impl FnTool {
    /// The schema comes from the closure's argument, a struct, with its doc comments. A string
    /// result goes to the model as it is, and any other as JSON.
    pub fn new<Arguments, Work, Output, Error>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(Arguments) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema,
        Work: Future<Output = Result<Output, Error>> + Send + 'static,
        Output: Serialize,
        Error: Display,
    {
        let settings = SchemaSettings::default().with(|settings| {
            settings.meta_schema = None;
            settings.inline_subschemas = true;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<Arguments>();
        schema.remove("title");
        let function = move |arguments| {
            let work = serde_json::from_value(arguments).map(&function);
            async move {
                let work = work.map_err(|error| format!("Invalid arguments: {error}"))?;
                let output = work.await.map_err(|error| error.to_string())?;
                match serde_json::to_value(output).map_err(|error| error.to_string())? {
                    Value::String(text) => Ok(text),
                    other => Ok(other.to_string()),
                }
            }
            .boxed()
        };
        let spec = ToolSpec::new(name, description, schema.to_value());
        Self {
            spec,
            function: Box::new(function),
            timeout: Duration::from_secs(60),
            is_repeatable: false,
        }
    }

    /// How long a call may take. The default is 60 seconds.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Declares that a resumed run may make a call again, if it began and never finished.
    #[must_use]
    pub fn repeatable(mut self) -> Self {
        self.is_repeatable = true;
        self
    }
}

#[async_trait]
impl Tool for FnTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> ToolOutput {
        match tokio::time::timeout(self.timeout, (self.function)(arguments)).await {
            Ok(Ok(result)) => ToolOutput::ok(result),
            Ok(Err(reason)) => ToolOutput::error(reason),
            Err(_) => ToolOutput::error(format!("The tool did not finish in {:?}.", self.timeout)),
        }
    }
}

impl fmt::Debug for FnTool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("FnTool")
            .field("spec", &self.spec)
            .field("timeout", &self.timeout)
            .field("is_repeatable", &self.is_repeatable)
            .finish_non_exhaustive()
    }
}
