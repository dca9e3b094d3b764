//! Recognises a team's files. A file's name is not enough for that, because `serve` loads any
//! `.toml` or `.json` file that holds a team.

use std::{
    fs::File,
    io::{self, BufRead as _, BufReader, Read as _, Seek as _},
    path::{Path, PathBuf},
};

use folkmoot_core::types::text::decode;
use folkmoot_distribution::LOCK_FILE;
use folkmoot_os::files::FileExt as _;
use folkmoot_wasm::files::Protection;
use serde::de::IgnoredAny;
use toml::{Table, Value};

use super::{KEYS, MCP_PROGRAM, PLUGINS, TEAM};
use crate::files::{Files, TEXT_LIMIT};

/// Returns a team's file and the files that it uses. An inner team's file is found separately.
pub(super) fn files(path: &Path, team: &Table) -> Vec<(PathBuf, Protection)> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut files = vec![
        (path.into(), TEAM),
        (folder.join(LOCK_FILE), TEAM),
        (folder.join(".env"), KEYS),
        (folder.join("plugins"), PLUGINS),
    ];

    let scripts = children(team.get("models")).filter_map(|model| model.get("script"));
    let agents = children(team.get("agents")).chain(children(team.get("subagents")));
    let schemas = agents.filter_map(|agent| agent.get("output_schema"));
    let named = scripts.chain(schemas).filter_map(Value::as_str).map(|name| folder.join(name));
    files.extend(named.filter(|path| !path.is_dir()).map(|path| (path, TEAM)));

    for server in children(team.get("mcp")) {
        let working = folder.join(server.get("folder").and_then(Value::as_str).unwrap_or_default());
        let words = server.get("command").into_iter().chain(children(server.get("args")));
        let named = words.filter_map(Value::as_str).map(|word| working.join(word));
        files.extend(named.filter(|path| path.is_file()).map(|path| (path, MCP_PROGRAM)));
    }
    files
}

/// Returns the team in a `.toml` file, if it has one. A `team.toml` counts even while it is broken.
pub(super) fn read(path: &Path) -> Option<Table> {
    if !path.is_file() {
        return None;
    }
    let table = Files::Disk.text(path).ok().and_then(|text| text.parse().ok());
    if path.ends_with("team.toml") { table.or(Some(Table::new())) } else { table.filter(is_team) }
}

/// Whether a file holds a team or its scripted replies. With no path, it may be of either format.
pub(super) fn is_team_file(path: Option<&Path>, file: &File) -> bool {
    let may_be = |extension| path.is_none_or(|path| has_extension(path, extension));
    let is_export = |text: String| folkmoot_autogen::translate(&text, "team", None).is_ok();
    let is_team_or_script =
        |table: Table| is_team(&table) || table.get("replies").is_some_and(Value::is_array);
    (may_be("json") && is_one_object(file).unwrap_or(false) && text(file).is_some_and(is_export))
        || (may_be("toml")
            && text(file).and_then(|text| text.parse().ok()).is_some_and(is_team_or_script))
}

pub(super) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn is_team(table: &Table) -> bool {
    ["agents", "subagents"].iter().any(|key| table.get(*key).is_some_and(Value::is_array))
        || children(table.get("mcp")).any(|server| server.get("command").is_some())
}

/// Returns the items of an array, or the values of a table.
fn children(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    let items = value.and_then(Value::as_array).into_iter().flatten();
    items.chain(value.and_then(Value::as_table).into_iter().flat_map(Table::values))
}

/// Returns `None` for a file that the team loader would not read.
fn text(mut file: &File) -> Option<String> {
    if file.metadata().ok()?.len() > TEXT_LIMIT {
        return None;
    }
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).ok()?;
    decode(&bytes).ok()
}

/// Whether the file is one JSON object. This runs after every write, so it avoids reading much of a
/// file that is unfinished or is JSON Lines.
fn is_one_object(mut file: &File) -> io::Result<bool> {
    let length = file.metadata()?.len();
    if length > TEXT_LIMIT {
        return Ok(false);
    }
    let start = length.saturating_sub(16);
    let mut tail = vec![0; (length - start) as usize];
    file.read_exact_at(&mut tail, start)?;
    if tail.trim_ascii_end().last().is_some_and(|last| *last != b'}') {
        return Ok(false);
    }
    file.rewind()?;
    let mut reader = BufReader::new(file);
    // This skips any byte order mark.
    reader.skip_until(b'{')?;
    Ok(serde_json::from_reader::<_, IgnoredAny>(b"{".chain(reader)).is_ok())
}
