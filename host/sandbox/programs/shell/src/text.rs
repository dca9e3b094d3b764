//! Refuses input that is not UTF-8 for the commands that would replace its bytes with no error.

use bashkit::{Builtin, BuiltinContext, ExecOptions, ExecResult, Result, async_trait};

use crate::{FAILED, base_shell};

pub(crate) const COMMANDS: &[&str] = &[
    "awk", "column", "comm", "cut", "diff", "expand", "fold", "gawk", "join", "mawk", "nawk", "nl",
    "paste", "pr", "rev", "sed", "shuf", "sort", "tac", "tsort", "unexpand", "uniq",
];

/// Where the inner shell sees the outer one's files.
const OUTER: &str = "/.outer";

pub(crate) struct Utf8Only {
    pub(crate) name: &'static str,
}

#[async_trait]
impl Builtin for Utf8Only {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let name = self.name;
        if let Some(input) = input_that_is_not_utf8(&context).await {
            let message = format!(
                "{name}: {input} is not UTF-8 text; convert it first, as with `iconv -f latin1 -t utf-8`\n"
            );
            return Ok(ExecResult::err(message, FAILED));
        }
        // bashkit's commands are private, so only another shell can reach the one that this replaces.
        let mut shell = base_shell(context.fs.clone(), context.cwd, context.env).build();
        // Each shell has its own `/dev/fd`, where the output of `<(command)` is.
        shell.mount(OUTER, context.fs.clone())?;
        let arguments = context.args.iter().map(|it| match it.strip_prefix("/dev/fd/") {
            Some(number) => format!("{OUTER}/dev/fd/{number}"),
            None => it.clone(),
        });
        let mut options = ExecOptions::new().positional(arguments);
        if let Some(stdin) = context.stdin {
            options = options.stdin(stdin.clone());
        }
        shell.exec_with_options(&format!("{name} \"$@\""), options).await
    }
}

async fn input_that_is_not_utf8<'a>(context: &BuiltinContext<'a>) -> Option<&'a str> {
    for argument in context.args {
        let path = bashkit::normalize_path(&context.cwd.join(argument));
        let Ok(bytes) = context.fs.read_file(&path).await else { continue };
        if str::from_utf8(&bytes).is_err() {
            return Some(argument);
        }
    }
    let stdin = context.stdin.map_or(&[][..], |stdin| stdin.as_bytes());
    str::from_utf8(stdin).is_err().then_some("its input")
}
