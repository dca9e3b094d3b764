//! Replaces `client.rs` in a build without the feature `temporal`.

use std::num::NonZeroUsize;

use folkmoot_host::HostBuilder;

use super::TemporalArguments;
use crate::{commands::service::ServiceArguments, exit::UsageError};

pub(super) async fn submit_to_workers(
    _: &TemporalArguments,
    _: HostBuilder,
) -> anyhow::Result<HostBuilder> {
    Err(UsageError::missing_feature("--temporal", "temporal").into())
}

pub(in crate::commands) async fn run_worker(
    _: &TemporalArguments,
    _: &ServiceArguments,
    _: NonZeroUsize,
) -> anyhow::Result<()> {
    Err(UsageError::missing_feature("`folkmoot worker`", "temporal").into())
}
