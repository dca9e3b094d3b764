//! `folkmoot usage`.

use std::{
    io::{self, Write as _},
    process::ExitCode,
};

use folkmoot_host::{
    event,
    store::{UsageGroup, UsageReport, UsageTotal},
};
use serde_json::{Value, json};

use super::runs::Filters;
use crate::{
    load,
    terminal::{self, Table},
};

/// Add up runs, tokens and cost
#[derive(clap::Args)]
pub(crate) struct Usage {
    /// What each row is for; name several, as in day,team, for a row for each combination
    #[arg(long, value_name = "GROUP", value_delimiter = ',', default_value = "day")]
    by: Vec<Group>,

    /// Leave out the runs that `eval` made
    #[arg(long)]
    no_evaluations: bool,

    /// Print a JSON array
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Group {
    Day,
    Team,
    User,
    Model,
}

impl Usage {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let mut query = self.filters.into_query(u32::MAX)?;
        if self.no_evaluations {
            query.is_evaluation = Some(false);
        }
        let groups = Vec::from_iter(self.by.iter().map(|group| UsageGroup::from(*group)));
        let report = load::host()?.usage(query, &groups).await?;
        if self.json {
            let rows = report.groups.iter().map(|(key, total)| to_json(&self.by, key, total));
            writeln!(io::stdout(), "{}", rows.collect::<Value>())?;
        } else if report.groups.is_empty() {
            terminal::note("No runs match.");
        } else {
            print_table(&self.by, &report)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Group {
    fn heading(self) -> &'static str {
        match self {
            Self::Day => "Day",
            Self::Team => "Team",
            Self::User => "User",
            Self::Model => "Model",
        }
    }
}

impl From<Group> for UsageGroup {
    fn from(group: Group) -> Self {
        match group {
            Group::Day => Self::Day,
            Group::Team => Self::Team,
            Group::User => Self::User,
            Group::Model => Self::Model,
        }
    }
}

fn to_json(by: &[Group], key: &[Option<String>], total: &UsageTotal) -> Value {
    let UsageTotal { runs, calls, usage, priced, .. } = total;
    let groups = by.iter().zip(key);
    let groups = groups.map(|(group, value)| (group.heading().to_lowercase(), json!(value)));
    let figures = [
        ("runs", json!(runs)),
        ("calls", json!(calls)),
        ("input_tokens", json!(usage.input_tokens)),
        ("output_tokens", json!(usage.output_tokens)),
        ("cached_tokens", json!(usage.cached_tokens)),
        ("estimated", json!(usage.estimated)),
        ("cost", json!(known_cost(*usage))),
        ("known_cost", json!(known_cost(*priced))),
    ];
    groups.chain(figures.map(|(name, figure)| (name.into(), figure))).collect()
}

fn print_table(by: &[Group], report: &UsageReport) -> io::Result<()> {
    let mut headings = Vec::from_iter(by.iter().map(|group| group.heading()));
    headings.extend([">Runs", ">Model calls", ">Tokens in", ">Tokens out", ">Cost"]);
    let mut rows = Vec::new();
    for (key, total) in &report.groups {
        let labels = key.iter().map(|value| value.as_deref().unwrap_or("(none)").to_owned());
        rows.push(labels.chain(figures(total)).collect());
    }
    if rows.len() > 1 {
        let mut row = vec!["Total".to_owned()];
        row.resize(by.len(), String::new());
        row.extend(figures(&report.total));
        rows.push(row);
    }
    Table::new(&headings, rows.into_iter()).print()?;
    if known_cost(report.total.usage).is_none() {
        terminal::note(
            "Some calls had no price.\nhint: set `price` for their models; --by model shows which",
        );
    }
    Ok(())
}

fn figures(total: &UsageTotal) -> [String; 5] {
    let UsageTotal { runs, calls, usage, priced, .. } = *total;
    let about = if usage.estimated { "~" } else { "" };
    let is_partly_priced = usage.cost.is_none() && priced.cost.is_some();
    [
        runs.to_string(),
        calls.to_string(),
        format!("{about}{}", usage.input_tokens),
        format!("{about}{}", usage.output_tokens),
        if is_partly_priced {
            format!("{} + unknown", cost_text(priced))
        } else {
            cost_text(usage)
        },
    ]
}

/// Formats a cost for a table. A cost that is unknown, or too small to show, never reads as zero.
pub(super) fn cost_text(usage: event::Usage) -> String {
    const SMALLEST_SHOWN: f64 = 0.0001;
    let about = if usage.estimated { "~" } else { "" };
    match known_cost(usage) {
        None => "unknown".into(),
        Some(cost) if cost > 0.0 && cost < SMALLEST_SHOWN => format!("<{SMALLEST_SHOWN}"),
        Some(cost) => format!("{about}{cost:.4}"),
    }
}

/// No tokens cost nothing, whether or not there is a price.
fn known_cost(usage: event::Usage) -> Option<f64> {
    if usage.total() == 0 { Some(0.0) } else { usage.cost.map(f64::from) }
}
