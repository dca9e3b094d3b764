//! Times how soon a long run that is resumed asks its model again, and weighs its store.

mod timing;

use std::{fs, path::Path, time::Duration};

use folkmoot_host::{Host, Member, ResumeOptions, Scripted, StopKind, Team};

use timing::median;

/// Its script ends after `turns`, so the next model call fails at once and ends the run.
fn team(turns: usize) -> anyhow::Result<Team> {
    let names = ["ann", "bob"];
    let script = (0..turns).fold(Scripted::new(), |script, turn| {
        script.says(names[turn % 2], format!("{turn:.<500}"))
    });
    let team = names.into_iter().map(|name| Member::new(name).with_model(script.clone()));
    Ok(team
        .fold(Team::builder("long"), |team, member| team.member(member))
        .max_turns(u32::MAX)
        .build()?)
}

/// With a new host, as a new process would have.
async fn resume(store: &Path, team: &Team, id: &str) -> anyhow::Result<StopKind> {
    let host = Host::builder().store(store).build()?;
    Ok(host.resume(team, host.recording(id).await?, ResumeOptions::new())?.finish().await.stop.kind)
}

async fn measure(turns: usize) -> anyhow::Result<(u64, Duration)> {
    let folder = tempfile::tempdir()?;
    let (store, team) = (folder.path().join("runs.db"), team(turns)?);
    let run = Host::builder().store(&store).build()?.run(&team, "Talk.");
    let id = run.id().to_owned();
    anyhow::ensure!(run.finish().await.turns as usize == turns, "the run ended early");
    let size = fs::metadata(&store)?.len();
    Ok((
        size,
        median(15, async || {
            resume(&store, &team, &id).await.is_ok_and(|stop| stop == StopKind::Error)
        })
        .await?,
    ))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    println!("| Turns | Store | Resume |\n|---|---|---|");
    for turns in [250, 1000, 4000] {
        let (size, time) = measure(turns).await?;
        println!("| {turns} | {} | {time:.1?} |", bytesize::ByteSize(size));
    }
    Ok(())
}
