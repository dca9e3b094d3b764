//! What code may have and use.

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr, sync::Arc, time::Duration};

use wasmtime::error::Context as _;

use crate::{
    Grants,
    files::{Folder, Usage},
};

/// A sandbox's contents, grants and limits. `docs/guides/code.md` describes each.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the library's builder documents these")]
pub struct Settings {
    pub packages: Vec<Requirement>,
    pub fonts: Vec<PathBuf>,
    pub grants: Grants,
    /// The table of the team file that a denial names.
    pub table: String,
    pub fuel: u64,
    pub memory: u64,
    pub timeout: Duration,
    pub disk: u64,
    pub max_files: u64,
    pub output: u64,
    pub max_parallel: NonZeroUsize,
    pub max_tool_calls: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            packages: Vec::new(),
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
        }
    }
}

impl Settings {
    pub(super) fn disk_limit(&self) -> Usage {
        Usage { bytes: self.disk, files: self.max_files }
    }

    /// For the model that is to write the code.
    pub(super) fn describe(&self) -> String {
        let list = |opening: &str, items: Vec<&str>| {
            if items.is_empty() {
                String::new()
            } else {
                format!(" {opening} {}.", items.join(", "))
            }
        };
        let hosts: Vec<_> = self.grants.http.iter().map(ToString::to_string).collect();
        let network =
            match list("urllib.request can reach", hosts.iter().map(String::as_str).collect()) {
                none if none.is_empty() => " There is no network.".into(),
                some => some,
            };
        format!(
            "Runs a Python 3.15 script and gives what it prints. Files in the working folder are kept between \
             runs; variables are not. It has numpy, pandas, scipy, scikit-learn, statsmodels, sympy, matplotlib \
             (use savefig), seaborn, Pillow (no JPEG), openpyxl, pypdf, reportlab, lxml and beautifulsoup4.{}{}{network} \
             There is no shell, pip or threads. The time limit is {}.",
            list("It also has", self.packages.iter().map(Requirement::as_str).collect()),
            list(
                "It can read the folders",
                self.grants.mounts.iter().map(|mount| mount.guest.as_str()).collect()
            ),
            humantime::format_duration(self.timeout),
        )
    }
}

/// A package by name, with any extras and versions: `python-pptx`, `rich[jupyter]>=13`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement(String);

impl Requirement {
    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Requirement {
    type Err = String;

    /// A URL, a path or an option could make the installer run a package's own code, on the host.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let fits = |letter: char| letter.is_ascii_alphanumeric() || "._-[],<>=!~*".contains(letter);
        let compact = text.replace(' ', "");
        let is_two_words =
            text.split(' ').skip(1).any(|word| word.starts_with(char::is_alphabetic))
                && !text.contains('[');
        if text.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && compact.chars().all(fits)
            && !is_two_words
        {
            Ok(Self(compact))
        } else {
            Err(format!(
                "`{text}` is not a package's name and versions, such as python-pptx or rich>=13"
            ))
        }
    }
}

/// A folder that a guest can see.
#[derive(Clone, Debug)]
pub struct Mount {
    pub(crate) guest: String,
    pub(crate) host: PathBuf,
    pub(crate) is_writable: bool,
    /// Whether it is part of the runtime, and so holds nothing of the user's.
    is_built_in: bool,
}

impl Mount {
    pub(super) fn read_only(guest: &str, host: PathBuf) -> Self {
        Self { guest: guest.into(), host, is_writable: false, is_built_in: true }
    }

    /// Lets the guest write in it too.
    #[must_use]
    pub fn writable(self) -> Self {
        Self { is_writable: true, ..self }
    }

    /// The folder, for one guest with these grants.
    pub(crate) fn open(&self, grants: &Grants) -> wasmtime::Result<Arc<Folder>> {
        let policy = if self.is_built_in { None } else { grants.policy.clone() };
        let folder = Folder::new(&self.host, &self.guest, self.is_writable, policy);
        Ok(Arc::new(folder.with_context(|| format!("cannot open {}", self.host.display()))?))
    }

    /// Shows the folder `host`, read-only, at the absolute path `guest`.
    ///
    /// # Errors
    ///
    /// If `host` is not a folder, or `guest` is not free.
    pub fn new(guest: &str, host: PathBuf) -> Result<Self, String> {
        let steps: Vec<_> = guest.trim_end_matches('/').split('/').collect();
        match steps[..] {
            ["", "work" | "tmp" | "usr" | "packages" | "fonts", ..] => {
                Err(format!("`{guest}` is the sandbox's own; choose a path such as /data"))
            }
            ["", _, ..]
                if steps[1..]
                    .iter()
                    .all(|step| !matches!(*step, "" | "." | "..") && !step.contains('\0')) =>
            {
                let host = host
                    .canonicalize()
                    .ok()
                    .filter(|host| host.is_dir())
                    .ok_or(format!("there is no folder {}", host.display()))?;
                Ok(Self { guest: steps.join("/"), host, is_writable: false, is_built_in: false })
            }
            _ => Err(format!("`{guest}` must be an absolute path, such as /data")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_is_a_name_and_nothing_that_an_installer_would_obey() {
        for good in ["python-pptx", " rich[jupyter, x] >= 13, <15 ", "a==1.*"] {
            assert!(good.parse::<Requirement>().is_ok(), "{good}");
        }
        for bad in [
            "",
            "--index-url=x",
            "./here",
            "a @ https://example.com/a.tar.gz",
            "a\n-e .",
            "a --pre b",
            "a b",
        ] {
            assert!(bad.parse::<Requirement>().is_err(), "{bad}");
        }
    }
}
