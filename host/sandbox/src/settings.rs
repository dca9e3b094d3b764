//! A sandbox's packages, grants and limits.

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr, time::Duration};

use folkmoot_wasm::{Grants, files::DiskUsage};

/// A sandbox's packages, grants and limits. `docs/guides/code.md` describes each of them.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Pure-Python packages to add.
    pub packages: Vec<Requirement>,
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
    pub(crate) fn disk_limit(&self) -> DiskUsage {
        DiskUsage { bytes: self.disk, files: self.max_files }
    }

    /// Describes the sandbox for the model that will write the code.
    pub(crate) fn describe(&self) -> String {
        let packages = sentence("It also has", self.packages.iter().map(Requirement::as_str));
        let mounts = self.grants.mounts.iter().map(|mount| &mount.guest_path);
        let mounts = sentence("It can read the folders", mounts);
        let network = if self.grants.http.is_empty() {
            " There is no network.".into()
        } else {
            sentence("requests and httpx can reach", self.grants.http.iter())
        };
        format!(
            "Runs a Python 3.15 script and gives what it prints, and its last expression. Files in the working \
             folder are kept between runs; variables are not. It has numpy, pandas, scipy, scikit-learn, statsmodels, sympy, matplotlib \
             (charts are shown), seaborn, Pillow (no JPEG), openpyxl, python-docx, python-pptx, pypdf, reportlab, \
             pydantic, lxml and beautifulsoup4.{packages}{mounts}{network} There is no shell or pip. The time limit is {}.",
            humantime::format_duration(self.timeout),
        )
    }
}

/// Returns a sentence that lists the items, after a space. With no items, it returns nothing.
fn sentence(beginning: &str, items: impl Iterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.map(|item| item.to_string()).collect();
    if items.is_empty() { String::new() } else { format!(" {beginning} {}.", items.join(", ")) }
}

/// A package's name, with any extras and versions, such as `python-pptx` or `rich[jupyter]>=13`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement(String);

/// Text that is not a [`Requirement`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{0}` is not a package's name and versions, such as python-pptx or rich>=13")]
pub struct RequirementError(String);

impl Requirement {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Requirement {
    type Err = RequirementError;

    /// Refuses URLs, paths and options, which could make the installer run a package's own code on
    /// the host.
    fn from_str(text: &str) -> Result<Self, RequirementError> {
        let text = text.trim();
        let compact = text.replace(' ', "");
        let starts_with_name = text.starts_with(|letter: char| letter.is_ascii_alphanumeric());
        let is_allowed =
            |letter: char| letter.is_ascii_alphanumeric() || "._-[],<>=!~*".contains(letter);
        let is_two_words =
            text.split(' ').skip(1).any(|word| word.starts_with(char::is_alphabetic))
                && !text.contains('[');
        if starts_with_name && compact.chars().all(is_allowed) && !is_two_words {
            Ok(Self(compact))
        } else {
            Err(RequirementError(text.into()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This text is part of each request that offers `run_code`, and so of that request's hash.
    #[test]
    fn the_description_lists_what_was_added() -> Result<(), Box<dyn std::error::Error>> {
        let mut settings = Settings::default();
        let ending = "There is no shell or pip. The time limit is 1m.";
        let expected = format!("lxml and beautifulsoup4. There is no network. {ending}");
        assert!(settings.describe().ends_with(&expected));

        settings.packages = vec!["rich".parse()?, "tabulate".parse()?];
        settings.grants.mounts.push(folkmoot_wasm::Mount::new("/data", ".".into())?);
        settings.grants.http.push("example.com".parse()?);
        let expected = format!(
            "beautifulsoup4. It also has rich, tabulate. It can read the folders /data. \
             requests and httpx can reach example.com. {ending}"
        );
        assert!(settings.describe().ends_with(&expected));
        Ok(())
    }

    #[test]
    fn a_requirement_cannot_be_a_url_a_path_or_an_option() {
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
