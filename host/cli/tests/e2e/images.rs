//! Images from the task, a tool and the sandbox.

use folkmoot_host::{
    FnTool, Hook, HookError, Member, ModelReply, Moment, Point, Profile, Provider, RunCode,
    SandboxOptions, Scripted, Verdict, message::Image, team::AfterTools,
};
use serde_json::{Map, Value, json};

use crate::{
    providers::mock::{Answer, Mock, say},
    support::*,
};

fn camera(data: &'static str) -> FnTool {
    FnTool::new("look", "", move |_: Map<String, Value>| {
        std::future::ready(Ok::<_, String>(format!("data:image/png;base64,{data}")))
    })
}

#[tokio::test]
async fn a_tools_image_reaches_every_provider_that_can_see() {
    for provider in Provider::all() {
        let mock = Mock::new(provider, [Answer::Say("", vec![("look", json!({}))]), say("A dot.")]);
        let captured = run_team(
            team([mock.member("ann", |model| model).with_tool(camera(PIXEL))]).max_turns(1),
        )
        .await;
        assert_eq!(
            (captured.said(), captured.results()),
            (vec!["A dot."], vec!["[An image.]"]),
            "{provider}: {captured:?}"
        );
        assert_eq!(
            captured.all("tool_result")[0]["images"],
            json!([{ "media_type": "image/png", "data": PIXEL }])
        );
        assert_eq!(mock.requests()[1].to_string().matches(PIXEL).count(), 1, "{provider}");
    }
}

#[tokio::test]
async fn a_model_that_cannot_see_or_a_broken_image_gets_a_note() {
    let mut no_vision = Profile::default();
    no_vision.vision = Some(false);
    for (profile, data, note) in [
        (no_vision, PIXEL, "You cannot see the images"),
        (Profile::default(), "AAAA", "it is not a PNG"),
    ] {
        let script = Scripted::new()
            .replies("ann", call("look", json!({})))
            .says("ann", "Hm.")
            .profile(profile);
        let captured = run_team(
            team([Member::new("ann").with_model(script).with_tool(camera(data))]).max_turns(1),
        )
        .await;
        let sent = captured.requests[1].to_string();
        assert!(sent.contains(note) && !sent.contains(data), "{sent}");
    }
}

#[test]
fn attached_files_join_the_task_and_are_stored_with_it() -> anyhow::Result<()> {
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'ann' }]",
        "replies = [{ agent = 'ann', text = 'Seen.' }]",
    );
    let pixel = Image::from_base64(PIXEL)?.to_bytes();
    project.write("misnamed.jpg", &pixel);
    project.write("notes.txt", "\u{feff}one\r\ntwo\r\n");
    let captured =
        project.events(&["run", ".", "Look.", "--attach", "misnamed.jpg", "--attach", "notes.txt"]);
    let task = captured.all("message")[0];
    assert_eq!(
        json!([task["content"], task["images"][0]["media_type"]]),
        json!(["Look.\n\n[The file notes.txt:]\none\ntwo", "image/png"])
    );
    assert_has(project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout, PIXEL);
    assert_has(project.cli(&["runs", "list"]).stdout, ": Look. [The file");

    for (bytes, reason) in [
        (b"%PDF\xff".to_vec(), "nor UTF-8 text"),
        ([pixel, vec![0; 5 << 20]].concat(), "the limit of 5 MiB"),
    ] {
        project.write("bad", bytes);
        project.cli(&["run", ".", "Look.", "--attach", "bad"]).assert_fails(2, reason);
    }
    project.write("team.toml", "agents = [{ name = 'ann' }]\nmodels.default = { provider = 'ollama', model = 'm', vision = false }");
    project
        .cli(&["run", ".", "Look.", "--attach", "misnamed.jpg"])
        .assert_fails(2, "nobody could see");
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_chart_that_code_draws_is_shown_to_its_model() {
    let code = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.savefig('chart.png')\nopen('fake.png', 'w').write('no')";
    let ann =
        scripted("ann", [call("run_code", json!({ "code": code })), ModelReply::new("It rises.")]);
    let captured = run_team(
        team([ann.with_tool(RunCode::new(sandbox(SandboxOptions::default()).await))]).max_turns(1),
    )
    .await;
    assert_eq!(
        captured.requests[1].to_string().matches("data:image/png;base64,iVBOR").count(),
        1,
        "{:?}",
        captured.results()
    );
}

#[test]
#[ignore = "needs the Python runtime"]
fn an_attachment_overwrites_nothing_in_a_named_workspace() -> anyhow::Result<()> {
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'ann', tools = ['run_code'] }]",
        "replies = [{ agent = 'ann', text = 'Seen.' }]",
    );
    project.write("sales.csv", "mine");
    project.write("inbox/sales.csv", "theirs");
    let run = |file| project.events(&["run", ".", "Look.", "--workspace", ".", "--attach", file]);
    assert_eq!(run("sales.csv").stop(), "turns");
    assert_has(run("inbox/sales.csv").detail(), "has another file of that name");
    assert_eq!(std::fs::read_to_string(project.path("sales.csv"))?, "mine");
    Ok(())
}

struct Shout;

#[folkmoot_host::async_trait]
impl Hook for Shout {
    fn name(&self) -> &str {
        "shout"
    }

    fn watches(&self, point: Point) -> bool {
        matches!(point, Point::AfterTool | Point::AfterTurn)
    }

    async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError> {
        Ok(Verdict::Rewrite(vec![format!("{}!", moment.texts()[0])]))
    }
}

#[tokio::test]
async fn a_hooks_rewrite_keeps_the_images_and_replays() -> anyhow::Result<()> {
    let ann = scripted("ann", [call("look", json!({}))]).with_tool(camera(PIXEL));
    let team = team([ann.after_tools(AfterTools::Result)]).hook(Shout).max_turns(1).build()?;
    let host = host();
    let captured = run_on(&host, &team, "Look.".into()).await;
    let message = captured.all("message")[1];
    assert_eq!(
        json!([message["content"], message["images"][0]["data"]]),
        json!(["[An image.]!!", PIXEL])
    );
    let replayed = CapturedRun::of(host.replay(&team, host.recording(captured.run()).await?)).await;
    assert_eq!(replayed.all("message")[1], message);
    Ok(())
}
