//! A Prometheus range query, boiled down from thousands of points to a line for each series.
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
/// No point this many seconds old is called "now", however long the step.
const STALE: u64 = 60;

#[derive(Deserialize)]
struct Settings {
    url: String,
}

#[derive(Deserialize)]
struct Reply {
    data: Data,
    /// Such as that a store did not answer, so that series are missing.
    #[serde(default)]
    warnings: Vec<String>,
    /// Likely mistakes in the query.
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
    /// Each a time in seconds and a value. Absent from a native histogram.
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
    let (end, span) = (SystemTime::UNIX_EPOCH.elapsed()?.as_secs(), u64::from(minutes) * 60);
    let step = span.div_ceil(POINTS);
    let url = format!("{}/api/v1/query_range", settings::<Settings>()?.url.trim_end_matches('/'));
    // A whole number of steps, so that the last point is now.
    let request = http::get(url)
        .query("query", query)
        .query("start", end - span / step * step)
        .query("end", end);
    let reply: Reply = request.query("step", step).send()?.json()?;
    Ok(sum_up(&reply, top, Range { end, step }))
}

/// The points that were asked for, in seconds.
#[derive(Clone, Copy)]
struct Range {
    end: u64,
    step: u64,
}

fn sum_up(reply: &Reply, top: usize, range: Range) -> String {
    let mut ranked: Vec<_> = reply.data.result.iter().filter_map(|it| line(it, range)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut lines = vec![format!("{} series with data; the highest first.", ranked.len())];
    lines.extend(ranked.into_iter().take(top).map(|(_, line)| line));
    lines.extend(reply.warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.extend(reply.infos.iter().map(|info| format!("Note: {info}")));
    lines.join("\n")
}

/// A series' peak, and its line.
fn line(series: &Series, range: Range) -> Option<(f64, String)> {
    let points =
        series.values.iter().filter_map(|(time, value)| Some((*time, value.parse().ok()?)));
    let points: Vec<(f64, f64)> = points.filter(|(_, value)| f64::is_finite(*value)).collect();
    let &(time, last) = points.last()?;
    let values = points.iter().map(|(_, value)| *value);
    let peak = values.clone().fold(f64::MIN, f64::max);
    let mean = values.sum::<f64>() / points.len() as f64;
    // A server that aligns its points to the step has the newest a little before the end.
    let age = range.end.saturating_sub(time as u64);
    let latest = if age < range.step.min(STALE) {
        format!("now {}", round(last))
    } else {
        format!("no value now; last {}, {} ago", round(last), duration(age))
    };
    let labels: Vec<_> =
        series.metric.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let line =
        format!("{}: peak {}, mean {}, {latest}", labels.join(" "), round(peak), round(mean));
    Some((peak, line))
}

fn duration(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200.. => format!("{} h", seconds / 3600),
    }
}

/// To four significant digits, which suits seconds and bytes alike.
fn round(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::{Value, json};

    use super::*;

    #[test]
    fn series_are_ranked_by_peak_and_gaps_are_passed_over() -> Result<()> {
        let series = |pod, values: &[&str]| json!({ "metric": { "pod": pod }, "values": values.iter().map(|value| json!([0, value])).collect::<Value>() });
        let all = json!([
            series("a", &["2"]),
            series("b", &["3", "NaN", "0.00012341"]),
            series("c", &["+Inf"])
        ]);
        let reply = Reply::deserialize(json!({ "data": { "result": all } }))?;
        assert_eq!(
            sum_up(&reply, 1, Range { end: 0, step: 1 }),
            "2 series with data; the highest first.\npod=b: peak 3, mean 1.5, now 0.0001234"
        );
        Ok(())
    }
}
