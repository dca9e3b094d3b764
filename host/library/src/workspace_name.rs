//! The names of the workspaces that a host makes, as opposed to folders that a user names.

/// The number of hexadecimal digits in a run's id, which is also its workspace's name.
const RUN_ID_DIGITS: usize = 20;
const STANDALONE_PREFIX: &str = "exec-";
const STANDALONE_DIGITS: usize = 16;

/// Whether a host could have given this name to a workspace that it made.
pub(crate) fn is_workspace_name(name: &str) -> bool {
    is_run_id(name)
        || name.strip_prefix(STANDALONE_PREFIX).is_some_and(|id| is_hex(id, STANDALONE_DIGITS))
}

pub(crate) fn is_run_id(text: &str) -> bool {
    is_hex(text, RUN_ID_DIGITS)
}

/// A name for the workspace of code that runs outside any run.
pub(crate) fn standalone(seed: [u8; 32]) -> String {
    format!("{STANDALONE_PREFIX}{}", &blake3::Hash::from(seed).to_hex()[..STANDALONE_DIGITS])
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
