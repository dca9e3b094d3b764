//! The arguments that name a Temporal server.

use std::fmt;

use folkmoot_host::{Host, HostBuilder, Temporal};

use crate::terminal;

const USUAL_QUEUE: &str = "folkmoot";

#[derive(clap::Args)]
#[command(
    next_help_heading = "Temporal",
    after_help = "TLS and an API key come from Temporal's own variables, such as TEMPORAL_API_KEY."
)]
pub(super) struct TemporalArguments {
    /// The server through which workers take the turns, as HOST:PORT
    #[arg(long, value_name = "ADDR")]
    pub(super) temporal: Option<String>,

    /// [default: TEMPORAL_NAMESPACE, or else default]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    namespace: Option<String>,

    /// Only workers on the same queue take a run's turns
    #[arg(long, value_name = "NAME", env = "TEMPORAL_TASK_QUEUE", default_value = USUAL_QUEUE, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    task_queue: String,
}

impl TemporalArguments {
    pub(super) async fn connect(&self, address: &str) -> anyhow::Result<Temporal> {
        let builder = Temporal::builder(address).task_queue(&self.task_queue);
        Ok(self
            .namespace
            .iter()
            .fold(builder, |builder, name| builder.namespace(name))
            .connect()
            .await?)
    }

    /// One that submits its runs to workers, if a server is named.
    pub(super) async fn host(&self, builder: HostBuilder) -> anyhow::Result<Host> {
        let Some(address) = &self.temporal else { return Ok(builder.build()?) };
        let temporal = self.connect(address).await?;
        if !temporal.has_workers().await? {
            terminal::warning(&format!(
                "no worker is on the task queue `{}`, and runs wait until one is\nhint: start `folkmoot worker DIR --temporal {address}`",
                self.task_queue
            ));
        }
        Ok(builder.temporal(temporal).build()?)
    }
}

/// The flags as they would be typed again, each after a space.
impl fmt::Display for TemporalArguments {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let queue = self
            .temporal
            .as_ref()
            .and(Some(&self.task_queue))
            .filter(|queue| *queue != USUAL_QUEUE);
        let flags = [
            ("temporal", self.temporal.as_ref()),
            ("namespace", self.namespace.as_ref()),
            ("task-queue", queue),
        ];
        for (flag, value) in flags
            .into_iter()
            .filter_map(|(flag, value)| Some((flag, shlex::try_quote(value?).ok()?)))
        {
            write!(formatter, " --{flag} {value}")?;
        }
        Ok(())
    }
}
