//! A sandbox's packages, grants and limits.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use folkmoot_wasm::{Grants, files::DiskUsage};

use crate::requirement::{Installable, Requirement};

const JAVASCRIPT: &str = "A script whose first line is %%js is JavaScript, with Node's common modules, \
                          no npm packages and no kept variables.";

/// A sandbox's packages, grants and limits. `docs/guides/code.md` describes each of them.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Whether it runs Python and shell scripts. If not, it runs only JavaScript.
    pub has_python: bool,
    /// Pure-Python packages to add.
    pub packages: Vec<Requirement>,
    /// The packages that a script may install.
    pub install: Installable,
    /// Font files for matplotlib.
    pub fonts: Vec<PathBuf>,
    /// What a script may reach besides its workspace.
    pub grants: Grants,
    /// The table of the team file that a denial names.
    pub table: String,
    /// Fuel for one script. Each instruction uses about one unit.
    pub fuel: u64,
    /// Bytes of memory for one script, including the interpreter's own.
    pub memory: u64,
    /// How long one script may take.
    pub timeout: Duration,
    /// Bytes in a script's writable folders.
    pub disk: u64,
    /// Files and folders in a script's writable folders.
    pub max_files: u64,
    /// Bytes that are kept of stdout, and again of stderr.
    pub output: u64,
    /// How many scripts may run at once.
    pub max_parallel: NonZeroUsize,
    /// How many tool calls one script may make.
    pub max_tool_calls: u32,
    /// Whether a speaker's variables last from one script to the next.
    pub keep_variables: bool,
    /// Bytes of memory that one speaker's variables may take.
    pub variables_size: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            has_python: true,
            packages: Vec::new(),
            install: Installable::default(),
            fonts: Vec::new(),
            grants: Grants::default(),
            table: "[code]".into(),
            fuel: 500_000_000_000,
            memory: 1 << 30,
            timeout: Duration::from_secs(60),
            disk: 1 << 30,
            max_files: 10_000,
            output: 32 << 10,
            max_parallel: const { NonZeroUsize::new(4).expect("4 is not 0") },
            max_tool_calls: 1000,
            keep_variables: true,
            variables_size: 1 << 30,
        }
    }
}

impl Settings {
    pub(crate) fn disk_limit(&self) -> DiskUsage {
        DiskUsage { bytes: self.disk, files: self.max_files }
    }

    /// Describes the sandbox for the model that will write the code.
    pub(crate) fn describe(&self) -> String {
        let mounts = self.grants.mounts.iter().map(|mount| &mount.guest_path);
        let mounts = sentence("It can read the folders", mounts);
        let network = if self.grants.http.is_empty() {
            " There is no network.".into()
        } else {
            let clients = if self.has_python { "requests and httpx" } else { "fetch()" };
            sentence(&format!("{clients} can reach"), self.grants.http.iter())
        };
        let timeout = humantime::format_duration(self.timeout);
        if !self.has_python {
            return format!("{JAVASCRIPT}{mounts}{network} The time limit is {timeout}.");
        }
        let packages = sentence("It also has", self.packages.iter().map(Requirement::as_str));
        let installable = match &self.install {
            Installable::Any => " %pip install can add pure-Python packages.".into(),
            Installable::Only(names) if names.is_empty() => {
                " Nothing else can be installed.".into()
            }
            Installable::Only(names) => sentence("%pip install can add", names.iter()),
        };
        let kept = if self.keep_variables {
            "Variables and the files in the working folder are kept for your next script."
        } else {
            "Files in the working folder are kept for the next script; variables are not."
        };
        format!(
            "Runs Python 3.15 as a notebook cell, and gives what it prints and its last expression. \
             {kept} A line that starts with ! runs in a small shell. {JAVASCRIPT} Python has \
             numpy, pandas, scipy, scikit-learn, statsmodels, sympy, matplotlib (charts are shown), \
             seaborn, Pillow, openpyxl, python-docx, python-pptx, pypdf, reportlab, pydantic, lxml and \
             beautifulsoup4.{packages}{mounts}{network}{installable} The time limit is {timeout}."
        )
    }
}

/// Returns a sentence that lists the items, after a space. With no items, it returns nothing.
fn sentence(beginning: &str, items: impl Iterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.map(|item| item.to_string()).collect();
    if items.is_empty() { String::new() } else { format!(" {beginning} {}.", items.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This text is part of each request that offers `run_code`, and so of that request's hash.
    #[test]
    fn the_description_lists_what_was_added() -> Result<(), Box<dyn std::error::Error>> {
        let mut settings = Settings::default();
        let ending = "There is no network. Nothing else can be installed. The time limit is 1m.";
        assert!(settings.describe().ends_with(&format!("beautifulsoup4. {ending}")));
        assert!(settings.describe().contains("Variables and the files"));

        settings.packages = vec!["rich".parse()?, "tabulate".parse()?];
        settings.grants.mounts.push(folkmoot_wasm::Mount::new("/data", ".".into())?);
        settings.grants.http.push("example.com".parse()?);
        settings.install = Installable::Only(["markdown".into()].into());
        settings.keep_variables = false;
        let expected = "beautifulsoup4. It also has rich, tabulate. It can read the folders /data. \
                        requests and httpx can reach example.com. %pip install can add markdown. \
                        The time limit is 1m.";
        assert!(settings.describe().ends_with(expected));
        assert!(settings.describe().contains("variables are not"));
        Ok(())
    }
}
