//! The filters that `runs list` and `usage` share.

use std::time::{Duration, SystemTime};

use folkmoot_host::store::{RunQuery, RunStatus, parse_time};

use crate::exit::UsageError;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Filters {
    /// From this time on: an age such as 7days, or a date or time in UTC such as 2026-03-31
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<SystemTime>,

    /// Before this time, which is written as for --since
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<SystemTime>,

    /// On this day in UTC, such as 2026-03-31
    #[arg(long, value_name = "DATE", value_parser = parse_date, conflicts_with_all = ["since", "until"])]
    day: Option<SystemTime>,

    /// Of the team with this name
    #[arg(long, value_name = "NAME")]
    team: Option<String>,

    /// For this user
    #[arg(long, value_name = "ID")]
    user: Option<String>,

    /// With replies from this model, named as `usage --by model` shows it
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,

    /// With this status: running, interrupted, overtaken, or a kind of stop such as waiting or error
    #[arg(long)]
    status: Option<RunStatus>,

    /// In the conversation with this id
    #[arg(long, value_name = "ID")]
    session: Option<String>,

    /// With all these words in the task or the messages, in upper or lower case
    #[arg(long)]
    text: Option<String>,
}

impl Filters {
    pub(crate) fn into_query(self, limit: u32) -> Result<RunQuery, UsageError> {
        if self.since.zip(self.until).is_some_and(|(since, until)| since >= until) {
            return Err(UsageError("--since must be earlier than --until".into()));
        }
        let mut query = RunQuery::from(limit);
        query.since = self.since.or(self.day);
        query.until = self.until.or(self.day.map(|start| start + DAY));
        query.team = self.team;
        query.user = self.user;
        query.model = self.model;
        query.status = self.status;
        query.session = self.session;
        query.text = self.text;
        Ok(query)
    }
}

/// Returns the start of a day.
fn parse_date(text: &str) -> Result<SystemTime, &'static str> {
    humantime::parse_rfc3339(&format!("{text}T00:00:00Z"))
        .map_err(|_| "expected a date such as 2026-03-31")
}
