//! Replaces `copy.rs` in a build without the feature `postgres`.

use std::path::Path;

use folkmoot_host::Host;

use crate::exit::UsageError;

pub(super) async fn copy(_: &Host, _: &Path) -> anyhow::Result<()> {
    Err(UsageError::missing_feature("`folkmoot runs copy`", "postgres").into())
}
