//! `cp`, `mv` and `tee`. bashkit's own can lose data: they ignore options such as `mv -n`, take a
//! missing `folder/` for a file's name, and treat what passes through `tee` as text.

use std::{fs, io, path::Path};

use bashkit::{
    Builtin, BuiltinContext, ExecResult, Result, async_trait,
    clap::{Arg, ArgAction, ArgMatches, Command},
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transfer {
    Copy,
    Move,
}

#[async_trait]
impl Builtin for Transfer {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let name = if *self == Self::Copy { "cp" } else { "mv" };
        let command = Command::new(name)
            .args([
                flag('r', "recursive").short_alias('R'),
                flag('a', "archive"),
                flag('n', "no-clobber"),
                flag('u', "update"),
                flag('v', "verbose"),
                flag('T', "no-target-directory"),
                // Files have no permissions, so these change nothing.
                flag('f', "force"),
                flag('p', "preserve"),
            ])
            .arg(Arg::new("folder").short('t').long("target-directory"));
        let options = match parse(command, context.args) {
            Ok(options) => options,
            Err(usage) => return Ok(ExecResult::err(usage, 1)),
        };
        let mut sources = paths(&options);
        let folder = options.get_one::<String>("folder");
        let target = folder.or_else(|| sources.pop());
        let Some(target) = (if sources.is_empty() { None } else { target }) else {
            return Ok(ExecResult::err(format!("{name}: missing file operand\n"), 1));
        };
        let is_into_folder =
            context.cwd.join(target).is_dir() && !options.get_flag("no-target-directory");
        if !is_into_folder && (folder.is_some() || sources.len() > 1) {
            return Ok(ExecResult::err(
                format!("{name}: target '{target}' is not a directory\n"),
                1,
            ));
        }

        let mut stdout = String::new();
        let mut stderr = String::new();
        for source in sources {
            let to = match source.trim_end_matches('/').rsplit('/').next() {
                Some(last) if is_into_folder => format!("{}/{last}", target.trim_end_matches('/')),
                _ => target.clone(),
            };
            match self.transfer(context.cwd, source, &to, &options) {
                Ok(()) if options.get_flag("verbose") => {
                    stdout += &format!("'{source}' -> '{to}'\n")
                }
                Ok(()) => {}
                Err(error) => stderr += &format!("{name}: '{source}' to '{to}': {error}\n"),
            }
        }
        Ok(finish(stdout.into_bytes(), stderr))
    }
}

impl Transfer {
    fn transfer(self, cwd: &Path, from: &str, to: &str, options: &ArgMatches) -> io::Result<()> {
        let source = cwd.join(from);
        let target = cwd.join(to);
        let is_folder = source.metadata()?.is_dir();
        if !is_folder && to.ends_with('/') {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        if self == Self::Move {
            return if is_kept(&source, &target, options)? {
                Ok(())
            } else {
                fs::rename(source, target)
            };
        }
        if is_folder && !options.get_flag("recursive") && !options.get_flag("archive") {
            return Err(io::Error::other("-r not specified; omitting directory"));
        }
        if bashkit::normalize_path(&target).starts_with(bashkit::normalize_path(&source)) {
            return Err(io::Error::other("cannot copy it onto or into itself"));
        }
        copy(&source, &target, options)
    }
}

fn copy(source: &Path, target: &Path, options: &ArgMatches) -> io::Result<()> {
    if source.is_dir() {
        if !target.is_dir() {
            fs::create_dir(target)?;
        }
        for entry in fs::read_dir(source)? {
            let name = entry?.file_name();
            copy(&source.join(&name), &target.join(&name), options)?;
        }
    } else if !is_kept(source, target, options)? {
        // Reading it whole first keeps a file that a link has made its own target.
        fs::write(target, fs::read(source)?)?;
    }
    Ok(())
}

/// Whether the options say to leave an existing target as it is.
fn is_kept(source: &Path, target: &Path, options: &ArgMatches) -> io::Result<bool> {
    let Ok(existing) = target.metadata() else { return Ok(false) };
    let is_up_to_date = existing.modified()? >= source.metadata()?.modified()?;
    Ok(options.get_flag("no-clobber") || (options.get_flag("update") && is_up_to_date))
}

pub(crate) struct Tee;

#[async_trait]
impl Builtin for Tee {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let options = match parse(Command::new("tee").arg(flag('a', "append")), context.args) {
            Ok(options) => options,
            Err(usage) => return Ok(ExecResult::err(usage, 1)),
        };
        let data = context.stdin.map_or(&[][..], |stdin| stdin.as_bytes());
        let mut stderr = String::new();
        for name in paths(&options) {
            // The shell's own file system knows names such as `/dev/stderr`.
            let path = bashkit::normalize_path(&context.cwd.join(name));
            let written = if options.get_flag("append") {
                context.fs.append_file(&path, data).await
            } else {
                context.fs.write_file(&path, data).await
            };
            if let Err(error) = written {
                stderr += &format!("tee: {name}: {error}\n");
            }
        }
        Ok(finish(data.into(), stderr))
    }
}

fn flag(short: char, long: &'static str) -> Arg {
    Arg::new(long).short(short).long(long).action(ArgAction::SetTrue)
}

fn parse(command: Command, arguments: &[String]) -> std::result::Result<ArgMatches, String> {
    let command = command.no_binary_name(true).args_override_self(true);
    let command = command.arg(Arg::new("paths").action(ArgAction::Append));
    command.try_get_matches_from(arguments).map_err(|error| error.to_string())
}

fn paths(options: &ArgMatches) -> Vec<&String> {
    options.get_many("paths").into_iter().flatten().collect()
}

fn finish(stdout: Vec<u8>, stderr: String) -> ExecResult {
    let exit_code = if stderr.is_empty() { 0 } else { 1 };
    ExecResult { stderr: stderr.into(), exit_code, ..ExecResult::ok(stdout) }
}
