//! Prints an evaluation's report for people.

use std::io::{self, Write as _};

use folkmoot_core::types::text::counted;
use folkmoot_eval::{CaseResult, Change, Interval, Report, Trial};

use crate::{
    commands::usage::cost_text,
    terminal::{self, Escaped, Table, excerpt, seconds},
};

const MAX_NAME_LENGTH: usize = 50;
const MAX_REASON_LENGTH: usize = 400;

/// Prints a row for each case, then the failed checks, and then the totals.
pub(super) fn print(report: &Report, earlier: Option<&Report>) -> io::Result<()> {
    let mut headings =
        vec!["", "Case", ">Passed", ">95% interval", ">Score", ">Tokens", ">Cost", ">Time"];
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
    print_totals(report)?;
    match earlier {
        Some(earlier) => print_comparison(report, earlier),
        None => Ok(()),
    }
}

fn row(case: &CaseResult, earlier: Option<&Report>) -> Vec<String> {
    let verdict = if case.passed() { "ok" } else { "FAILED" };
    let mut row = vec![verdict.into(), name(case)];
    row.extend([passes(case), percentages(case.interval()), score(case)]);
    row.push(mean(case, |trial| trial.usage.total()).to_string());
    row.push(mean_cost(case));
    row.push(seconds(mean(case, |trial| trial.duration_ms)));
    if let Some(earlier) = earlier {
        row.extend(
            earlier
                .case(&case.name)
                .map(|before| [passes(before), score(before)])
                .unwrap_or_default(),
        );
        let change = match change_since(case, earlier) {
            Some(Change::Worse) => "WORSE",
            Some(Change::Same) => "",
            Some(Change::Unclear) => "unclear",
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
    let has_turns = trial.checks.iter().any(|check| check.turn.is_some());
    let flag = if has_turns { " --conversation" } else { "" };
    writeln!(stdout, "\n{} (folkmoot runs show {}{flag})", name(case), trial.run)?;
    for check in trial.checks.iter().filter(|check| !check.passed) {
        let reason = excerpt(check.reason.as_deref().unwrap_or_default(), MAX_REASON_LENGTH);
        writeln!(stdout, "  {}: {reason}", Escaped(&check.label()))?;
    }
    Ok(())
}

fn print_totals(report: &Report) -> io::Result<()> {
    let mut stdout = io::stdout();
    let cases = counted(report.cases.len() as u64, "case");
    let interval = percentages(report.interval());
    writeln!(stdout, "\n{} of {cases} passed. The 95% interval is {interval}.", report.passes())?;
    write!(stdout, "Cost: {}", cost_text(report.usage()))?;
    let judge = report.judge_usage();
    if judge.total() > 0 {
        write!(stdout, " for the team, and {} for the judge", cost_text(judge))?;
    }
    writeln!(stdout, ".")
}

fn print_comparison(report: &Report, earlier: &Report) -> io::Result<()> {
    if report.cases.iter().all(|case| earlier.case(&case.name).is_none()) {
        return writeln!(io::stdout(), "The earlier result has none of these cases.");
    }
    let count = |change: Change| {
        report.cases.iter().filter(|case| change_since(case, earlier) == Some(change)).count()
    };
    let [worse, better, unclear] = [Change::Worse, Change::Better, Change::Unclear].map(count);
    let test = report.compare(earlier);
    let p_value = p_value_text(test.p_value());
    let overall = match test.change() {
        Change::Worse => format!("the team is WORSE ({p_value})"),
        Change::Same => "nothing has changed".into(),
        Change::Unclear => format!("the change could be chance ({p_value})"),
        Change::Better => format!("the team is better ({p_value})"),
    };
    writeln!(
        io::stdout(),
        "Since the earlier result: {worse} worse, {better} better and {unclear} unclear. Over all cases, {overall}."
    )?;
    if unclear > 0 {
        terminal::note(
            "hint: to settle an unclear case, raise --repeat for both results, to 5 at least",
        );
    }
    Ok(())
}

/// A small chance never reads as none.
fn p_value_text(p_value: f64) -> String {
    if p_value < 0.001 { "p < 0.001".into() } else { format!("p = {p_value:.3}") }
}

fn name(case: &CaseResult) -> String {
    excerpt(&case.name, MAX_NAME_LENGTH)
}

fn passes(case: &CaseResult) -> String {
    format!("{}/{}", case.passes(), case.trials.len())
}

fn score(case: &CaseResult) -> String {
    format!("{:.2}", case.score())
}

fn percentages(interval: Interval) -> String {
    format!("{:.0}–{:.0}%", interval.low * 100.0, interval.high * 100.0)
}

fn mean_cost(case: &CaseResult) -> String {
    let mut usage = case.usage();
    let trials = case.trials.len().max(1) as f64;
    usage.cost = usage.cost.map(|total| (f64::from(total) / trials).into());
    cost_text(usage)
}

fn mean(case: &CaseResult, measure: fn(&Trial) -> u64) -> u64 {
    let sum = case.trials.iter().map(measure).fold(0, u64::saturating_add);
    sum / case.trials.len().max(1) as u64
}

/// Returns `None` for a case that the earlier report does not have.
fn change_since(case: &CaseResult, earlier: &Report) -> Option<Change> {
    Some(case.compare(earlier.case(&case.name)?).change())
}
