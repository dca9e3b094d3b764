//! The core's crash tests again, with a plugin as agent, selector and tool, on a real database.

#[path = "../../../core/tests/turn_loop/crashes/harness/mod.rs"]
mod harness;

use std::sync::Arc;

use folkmoot_core::journal::Store;
use folkmoot_host::{Member, ModelReply, PluginOptions, Team, async_trait};
use folkmoot_store::{PostgresStore, SqliteStore};

use crate::support::*;
use harness::{CrashTest, effect_calls};

#[tokio::test]
async fn with_repeatable_tools_a_crash_changes_nothing() -> anyhow::Result<()> {
    let test = CrashTest::with_repeatable_tool(store()?);
    test.crash_after_each_write("plugins", &team_with_plugins(&test).await?).await
}

#[tokio::test]
async fn with_other_tools_no_call_is_made_twice() -> anyhow::Result<()> {
    let test = CrashTest::new(store()?);
    test.crash_after_each_write("plugins", &team_with_plugins(&test).await?).await
}

#[tokio::test]
async fn a_run_on_workers_is_the_same_as_a_run_in_one_process() -> anyhow::Result<()> {
    let test = CrashTest::new(store()?);
    test.compare_with_workers("plugins", &team_with_plugins(&test).await?).await
}

async fn team_with_plugins(test: &CrashTest) -> anyhow::Result<Team> {
    let plugin = host().plugin(probe(), PluginOptions::default()).await?;
    let asker =
        talker("asker").with_instructions("ask").with_agent(plugin.agent().expect("an agent"));
    let asker = plugin.tools().fold(asker, Member::with_tool);
    let replies = (1..9).flat_map(|n| [effect_calls(n), ModelReply::new(format!("b {n}"))]);
    let team = team([asker, scripted("b", replies).with_tool(test.tool())])
        .selector(plugin.selector().expect("a selector"))
        .repeatable("add")
        .max_turns(3);
    Ok(team.build()?)
}

fn store() -> anyhow::Result<Arc<dyn Store>> {
    Ok(match test_database() {
        Some(url) => Arc::new(PostgresStore::new(&url)?),
        None => Arc::new(SqliteStore::in_memory()),
    })
}
