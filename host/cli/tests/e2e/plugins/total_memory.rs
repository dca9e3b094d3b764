//! The limit on the memory of all of a host's instances.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use axum::Router;
use folkmoot_host::{Host, PluginOptions};
use futures_util::future::join_all;
use serde_json::json;

use super::agent;
use crate::support::*;

#[tokio::test]
async fn agents_wait_for_memory_and_each_can_still_call_its_tool() -> anyhow::Result<()> {
    let active = Arc::new(AtomicU32::new(0));
    let peak = Arc::new(AtomicU32::new(0));
    let site_peak = Arc::clone(&peak);
    let site = HttpServer::new(Router::new().fallback(async move || {
        site_peak.fetch_max(active.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        tokio::time::sleep(Duration::from_millis(100)).await;
        active.fetch_sub(1, Ordering::SeqCst);
        "held"
    }));
    let host = Host::builder().store_in_memory().cache(build_folder().join("cache"));
    let host = host.total_memory(40 << 20).build()?;
    let plugin = host.plugin(probe(), PluginOptions::default().http(&site.address)?).await?;
    let order = json!({ "order": format!("hold 12 fetch http://{}/", site.address) });
    let team = team([agent(&format!("call obey {order}"), &plugin)]).max_turns(1).build()?;

    // These agents would fill all the memory even without their tool calls.
    for captured in join_all((0..40).map(|_| CapturedRun::of(host.run(&team, "Begin.")))).await {
        assert_eq!(captured.said(), ["held"]);
    }
    assert!(peak.load(Ordering::SeqCst) <= 2);
    Ok(())
}

#[test]
fn a_call_that_needs_more_than_the_host_has_fails_and_names_the_setting() {
    let mut project = Project::with_team("agents = [{ name = 'p', plugin = 'probe' }]");
    project.install(probe());
    project.variables.push(("FOLKMOOT_TOTAL_MEMORY", "16MiB".into()));
    let hold = |project: &Project, size: u32| {
        project.call("obey", json!({ "order": format!("hold {size} count") }))
    };
    assert_eq!(hold(&project, 10), Ok("1".into()));
    assert_has(
        hold(&project, 20).expect_err("too much"),
        "limit of 16.0 MiB on the memory of all plugins and scripts (FOLKMOOT_TOTAL_MEMORY)",
    );
    project.variables.push(("FOLKMOOT_TOTAL_MEMORY", "8".into()));
    assert_has(hold(&project, 1).expect_err("no unit"), "such as 8GiB");
}

#[test]
#[ignore = "downloads Python"]
fn scripts_share_it_with_plugins_and_their_tool_calls_still_run() {
    let mut project = Project::scripted(
        "pattern = 'parallel'
         agents = [{ name = 'a', plugin = 'probe', instructions = 'ORDER', tools = ['run_code', 'obey'] },
                   { name = 'b', plugin = 'probe', instructions = 'ORDER', tools = ['run_code', 'obey'] },
                   { name = 'c', plugin = 'probe', instructions = 'ORDER', tools = ['run_code', 'obey'] }]
         code.max_parallel = 2"
            .replace("ORDER", r#"call run_code {"code": "import tools; held = bytes(100 << 20); print(tools.obey(order=\"hold 50 count\"))"}"#)
            .as_str(),
        "replies = []",
    );
    project.install(probe());
    project.variables.push(("FOLKMOOT_TOTAL_MEMORY", "1GiB".into()));
    let captured = project.run();
    assert_eq!(captured.said().iter().map(|said| said.trim()).collect::<Vec<_>>(), ["1"; 3]);

    project.variables.push(("FOLKMOOT_TOTAL_MEMORY", "500MiB".into()));
    let too_large = project.cli(&["exec", "-c", "bytes(600 << 20)"]);
    assert_has(too_large.stderr, "limit of 500.0 MiB on the memory of all plugins and scripts");
}
