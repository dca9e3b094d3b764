//! Prints an evaluation's report for people.

use std::io::{self, Write as _};

use folkmoot_core::types::text::counted;
use folkmoot_eval::{CaseResult, Change, Report, Trial};

use crate::terminal::{Escaped, Table, excerpt, seconds};

const MAX_NAME_LENGTH: usize = 50;
const MAX_REASON_LENGTH: usize = 400;

/// Prints a row for each case, then the failed checks, and then the totals.
pub(super) fn print(report: &Report, earlier: Option<&Report>) -> io::Result<()> {
    let mut headings = vec!["", "Case", ">Passed", ">Score", ">Tokens", ">Time"];
    if earlier.is_some() {
        headings.extend([">Passed before", ">Score before", ""]);
    }
    Table::new(&headings, report.cases.iter().map(|case| row(case, earlier))).print()?;

    for case in &report.cases {
        print_first_failure(case)?;
    }
    if let Some(earlier) = earlier {
        for case in earlier.cases.iter().filter(|case| report.case(&case.name).is_none()) {
            writeln!(io::stdout(), "\n{} was in the earlier result, and is gone", name(case))?;
        }
    }
    print_totals(report, earlier)
}

fn row(case: &CaseResult, earlier: Option<&Report>) -> Vec<String> {
    let verdict = if case.passed() { "ok" } else { "FAILED" };
    let mut row = vec![verdict.into(), name(case)];
    row.extend(score_cells(case));
    row.push(mean(case, |trial| trial.usage.total()).to_string());
    row.push(seconds(mean(case, |trial| trial.duration_ms)));
    if let Some(earlier) = earlier {
        row.extend(earlier.case(&case.name).map(score_cells).unwrap_or_default());
        let change = match change_since(case, earlier) {
            Some(Change::Worse) => "WORSE",
            Some(Change::Same) => "",
            Some(Change::Better) => "better",
            None => "new",
        };
        row.push(change.into());
    }
    row
}

fn print_first_failure(case: &CaseResult) -> io::Result<()> {
    let Some(trial) = case.trials.iter().find(|trial| !trial.passed) else { return Ok(()) };
    let mut stdout = io::stdout();
    writeln!(stdout, "\n{} (folkmoot runs show {})", name(case), trial.run)?;
    for check in trial.checks.iter().filter(|check| !check.passed) {
        let reason = excerpt(check.reason.as_deref().unwrap_or_default(), MAX_REASON_LENGTH);
        writeln!(stdout, "  {}: {reason}", Escaped(&check.kind))?;
    }
    Ok(())
}

fn print_totals(report: &Report, earlier: Option<&Report>) -> io::Result<()> {
    let mut stdout = io::stdout();
    let passed = report.cases.iter().filter(|case| case.passed()).count();
    write!(stdout, "\n{passed} of {} passed", counted(report.cases.len() as u64, "case"))?;
    if let Some(earlier) = earlier {
        let count = |change: Change| {
            report.cases.iter().filter(|case| change_since(case, earlier) == Some(change)).count()
        };
        let worse = count(Change::Worse);
        let better = count(Change::Better);
        write!(stdout, "; {worse} worse and {better} better than before")?;
    }
    writeln!(stdout, ".")
}

fn name(case: &CaseResult) -> String {
    excerpt(&case.name, MAX_NAME_LENGTH)
}

fn score_cells(case: &CaseResult) -> [String; 2] {
    [format!("{}/{}", case.passes(), case.trials.len()), format!("{:.2}", case.score())]
}

fn mean(case: &CaseResult, measure: fn(&Trial) -> u64) -> u64 {
    let sum = case.trials.iter().map(measure).fold(0, u64::saturating_add);
    sum / case.trials.len().max(1) as u64
}

/// Returns `None` for a case that the earlier report does not have.
fn change_since(case: &CaseResult, earlier: &Report) -> Option<Change> {
    Some(case.change(earlier.case(&case.name)?))
}
