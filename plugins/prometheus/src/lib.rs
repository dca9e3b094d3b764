//! A Prometheus range query, boiled down from thousands of points to a line for each series.
//!
//! ```toml
//! [plugins.prometheus]
//! http = ["localhost:9090"]
//! settings = { url = "http://localhost:9090" }
//! ```

use std::{collections::BTreeMap, time::SystemTime};

use folkmoot_sdk::{Result, Value, http, settings, tool};
use serde::Deserialize;

/// About how many points to ask for in each series.
const POINTS: u64 = 240;

#[derive(Deserialize)]
struct Settings {
    url: String,
}

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    /// Absent from a native histogram.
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
    let reply: Value = request.query("step", step).send()?.json()?;
    Ok(sum_up(&Vec::deserialize(&reply["data"]["result"])?, top))
}

fn sum_up(all: &[Series], top: usize) -> String {
    let mut lines: Vec<_> = all.iter().filter_map(line).collect();
    lines.sort_by(|a, b| b.0.total_cmp(&a.0));
    let heading = format!("{} series with data; the highest first.", lines.len());
    lines.into_iter().take(top).fold(heading, |text, (_, line)| text + "\n" + &line)
}

/// A series' peak, and its line.
fn line(series: &Series) -> Option<(f64, String)> {
    let values = series.values.iter().filter_map(|(_, value)| value.parse().ok());
    let values: Vec<f64> = values.filter(|value: &f64| value.is_finite()).collect();
    let (last, peak) = (*values.last()?, values.iter().copied().fold(f64::MIN, f64::max));
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let labels: Vec<_> =
        series.metric.iter().map(|(name, value)| format!("{name}={value}")).collect();
    Some((
        peak,
        format!(
            "{}: peak {}, mean {}, now {}",
            labels.join(" "),
            round(peak),
            round(mean),
            round(last)
        ),
    ))
}

/// To four significant digits, which suits seconds and bytes alike.
fn round(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::json;

    use super::*;

    #[test]
    fn series_are_ranked_by_peak_and_gaps_are_passed_over() -> Result<()> {
        let series = |pod, values: &[&str]| json!({ "metric": { "pod": pod }, "values": values.iter().map(|value| json!([0, value])).collect::<Value>() });
        let all = json!([
            series("a", &["2"]),
            series("b", &["3", "NaN", "0.00012341"]),
            series("c", &["+Inf"])
        ]);
        assert_eq!(
            sum_up(&Vec::deserialize(all)?, 1),
            "2 series with data; the highest first.\npod=b: peak 3, mean 1.5, now 0.0001234"
        );
        Ok(())
    }
}
