//! The arguments that name a Temporal server.

#[cfg_attr(not(feature = "temporal"), path = "temporal/disabled.rs")]
mod client;

use clap::builder::NonEmptyStringValueParser;
use folkmoot_host::{Host, HostBuilder};

pub(super) use client::run_worker;

const DEFAULT_TASK_QUEUE: &str = "folkmoot";

#[derive(clap::Args)]
#[command(
    next_help_heading = "Temporal",
    after_help = "TLS and an API key come from Temporal's own variables, such as TEMPORAL_API_KEY."
)]
pub(super) struct TemporalArguments {
    /// The server through which workers take the turns, as HOST:PORT
    #[arg(id = "temporal", long = "temporal", value_name = "ADDR")]
    address: Option<String>,

    /// [default: TEMPORAL_NAMESPACE, or else default]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    namespace: Option<String>,

    /// Only workers on the same queue take a run's turns
    #[arg(
        long,
        value_name = "NAME",
        env = "TEMPORAL_TASK_QUEUE",
        default_value = DEFAULT_TASK_QUEUE,
        value_parser = NonEmptyStringValueParser::new(),
    )]
    task_queue: String,
}

impl TemporalArguments {
    pub(super) fn is_enabled(&self) -> bool {
        self.address.is_some()
    }

    /// Builds the host. With `--temporal`, it submits its runs to workers.
    pub(super) async fn build_host(&self, mut builder: HostBuilder) -> anyhow::Result<Host> {
        if self.is_enabled() {
            builder = client::submit_to_workers(self, builder).await?;
        }
        Ok(builder.build()?)
    }

    /// Returns these flags as a person would type them again, each after a space.
    pub(super) fn to_flags(&self) -> String {
        let Some(address) = &self.address else { return String::new() };
        let mut flags = flag("temporal", address);
        if let Some(namespace) = &self.namespace {
            flags += &flag("namespace", namespace);
        }
        if self.task_queue != DEFAULT_TASK_QUEUE {
            flags += &flag("task-queue", &self.task_queue);
        }
        flags
    }
}

/// Writes a flag as a person would type it, after a space.
pub(super) fn flag(name: &str, value: &str) -> String {
    shlex::try_quote(value).map(|value| format!(" --{name} {value}")).unwrap_or_default()
}
