//! A conversation of many runs, of which a team with a narrow view reads only the latest.

use folkmoot_host::*;
use serde_json::json;

use crate::support::*;

/// A replay reads the whole conversation, and holds each request to the one that was sent.
#[tokio::test]
async fn reading_only_the_latest_runs_changes_no_request() -> anyhow::Result<()> {
    let summariser = (0..9).fold(Scripted::new(), |script, _| script.says("ann", "So far."));
    let views = [
        View::new().last(3),
        View::new().last(50),
        View::new().tokens(200),
        View::new().last(4).summary_by(summariser),
    ];
    let host = host();
    for (session, view) in views.into_iter().enumerate() {
        let ann = |replies: Vec<ModelReply>| {
            let ann = scripted("ann", replies).with_tool(GetState).with_tool(SetState);
            team([ann.with_view(view.clone())]).max_turns(1).build()
        };
        let options = |run| RunOptions::new(format!("Task {run}.")).session(session.to_string());
        let set = call("set_state", json!({ "key": "first", "value": true }));
        play_on(&host, &ann(vec![set, ModelReply::new("Set.")])?, options(0)).await;

        let chatting = ann(vec![ModelReply::new("Some words of ann's."); 2])?;
        for run in 1..70 {
            let story = play_on(&host, &chatting, options(run)).await;
            if run % 16 <= 1 {
                let replay = host.replay(&chatting, host.recording(story.run()).await?);
                assert_eq!(Story::of(replay).await.stop(), "turns", "{view:?}, run {run}");
            }
        }
        let get = call("get_state", json!({ "key": "first" }));
        let reading = ann(vec![get.clone(), get, ModelReply::new("Read.")])?;
        assert_eq!(play_on(&host, &reading, options(70)).await.results()[0], "true");
    }
    Ok(())
}

#[test]
fn runs_that_no_model_sees_are_not_read() {
    let team = |context| format!("max_turns = 1\nagents = [{{ name = 'ann', {context} }}]");
    let script = "replies = [{ agent = 'ann', text = 'ok' }]";
    let project = Project::scripted(&team("context = { last = 2 }"), script);
    let run = || project.events(&["run", ".", "Hi.", "--session", "s"]);
    (0..20).for_each(|_| assert_eq!(run().stop(), "turns"));
    let damage = "DELETE FROM records WHERE run = (SELECT min(run) FROM records)";
    project.alter(damage, damage);
    assert_eq!(run().stop(), "turns");
    project.write_scripted(&team("instructions = 'Sees it all.'"));
    assert_has(run().detail(), "is damaged");
}
