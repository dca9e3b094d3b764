use std::time::{Duration, Instant};

/// Calls `succeeds` this many times and returns the median time. Every call must return true.
pub(crate) async fn median(
    runs: usize,
    mut succeeds: impl AsyncFnMut() -> bool,
) -> anyhow::Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let started = Instant::now();
        anyhow::ensure!(succeeds().await, "a run failed");
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[runs / 2])
}
