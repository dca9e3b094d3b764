//! Times a turn on the store that `FOLKMOOT_STORE` names, with a scripted model that never waits.
//! If `TEMPORAL_ADDRESS` is set, the turns go through that server to a worker in this process.

use std::{env, process, time::Instant};

use folkmoot_host::{Host, Member, Scripted, Team, Temporal};
use futures_util::future::join_all;

const TURNS: u32 = 100;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    anyhow::ensure!(
        env::var_os("FOLKMOOT_STORE").is_some(),
        "set FOLKMOOT_STORE to a store that may be filled"
    );
    let script = (0..TURNS)
        .fold(Scripted::new(), |script, turn| script.says("ann", format!("{turn:.<500}")));
    let team = Team::builder("bench")
        .member(Member::new("ann").with_model(script))
        .max_turns(TURNS)
        .build()?;
    let Ok(address) = env::var("TEMPORAL_ADDRESS") else {
        return measure(&Host::new()?, &team).await;
    };
    let temporal =
        Temporal::builder(address).task_queue(format!("bench-{}", process::id())).connect().await?;
    let host = Host::builder().temporal(temporal.clone()).build()?;
    let worker_team = team.clone();
    let worker = host.worker(temporal, move |_| Some(worker_team.clone()));
    let mut result = Ok(());
    worker.run_until(async { result = measure(&host, &team).await }).await?;
    result
}

async fn measure(host: &Host, team: &Team) -> anyhow::Result<()> {
    host.run(team, "Warm up.").finish().await;
    println!("| Chats at once | Turns a second |\n|---|---|");
    for chats in [1, 100] {
        let started = Instant::now();
        let mut rounds = 0;
        while started.elapsed().as_secs() < 3 {
            rounds += 1;
            let outcomes = join_all((0..chats).map(|_| host.run(team, "Talk.").finish())).await;
            anyhow::ensure!(
                outcomes.iter().all(|outcome| outcome.turns == TURNS),
                "a run ended early"
            );
        }
        println!(
            "| {chats} | {:.0} |",
            f64::from(rounds * chats * TURNS) / started.elapsed().as_secs_f64()
        );
    }
    Ok(())
}
