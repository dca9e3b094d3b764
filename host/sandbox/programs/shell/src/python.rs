//! The commands that a new Python process runs. `guest/_sandbox/commands` is the other side.

use std::{io, sync::Arc};

use bashkit::{Builtin, BuiltinContext, CommandResolver, ExecResult, Result, async_trait};
use serde::Deserialize;
use serde_json::json;

use crate::host;

/// The commands that `which` finds, and that take the place of bashkit's own.
pub(crate) const COMMANDS: [&str; 8] =
    ["curl", "pip", "pip3", "python", "python3", "sqlite3", "uv", "wget"];

pub(crate) struct InPython {
    name: String,
}

/// The header of the host's response. The child's stdout and then its stderr follow it.
#[derive(Deserialize)]
#[serde(untagged)]
enum Response {
    Ended { status: i32, stdout_length: usize },
    Refused { error: String },
}

impl InPython {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.into() }
    }
}

#[async_trait]
impl Builtin for InPython {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let argv: Vec<_> = [&self.name].into_iter().chain(context.args).collect();
        let header = json!({
            "operation": "spawn",
            "program": "python",
            "argv": argv,
            "env": context.env,
            "cwd": context.cwd.to_string_lossy(),
            "stdout": "pipe",
            "stderr": "pipe",
        });
        let stdin = context.stdin.map_or(&[][..], |stdin| stdin.as_bytes());
        let response = host::call(&[format!("{header}\n").as_bytes(), stdin].concat());

        let mut parts = response.splitn(2, |byte| *byte == b'\n');
        let header = serde_json::from_slice(parts.next().unwrap_or_default());
        Ok(match header.map_err(io::Error::from)? {
            Response::Ended { status, stdout_length } => {
                let (stdout, stderr) = parts.next().unwrap_or_default().split_at(stdout_length);
                let result = ExecResult::ok(stdout.to_vec());
                ExecResult { stderr: stderr.to_vec().into(), exit_code: status, ..result }
            }
            Response::Refused { error } => {
                ExecResult::err(format!("{}: {error}\n", self.name), 126)
            }
        })
    }
}

/// Passes any other name to Python too, because an installed package may provide that command.
pub(crate) struct UnknownCommands;

impl CommandResolver for UnknownCommands {
    fn resolve(&self, name: &str) -> Option<Arc<dyn Builtin>> {
        Some(Arc::new(InPython::new(name)))
    }
}
