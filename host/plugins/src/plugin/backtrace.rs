//! Tells a plugin's author where it trapped. This goes to the log, and never to a model.

use folkmoot_core::types::Level;
use folkmoot_wasm::{SourceLine, SourceLines};
use rustc_demangle::demangle;
use wasmtime::{FrameInfo, WasmBacktrace};

/// The most frames that are shown.
const FRAME_LIMIT: usize = 20;

const SDK_PATH: &str = ".folkmoot/";
/// A file whose path has one of these belongs to an SDK, a standard library or a dependency.
const LIBRARY_PATHS: [&str; 9] = [
    SDK_PATH,
    "/rustc/",
    "/rust/deps/",
    "/lib/rustlib/",
    "/registry/src/",
    "/git/checkouts/",
    "wasisdk://",
    "libc-top-half/",
    "libc-bottom-half/",
];

/// Returns the backtrace of a trap, and the level at which to log it.
///
/// Without line tables, the author's functions cannot be told from an interpreter's or a library's.
/// All of their names are then returned, as a detail for debugging.
pub(super) async fn describe(
    trap: &wasmtime::Error,
    source_lines: Option<&SourceLines>,
) -> Option<(Level, String)> {
    let frames = trap.downcast_ref::<WasmBacktrace>()?.frames();
    if let Some(source_lines) = source_lines {
        let offsets: Vec<_> = frames.iter().filter_map(FrameInfo::module_offset).collect();
        let lines = source_lines.find(&offsets).await.unwrap_or_default();
        if let Some(text) = list(own_lines(&lines).into_iter().map(format_line)) {
            return Some((Level::Error, text));
        }
    }
    let names = frames.iter().filter_map(FrameInfo::func_name);
    Some((Level::Debug, list(names.map(|name| format!("{:#}", demangle(name))))?))
}

fn own_lines(lines: &[SourceLine]) -> Vec<&SourceLine> {
    let is_own = |line: &&SourceLine| !LIBRARY_PATHS.iter().any(|path| line.file.contains(path));
    let mut own: Vec<_> = lines.iter().filter(is_own).collect();
    // The Rust SDK's attributes generate the outermost calls, which all get the attribute's line.
    let is_rust_sdk =
        |line: &SourceLine| line.file.contains(SDK_PATH) && line.file.ends_with(".rs");
    if let Some(outermost) = own.last()
        && (outermost.function.starts_with("{closure") || lines.iter().any(is_rust_sdk))
        && let Some(entry) = own
            .iter()
            .rposition(|line| (&line.file, line.line) != (&outermost.file, outermost.line))
    {
        own.truncate(entry + 1);
    }
    own
}

fn format_line(SourceLine { function, file, build_folder, line }: &SourceLine) -> String {
    let relative = file.strip_prefix(build_folder).and_then(|rest| rest.strip_prefix('/'));
    let file = relative.filter(|_| !build_folder.is_empty()).unwrap_or(file);
    // Line 0 marks code that the compiler has merged from several lines.
    let line = if *line == 0 { String::new() } else { format!(":{line}") };
    format!("{:#} at {file}{line}", demangle(function))
}

fn list(mut frames: impl Iterator<Item = String>) -> Option<String> {
    let shown: Vec<_> = frames.by_ref().take(FRAME_LIMIT).collect();
    let rest = if frames.next().is_some() { "\n  ..." } else { "" };
    (!shown.is_empty())
        .then(|| format!("backtrace, innermost call first:\n  {}{rest}", shown.join("\n  ")))
}
