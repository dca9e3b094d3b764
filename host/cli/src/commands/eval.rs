use std::{
    fs::{self, File},
    io::{self, Write as _},
    num::NonZeroU16,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context as _;
use folkmoot_core::types::text::counted;
use folkmoot_eval::{BadLine, Case, Change, Evaluation, Judge, Report, Scored};
use folkmoot_host::Tools;
use indicatif::ProgressBar;

use super::{TeamArguments, host, read_text, with_model};
use crate::{
    Usage,
    terminal::{self, Plain, Table, excerpt, seconds},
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

    /// Show how each case has fared since this earlier result
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,

    /// Print the result as JSON, instead of the table
    #[arg(long, conflicts_with = "compare")]
    json: bool,
}

impl Eval {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let bad_line = |line: BadLine| Usage(format!("{}:{line}", self.cases.display()));
        let cases = read(&self.cases, |text| Ok(folkmoot_eval::parse(text)))?.map_err(bad_line)?;
        if cases.is_empty() {
            return Err(Usage(format!("{} has no cases", self.cases.display())).into());
        }
        let parse = |text: &str| {
            serde_json::from_str(text)
                .map_err(|error| format!("it is not a result of `eval`: {error}"))
        };
        let earlier: Option<Report> =
            self.compare.as_ref().map(|path| read(path, parse)).transpose()?;
        let evaluation = self.evaluation(&cases).await?;
        if let Err(line) = evaluation.check(&cases) {
            // A metric that is not there may be in a file that did not load.
            for problem in evaluation.metrics.iter().flat_map(Tools::warnings) {
                terminal::warning(&problem.to_string());
            }
            return Err(bad_line(line).into());
        }
        if self.judge.is_some() && evaluation.judge.is_none() {
            terminal::warning("no case has `judge` in its `expect`, so --judge is not asked");
        }
        if let Some(path) = &self.out {
            if path
                .canonicalize()
                .is_ok_and(|out| self.cases.canonicalize().is_ok_and(|cases| cases == out))
            {
                return Err(Usage("--out would overwrite the cases".into()).into());
            }
            // Now, so that no result that was paid for is lost.
            File::options()
                .append(true)
                .create(true)
                .open(path)
                .map_err(|error| Usage(format!("cannot write {}: {error}", path.display())))?;
        }

        let (repeats, jobs) = (self.repeat.get().into(), self.jobs.get().into());
        let bar = ProgressBar::new(cases.len() as u64 * u64::from(self.repeat.get()));
        bar.tick();
        let report = evaluation.run(&cases, repeats, jobs, || bar.inc(1)).await;
        bar.finish_and_clear();

        let json = serde_json::to_string_pretty(&report)? + "\n";
        let saved = self.out.iter().try_for_each(|path| {
            fs::write(path, &json).with_context(|| format!("cannot write {}", path.display()))
        });
        if self.json {
            io::stdout().write_all(json.as_bytes())?
        } else {
            print(&report, earlier.as_ref())?
        }
        saved?;
        Ok(if report.cases.iter().all(Scored::passed) {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }

    async fn evaluation(&self, cases: &[Case]) -> anyhow::Result<Evaluation> {
        let host = host()?;
        let team = self.team.load(&host).await?;
        // `--model` changes who is judged, and not who judges.
        let judge = || {
            Judge::new(with_model(host.team_file(&self.team.team), self.judge.as_deref()).judge()?)
        };
        let judge = cases.iter().any(Case::needs_judge).then(judge).transpose()?;
        let metrics = match cases.iter().any(Case::needs_metrics) {
            true => Some(self.team.file(&host).tools().await?),
            false => None,
        };
        Ok(Evaluation { host, team, judge, metrics })
    }
}

fn read<T>(path: &Path, parse: impl Fn(&str) -> Result<T, String>) -> Result<T, Usage> {
    let parsed = read_text(path).map_err(|error| error.to_string()).and_then(|text| parse(&text));
    parsed.map_err(|fault| Usage(format!("{}: {fault}", path.display())))
}

fn print(report: &Report, earlier: Option<&Report>) -> io::Result<()> {
    let before = |case: &Scored| earlier?.case(&case.name);
    let change = |case: &Scored| before(case).map(|before| case.change(before));
    let marks = |case: &Scored| {
        [format!("{}/{}", case.passes(), case.trials.len()), format!("{:.2}", case.score())]
    };
    let row = |case: &Scored| {
        let mean = |of: fn(&folkmoot_eval::Trial) -> u64| {
            case.trials.iter().map(of).fold(0, u64::saturating_add)
                / case.trials.len().max(1) as u64
        };
        let mut row =
            vec![if case.passed() { "ok" } else { "FAILED" }.into(), excerpt(&case.name, 50)];
        row.extend(marks(case));
        row.extend([
            mean(|trial| trial.usage.total()).to_string(),
            seconds(mean(|trial| trial.duration_ms)),
        ]);
        if earlier.is_some() {
            row.extend(before(case).map(marks).unwrap_or_default());
            row.push(
                match change(case) {
                    Some(Change::Worse) => "WORSE",
                    Some(Change::Same) => "",
                    Some(Change::Better) => "better",
                    None => "new",
                }
                .into(),
            );
        }
        row
    };
    let headings = [
        "",
        "Case",
        ">Passed",
        ">Score",
        ">Tokens",
        ">Time",
        ">Passed before",
        ">Score before",
        "",
    ];
    Table::new(&headings[..if earlier.is_some() { 9 } else { 6 }], report.cases.iter().map(row))
        .print()?;

    let mut out = io::stdout();
    for case in &report.cases {
        let Some(trial) = case.trials.iter().find(|trial| !trial.passed) else { continue };
        writeln!(out, "\n{} (folkmoot runs show {})", excerpt(&case.name, 50), trial.run)?;
        for check in trial.checks.iter().filter(|check| !check.passed) {
            writeln!(
                out,
                "  {}: {}",
                Plain(&check.kind),
                excerpt(check.reason.as_deref().unwrap_or_default(), 400)
            )?;
        }
    }
    for case in earlier.iter().flat_map(|earlier| &earlier.cases) {
        if report.case(&case.name).is_none() {
            writeln!(out, "\n{} was in the earlier result, and is gone", excerpt(&case.name, 50))?;
        }
    }
    let count =
        |holds: &dyn Fn(&Scored) -> bool| report.cases.iter().filter(|case| holds(case)).count();
    write!(
        out,
        "\n{} of {} passed",
        count(&Scored::passed),
        counted(report.cases.len() as u64, "case")
    )?;
    if earlier.is_some() {
        let [worse, better] =
            [Change::Worse, Change::Better].map(|kind| count(&|case| change(case) == Some(kind)));
        write!(out, "; {worse} worse and {better} better than before")?;
    }
    writeln!(out, ".")
}
