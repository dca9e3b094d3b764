//! Measures the size of a long run's store, and the time from a resume to its next model call.

mod timing;

use std::{fs, path::Path};

use folkmoot_host::{Host, Member, ResumeOptions, Scripted, StopKind, Team};

use timing::median;

/// The team's script ends after `turns`, so the next model call fails at once and ends the run.
fn team(turns: usize) -> anyhow::Result<Team> {
    let names = ["ann", "bob"];
    let script = (0..turns).fold(Scripted::new(), |script, turn| {
        script.says(names[turn % 2], format!("{turn:.<500}"))
    });
    let mut team = Team::builder("long").max_turns(u32::MAX);
    for name in names {
        team = team.member(Member::new(name).with_model(script.clone()));
    }
    Ok(team.build()?)
}

/// Resumes the run with a new host, as a new process would.
async fn resume(store: &Path, team: &Team, id: &str) -> anyhow::Result<StopKind> {
    let host = Host::builder().store(store).build()?;
    Ok(host.resume(team, host.recording(id).await?, ResumeOptions::new())?.finish().await.stop.kind)
}

/// Prints the table's row for a run of this many turns.
async fn measure(turns: usize) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let store = folder.path().join("runs.db");
    let team = team(turns)?;
    let run = Host::builder().store(&store).build()?.run(&team, "Talk.");
    let id = run.id().to_owned();
    anyhow::ensure!(run.finish().await.turns as usize == turns, "the run ended early");
    let size = bytesize::ByteSize(fs::metadata(&store)?.len());
    let reaches_model =
        async || resume(&store, &team, &id).await.is_ok_and(|stop| stop == StopKind::Error);
    let time = median(15, reaches_model).await?;
    println!("| {turns} | {size} | {time:.1?} |");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    println!("| Turns | Store | Resume |\n|---|---|---|");
    for turns in [250, 1000, 4000] {
        measure(turns).await?;
    }
    Ok(())
}
