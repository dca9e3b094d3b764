//! `folkmoot eval`.

mod table;

use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, Write as _},
    num::NonZeroU16,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context as _;
use folkmoot_eval::{Case, CaseError, CaseResult, Evaluation, Judge, Report};
use indicatif::ProgressBar;

use crate::{
    exit::UsageError,
    files::{read_bytes, read_text},
    load::{self, TeamArguments, print_warning, with_model},
    terminal,
};

/// Score a team on a file of cases
///
/// Exits 0 when every case passes, 1 when one fails, and 2 when the team or a case is invalid.
#[derive(clap::Args)]
pub(crate) struct Eval {
    #[command(flatten)]
    team: TeamArguments,

    /// One JSON object a line, such as {"task": "Add 2 and 3.", "expect": {"contains": ["5"]}}
    cases: PathBuf,

    /// How many runs go at once
    #[arg(long, value_name = "N", default_value = "4")]
    jobs: NonZeroU16,

    /// How often each case is run; it passes only if every run does
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU16,

    /// The model that judges [default: the team file's `judge`, or else its `default`]
    #[arg(long, value_name = "PROVIDER/NAME")]
    judge: Option<String>,

    /// Write the result to this file, as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Write the result to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Show how each case has fared since this earlier result
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,

    /// Print the result as JSON, instead of the table
    #[arg(long, conflicts_with = "compare")]
    json: bool,
}

impl Eval {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let cases = self.read_cases()?;
        let earlier = self.compare.as_deref().map(read_report).transpose()?;
        let evaluation = self.evaluation(&cases).await?;
        if let Err(line) = evaluation.check(&cases) {
            // A missing metric may be in a plugin that did not load.
            if let Some(metrics) = &evaluation.metrics {
                metrics.warnings().iter().for_each(print_warning);
            }
            return Err(self.case_error(&line).into());
        }
        for line in evaluation.warnings(&cases) {
            terminal::warning(&self.case_error(&line).0);
        }
        if self.judge.is_some() && evaluation.judge.is_none() {
            terminal::warning("no case has `judge` in its `expect`, so --judge is not asked");
        }
        // This is checked before the runs, so that a result that was paid for is not lost.
        self.check_outputs()?;

        let bar = ProgressBar::new(cases.len() as u64 * u64::from(self.repeat.get()));
        bar.tick();
        let repeats = self.repeat.get().into();
        let jobs = self.jobs.get().into();
        let report = evaluation.run(&cases, repeats, jobs, || bar.inc(1)).await;
        bar.finish_and_clear();

        // The report is both saved and printed, even if one of the two fails.
        let json = serde_json::to_string_pretty(&report)? + "\n";
        let json_saved = save(self.out.as_deref(), json.as_bytes());
        let junit_saved = save(self.junit.as_deref(), &report.to_junit());
        if self.json {
            io::stdout().write_all(json.as_bytes())?;
        } else {
            table::print(&report, earlier.as_ref())?;
        }
        json_saved.and(junit_saved)?;
        let all_passed = report.cases.iter().all(CaseResult::passed);
        Ok(if all_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn read_cases(&self) -> Result<Vec<Case>, UsageError> {
        let text = read_text(&self.cases).map_err(|error| file_error(&self.cases, error))?;
        let mut cases = folkmoot_eval::parse(&text).map_err(|line| self.case_error(&line))?;
        if cases.is_empty() {
            return Err(UsageError(format!("{} has no cases", self.cases.display())));
        }
        // The leading `.` keeps a file named `-` from meaning stdin.
        let folder = Path::new(".").join(self.cases.parent().unwrap_or(Path::new("")));
        folkmoot_eval::read_files(&mut cases, |path| read_bytes(&folder.join(path)))
            .map_err(|line| self.case_error(&line))?;
        Ok(cases)
    }

    fn case_error(&self, line: &CaseError) -> UsageError {
        UsageError(format!("{}:{line}", self.cases.display()))
    }

    async fn evaluation(&self, cases: &[Case]) -> anyhow::Result<Evaluation> {
        let host = load::host()?;
        let team = self.team.load(&host).await?;
        let mut judge = None;
        if cases.iter().any(Case::needs_judge) {
            // `--model` replaces the team's models, but not the judge.
            let file = with_model(host.team_file(&self.team.path), self.judge.as_deref());
            judge = Some(Judge::new(file.judge_model()?)?);
        }
        let mut metrics = None;
        if cases.iter().any(Case::needs_metrics) {
            metrics = Some(self.team.file(&host).tools().await?);
        }
        Ok(Evaluation { host, team, judge, metrics })
    }

    fn check_outputs(&self) -> Result<(), UsageError> {
        if let Some(out) = &self.out {
            self.check_writable("--out", out)?;
        }
        if let Some(junit) = &self.junit {
            self.check_writable("--junit", junit)?;
            if self.out.iter().chain(&self.compare).any(|result| is_same_file(result, junit)) {
                return Err(UsageError("--junit would overwrite the result".into()));
            }
        }
        Ok(())
    }

    fn check_writable(&self, flag: &str, path: &Path) -> Result<(), UsageError> {
        if is_same_file(path, &self.cases) {
            return Err(UsageError(format!("{flag} would overwrite the cases")));
        }
        match File::options().append(true).create(true).open(path) {
            Ok(_) => Ok(()),
            Err(error) => Err(UsageError(format!("cannot write {}: {error}", path.display()))),
        }
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

fn save(path: Option<&Path>, contents: &[u8]) -> anyhow::Result<()> {
    let Some(path) = path else { return Ok(()) };
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

fn read_report(path: &Path) -> Result<Report, UsageError> {
    let text = read_text(path).map_err(|error| file_error(path, error))?;
    serde_json::from_str(&text)
        .map_err(|error| file_error(path, format!("it is not a result of `eval`: {error}")))
}

fn file_error(path: &Path, error: impl Display) -> UsageError {
    UsageError(format!("{}: {error}", path.display()))
}
