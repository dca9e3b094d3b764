//! In a session of many runs, a team with a narrow view reads only the latest ones.

use folkmoot_core::{
    builtin::{GetState, SetState},
    model::View,
    run::RunOptions,
    types::ModelReply,
};
use serde_json::json;

use crate::support::*;

/// A replay reads the whole session, and diverges if a request differs from the one that was sent.
#[tokio::test]
async fn reading_only_the_latest_runs_changes_no_request() -> anyhow::Result<()> {
    let views = [
        View::new().last(3),
        View::new().last(50),
        View::new().tokens(200),
        View::new().last(4).summary_by(Scripted::saying(&["So far."; 9])),
    ];
    let host = TestHost::new();
    for (session, view) in views.into_iter().enumerate() {
        let team_with = |replies: Vec<ModelReply>| {
            let ann = scripted("ann", replies).with_tool(GetState).with_tool(SetState);
            team([ann.with_view(view.clone())]).max_turns(1).build()
        };
        let task = |number| RunOptions::new(format!("Task {number}.")).session(session.to_string());
        let set = call("set_state", json!({ "key": "first", "value": true }));
        host.run(&team_with(vec![set, ModelReply::new("Set.")])?, task(0)).await;

        let chatting = team_with(vec![ModelReply::new("Some words of ann's."); 2])?;
        for number in 1..70 {
            let run = host.run(&chatting, task(number)).await;
            if number % 16 <= 1 {
                let replay = host.replay(&chatting, run.id()).await;
                assert_eq!(replay.stop(), "turns", "{view:?}, run {number}");
            }
        }

        let get = call("get_state", json!({ "key": "first" }));
        let reading = team_with(vec![get.clone(), get, ModelReply::new("Read.")])?;
        assert_eq!(host.run(&reading, task(70)).await.results()[0], "true");
    }
    Ok(())
}
