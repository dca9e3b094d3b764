use folkmoot_sdk::{
    http::Response,
    log::Level,
    testing::{self, TestChat},
};

use super::*;

fn image() -> Image {
    Image::new("image/png", *b"\x89PNG")
}

fn chat() -> TestChat {
    let chat = TestChat::new(["ann", "guest"], "Begin.");
    chat.attach(image()).for_user("ada", Some("s"));
    chat
}

#[test]
fn a_tool_answers_or_fails() {
    let echo = |text| testing::call_tool("echo", &json!({ "text": text }));
    assert!(echo("hi").is_ok_and(|result| result.contains(r#""text":"hi""#)));
    assert_eq!(echo(""), Err("no text".into()));
}

#[test]
fn settings_and_shared_state() -> Result<()> {
    testing::set_settings(&json!({ "mask": "*" }));
    assert_eq!(configured()?, json!({ "mask": "*" }));
    shared::set("count", 1)?;
    assert_eq!(swap("count", 2)?, json!({ "was": 1 }));
    assert_eq!(shared::get("count")?, Some(2));
    Ok(())
}

#[test]
fn logs() {
    report("hi");
    let levels = [Level::Debug, Level::Info, Level::Warn, Level::Error];
    assert_eq!(testing::take_logs(), levels.map(|level| (level, "hi".into())));
}

#[test]
fn http() -> Result<()> {
    testing::respond(Response::new(404, "gone").with_header("x-answer", "because"));
    let result = send("PUT", "https://site.test/a?b=c", "é")?;
    assert_eq!(result, json!({ "status": 404, "answer": "because", "body": "gone" }));
    let sent = testing::take_requests().remove(0);
    assert_eq!((&*sent.method, &*sent.url), ("PUT", "https://site.test/a?b=c"));
    assert_eq!((&*sent.headers["x-question"], &*sent.body), ("why", "é".as_bytes()));
    assert!(download("https://site.test").is_err());
    Ok(())
}

#[test]
fn an_image() {
    testing::respond(Response::new(200, image().data).with_header("content-type", "image/png"));
    let result = testing::call_tool_with_images("download", &json!({ "url": "https://site.test" }));
    assert_eq!(result, Ok(Content::from("downloaded").with_images([image()])));
}

#[test]
fn the_selector() -> Result<()> {
    let chat = chat();
    assert_eq!(choose(&chat.selection())?, Choice::speaker("guest"));
    chat.say("guest", "Hello.").reply("0");
    assert_eq!(choose(&chat.selection())?, Choice::Narrow(vec!["ann".into()]));
    assert_eq!(chat.reason().as_deref(), Some("call 2 after guest"));
    let request = Request::new().instructions("Give a number.");
    assert_eq!(chat.requests(), [request.user_with_images("Who is next?", [image()])]);
    Ok(())
}

#[test]
fn the_agent() -> Result<()> {
    let chat = chat();
    chat.reply("Yes.").tool("echo", |arguments| testing::call_tool("echo", &arguments));
    let said = speak(&chat.turn("guest"))?;
    assert!(said.text.contains("Yes."));
    assert_eq!(said.images, [image()]);
    let logs = [(Level::Info, "ada/s: guest has echo".into()), (Level::Warn, "no text".into())];
    assert_eq!(testing::take_logs(), logs);
    let start = Request::new().instructions("").transcript().user("a").assistant("b");
    assert_eq!(chat.requests(), [start.user_with_images("c", [image()]).tools()]);
    assert!(speak(&chat.turn("guest")).is_err());
    Ok(())
}

#[test]
fn the_hook() -> Result<()> {
    let verdict = |point, text| {
        let mut moment = chat().moment(point, &[text]);
        moment.member = Some("ann".into());
        moment.tool = Some("echo".into());
        guard(&moment)
    };
    assert_eq!(
        verdict(Point::BeforeTool, "please block")?,
        Verdict::Block("blocked for ann".into())
    );
    testing::set_settings(&json!({ "mask": "*" }));
    assert_eq!(verdict(Point::AfterTool, "a secret")?, Verdict::Rewrite(vec!["a *".into()]));
    Ok(())
}
