//! A tool that runs a Prometheus range query, and summarises each series in one line.
//!
//! ```toml
//! [plugins.prometheus]
//! http = ["localhost:9090"]
//! settings = { url = "http://localhost:9090" }
//! ```

use std::{collections::BTreeMap, time::SystemTime};

use folkmoot_sdk::{Result, http, settings, tool};
use serde::Deserialize;

/// About how many points to ask for in each series.
const POINTS: u64 = 240;
/// A point that is at least this old is never called "now", however long the step is.
const STALE_SECONDS: u64 = 60;

#[derive(Deserialize)]
struct Settings {
    url: String,
}

#[derive(Deserialize)]
struct Reply {
    data: Data,
    /// A warning may say, for example, that series are missing because a store did not answer.
    #[serde(default)]
    warnings: Vec<String>,
    /// Notes about likely errors in the query.
    #[serde(default)]
    infos: Vec<String>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    /// Pairs of a time in seconds and a value. A native histogram has none.
    #[serde(default)]
    values: Vec<(f64, String)>,
}

/// Runs a PromQL query over the recent past, and sums up the series with the highest peaks.
#[tool]
fn query_metrics(
    /// The PromQL expression.
    query: &str,
    /// How far back to look.
    #[param(default = 30, range = 1..=43200)]
    minutes: u32,
    /// How many series to show.
    #[param(default = 5, range = 1..=50)]
    top: usize,
) -> Result<String> {
    let end = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let span = u64::from(minutes) * 60;
    let step = span.div_ceil(POINTS);
    let url = format!("{}/api/v1/query_range", settings::<Settings>()?.url.trim_end_matches('/'));
    // The range is a whole number of steps, so that its last point is now.
    let request = http::get(url)
        .query("query", query)
        .query("start", end - span / step * step)
        .query("end", end)
        .query("step", step);
    let reply: Reply = request.send()?.json()?;
    Ok(summarise(&reply, top, Range { end, step }))
}

/// The end and the step of the query's range, in seconds.
#[derive(Clone, Copy)]
struct Range {
    end: u64,
    step: u64,
}

fn summarise(reply: &Reply, top: usize, range: Range) -> String {
    let mut ranked: Vec<_> =
        reply.data.result.iter().filter_map(|series| summarise_series(series, range)).collect();
    ranked.sort_by(|a, b| b.peak.total_cmp(&a.peak));
    let mut lines = vec![format!("{} series with data; the highest first.", ranked.len())];
    lines.extend(ranked.into_iter().take(top).map(|summary| summary.line));
    lines.extend(reply.warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.extend(reply.infos.iter().map(|info| format!("Note: {info}")));
    lines.join("\n")
}

struct Summary {
    peak: f64,
    line: String,
}

/// Returns `None` if the series has no finite value.
fn summarise_series(series: &Series, range: Range) -> Option<Summary> {
    let points =
        series.values.iter().filter_map(|(time, value)| Some((*time, value.parse().ok()?)));
    let points: Vec<(f64, f64)> = points.filter(|(_, value)| f64::is_finite(*value)).collect();
    let &(time, last) = points.last()?;
    let values = points.iter().map(|(_, value)| *value);
    let peak = values.clone().fold(f64::MIN, f64::max);
    let mean = values.sum::<f64>() / points.len() as f64;
    // A server that aligns its points to the step puts the newest one a little before the end.
    let age = range.end.saturating_sub(time as u64);
    let latest = if age < range.step.min(STALE_SECONDS) {
        format!("now {}", round(last))
    } else {
        format!("no value now; last {}, {} ago", round(last), duration(age))
    };
    let labels: Vec<_> =
        series.metric.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let line =
        format!("{}: peak {}, mean {}, {latest}", labels.join(" "), round(peak), round(mean));
    Some(Summary { peak, line })
}

fn duration(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200.. => format!("{} h", seconds / 3600),
    }
}

/// Rounds to four significant digits, which suits seconds and bytes alike.
fn round(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::{Value, json};

    use super::*;

    #[test]
    fn series_are_ranked_by_peak_and_gaps_are_skipped() -> Result<()> {
        let series = |pod, values: &[&str]| {
            let points: Value = values.iter().map(|value| json!([0, value])).collect();
            json!({ "metric": { "pod": pod }, "values": points })
        };
        let all = json!([
            series("a", &["2"]),
            series("b", &["3", "NaN", "0.00012341"]),
            series("c", &["+Inf"])
        ]);
        let reply = Reply::deserialize(json!({ "data": { "result": all } }))?;
        assert_eq!(
            summarise(&reply, 1, Range { end: 0, step: 1 }),
            "2 series with data; the highest first.\npod=b: peak 3, mean 1.5, now 0.0001234"
        );
        Ok(())
    }
}
