//! Connects to Temporal, to submit runs or to take their turns.

use std::{num::NonZeroUsize, sync::Arc};

use folkmoot_host::{HostBuilder, Temporal};

use super::TemporalArguments;
use crate::{
    commands::service::{self, ServiceArguments},
    load, terminal,
};

pub(super) async fn submit_to_workers(
    arguments: &TemporalArguments,
    builder: HostBuilder,
) -> anyhow::Result<HostBuilder> {
    let temporal = connect(arguments).await?;
    if !temporal.has_workers().await? {
        terminal::warning(&format!(
            "no worker is on the task queue `{}`, and runs wait until one is\n\
             hint: start `folkmoot worker DIR --temporal {}`",
            arguments.task_queue,
            address(arguments)
        ));
    }
    Ok(builder.temporal(temporal))
}

/// Takes up to `slots` turns at once, until the process is told to stop.
pub(in crate::commands) async fn run_worker(
    arguments: &TemporalArguments,
    service: &ServiceArguments,
    slots: NonZeroUsize,
) -> anyhow::Result<()> {
    let temporal = connect(arguments).await?;
    let host = load::host()?;
    // This reports an unreachable store at once, instead of at every turn.
    host.runs(1).await?;
    let teams = service.load_teams(&host).await?;
    let stop = service::watch_until_interrupted("Taking turns of", Arc::clone(&teams))?;
    host.worker(temporal, move |run| teams.for_run(run))
        .slots(slots)
        .drain(service.drain)
        .on_warning(terminal::warning)
        .run_until(stop)
        .await?;
    Ok(())
}

async fn connect(arguments: &TemporalArguments) -> anyhow::Result<Temporal> {
    let mut builder = Temporal::builder(address(arguments)).task_queue(&arguments.task_queue);
    if let Some(namespace) = &arguments.namespace {
        builder = builder.namespace(namespace);
    }
    Ok(builder.connect().await?)
}

fn address(arguments: &TemporalArguments) -> &str {
    arguments.address.as_deref().unwrap_or_default()
}
