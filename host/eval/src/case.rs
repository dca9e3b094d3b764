//! The file of cases, with one JSON object on each line.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_host::{Attachments, RunOptions, Team};
use serde::Deserialize;

use crate::expect::Expect;

/// One task or several in a row, and what is expected of a team that is given them.
#[derive(Debug)]
pub struct Case {
    line: usize,
    /// This identifies the case in an earlier result.
    pub(crate) name: String,
    pub(crate) user: Option<String>,
    /// There is at least one.
    pub(crate) turns: Vec<Turn>,
    /// What is expected of all the turns together.
    pub(crate) expect: Expect,
}

/// One of the user's turns in a conversation, which the team answers with a run.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"task": "…"}"#)]
pub(crate) struct Turn {
    pub(crate) task: String,
    #[serde(default)]
    files: Vec<File>,
    #[serde(default)]
    pub(crate) expect: Expect,
}

#[derive(Debug, Deserialize)]
#[serde(transparent)]
struct File {
    path: PathBuf,
    /// This is empty until [`read_files`] fills it.
    #[serde(skip)]
    bytes: Arc<[u8]>,
}

/// A case as it is written.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"an object such as {"task": "…", "expect": {"contains": ["…"]}}"#
)]
struct WrittenCase {
    name: Option<String>,
    user: Option<String>,
    task: Option<String>,
    #[serde(default)]
    files: Vec<File>,
    turns: Option<Vec<Turn>>,
    #[serde(default)]
    expect: Expect,
}

/// A line that is not a valid case.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {message}")]
pub struct CaseError {
    line: usize,
    message: String,
}

/// Reads every case. Blank lines are skipped.
///
/// # Errors
///
/// Returns the first line that is invalid.
pub fn parse(text: &str) -> Result<Vec<Case>, CaseError> {
    let mut cases = Vec::new();
    let mut lines_by_name = HashMap::new();
    // JSON cannot have a raw CR inside a string, so a lone one ends a line too.
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (line, json) in (1..).zip(lines).filter(|(_, json)| !json.trim().is_empty()) {
        if !json.trim_start().starts_with('{') {
            let message =
                "each line must be one JSON object, with no list or other text around them";
            return Err(CaseError { line, message: message.into() });
        }
        let unreadable = |error: serde_json::Error| CaseError {
            line,
            message: error
                .to_string()
                .replace(" at line 1 column ", " at column ")
                .replace("recursion limit exceeded", "it nests past 128 levels"),
        };
        let written = serde_json::from_str(json).map_err(unreadable)?;
        let case = Case::new(line, written)
            .map_err(|message| CaseError { line, message: message.into() })?;
        if let Some(what) = case.blank_part() {
            return Err(case.error(format!("{what} is empty")));
        }
        if let Some(earlier) = lines_by_name.insert(case.name.clone(), line) {
            return Err(case.error(format!(
                "line {earlier} has the same name or task; give this one a `name` of its own"
            )));
        }
        cases.push(case);
    }
    Ok(cases)
}

/// Reads the files that the cases attach. `read` is called once for each path, as it is written.
///
/// # Errors
///
/// Returns the first line with a file that cannot be read.
pub fn read_files(
    cases: &mut [Case],
    read: impl Fn(&Path) -> io::Result<Vec<u8>>,
) -> Result<(), CaseError> {
    let mut known = HashMap::<PathBuf, Arc<[u8]>>::new();
    for case in cases {
        for File { path, bytes } in case.turns.iter_mut().flat_map(|turn| &mut turn.files) {
            if !known.contains_key(path) {
                let unreadable = |error| CaseError {
                    line: case.line,
                    message: format!("cannot attach {}: {error}", path.display()),
                };
                known.insert(path.clone(), read(path).map_err(unreadable)?.into());
            }
            *bytes = Arc::clone(&known[path]);
        }
    }
    Ok(())
}

impl Case {
    fn new(line: usize, written: WrittenCase) -> Result<Self, &'static str> {
        let WrittenCase { name, user, task, files, turns, expect } = written;
        let turns = match (task, turns) {
            (Some(task), None) => vec![Turn { task, files, expect: Expect::default() }],
            (None, Some(turns)) if files.is_empty() => turns,
            (None, Some(_)) => return Err("put `files` in the turn that attaches them"),
            (Some(_), Some(_)) => return Err("a case has a `task` or `turns`, and not both"),
            (None, None) => return Err("a case needs a `task`, or else `turns`"),
        };
        let first = turns.first().ok_or("`turns` is empty")?;
        let name = name.unwrap_or_else(|| first.task.clone());
        Ok(Self { line, name, user, turns, expect })
    }

    /// Returns whether a model must judge this case.
    pub fn needs_judge(&self) -> bool {
        self.expectations().any(|expect| expect.judge.is_some())
    }

    /// Returns whether a tool must score this case.
    pub fn needs_metrics(&self) -> bool {
        self.expectations().any(|expect| !expect.metrics.is_empty())
    }

    pub(crate) fn expectations(&self) -> impl Iterator<Item = &Expect> {
        self.turns.iter().map(|turn| &turn.expect).chain([&self.expect])
    }

    /// Names the first text that is empty.
    fn blank_part(&self) -> Option<&'static str> {
        let is_blank = |text: &String| text.trim().is_empty();
        if self.turns.iter().any(|turn| is_blank(&turn.task)) {
            Some("`task`")
        } else if self.user.as_ref().is_some_and(is_blank) {
            Some("`user`")
        } else {
            self.expectations().find_map(Expect::blank_part)
        }
    }

    pub(crate) fn error(&self, message: String) -> CaseError {
        CaseError { line: self.line, message }
    }
}

impl Turn {
    /// Returns the task with its files. Fails if the team has no way to read one of them.
    pub(crate) fn options(&self, team: &Team) -> Result<RunOptions, folkmoot_host::Error> {
        let mut attachments = Attachments::new();
        for File { path, bytes } in &self.files {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            attachments = attachments.with(&name, bytes.to_vec())?;
        }
        attachments.onto(&self.task, team)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_kind_of_line_end_separates_cases() -> Result<(), CaseError> {
        for end in ["\n", "\r\n", "\r"] {
            let cases = parse(&[r#"{"task": "a"}"#, "", r#"{"task": "b"}"#].join(end))?;
            assert_eq!(Vec::from_iter(cases.iter().map(|case| case.line)), [1, 3]);
        }
        Ok(())
    }
}
