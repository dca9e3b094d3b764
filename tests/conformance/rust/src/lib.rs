//! The plugin that ../../README.md specifies.

#[cfg(test)]
mod tests;

use folkmoot_sdk::{
    Chat, Choice, Content, Image, Moment, Point, Request, Result, Selection, ToolCall, Turn, Value,
    Verdict, agent, hook, http, json, log, selector, settings, shared, tool,
};

/// Says who called.
#[tool]
fn echo(
    /// What to say back.
    text: &str,
    call: &ToolCall,
) -> Result<Value> {
    if text.is_empty() {
        return Err("no text".into());
    }
    Ok(json!({
        "text": text,
        "caller": call.caller,
        "user": call.user,
        "session": call.session,
        "keyed": !call.idempotency_key.is_empty(),
    }))
}

/// Returns the settings.
#[tool]
fn configured() -> Result<Value> {
    settings()
}

/// Sets a key of the shared state.
#[tool]
fn swap(key: &str, value: i64) -> Result<Value> {
    let was = shared::get::<Value>(key)?;
    shared::set(key, value)?;
    Ok(json!({ "was": was }))
}

/// Logs at every level.
#[tool]
fn report(text: &str) -> &'static str {
    log::debug(text);
    log::info(text);
    log::warn(text);
    log::error(text);
    "logged"
}

/// Sends a request.
#[tool]
fn send(method: &str, url: &str, body: &str) -> Result<Value> {
    let response = http::request(method, url).header("x-question", "why").body(body).send()?;
    Ok(json!({
        "status": response.status,
        "answer": response.header("x-answer"),
        "body": str::from_utf8(&response.body)?,
    }))
}

/// Fetches an image.
#[tool]
fn download(url: &str) -> Result<Content> {
    let response = http::get(url).send()?;
    let media_type = response.header("content-type").ok_or("it has no type")?.to_owned();
    Ok(Content::from("downloaded").with_images([Image::new(media_type, response.body)]))
}

/// Fails as a bug would.
#[tool]
fn crash() -> String {
    explode(&[])
}

fn explode(words: &[&str]) -> String {
    words[3].into() // the line that fails
}

#[selector]
fn choose(selection: &Selection) -> Result<Choice> {
    let chat = selection.chat();
    let calls = chat.state::<u32>("calls")?.unwrap_or(0) + 1;
    chat.set_state("calls", calls)?;
    let last = chat.last();
    selection.explain(&format!("call {calls} after {}", last.source));
    match last.turn {
        0 => Ok(Choice::speaker(selection.candidates().last().ok_or("no candidate")?)),
        1 => {
            let request = Request::new()
                .instructions("Give a number.")
                .user_with_images("Who is next?", task_images(chat));
            let index: usize = selection.ask(request)?.parse()?;
            Ok(Choice::Narrow(vec![chat.members().remove(index).name]))
        }
        _ => Ok(Choice::End),
    }
}

#[agent]
fn speak(turn: &Turn) -> Result<Content> {
    let chat = turn.chat();
    if chat.state("spoke")? == Some(true) {
        return Err("once is enough".into());
    }
    chat.set_state("spoke", true)?;
    shared::set("note", [1])?;
    let user = chat.user().unwrap_or_default();
    let session = chat.session().unwrap_or_default();
    log::info(format!("{user}/{session}: {} has {}", turn.name(), turn.tools()[0].name));
    if let Err(error) = turn.call_tool("echo", json!({ "text": "" })) {
        log::warn(error);
    }
    let request = Request::new()
        .instructions(turn.instructions())
        .transcript()
        .user("a")
        .assistant("b")
        .user_with_images("c", task_images(chat))
        .tools();
    let echoed = turn.call_tool("echo", json!({ "text": turn.ask(request)? }))?;
    Ok(Content::from(echoed).with_images(task_images(chat)))
}

fn task_images(chat: &Chat) -> impl Iterator<Item = Image> {
    chat.messages().take(1).flat_map(|task| task.images)
}

#[hook(BeforeTool, AfterTool)]
fn guard(moment: &Moment) -> Result<Verdict> {
    if moment.tool.as_deref() != Some("echo") {
        return Ok(Verdict::Proceed);
    }
    let text = &moment.texts[0];
    Ok(match moment.point {
        Point::AfterTool if text.contains("secret") => {
            let settings: Value = settings()?;
            let mask = settings["mask"].as_str().ok_or("there is no mask")?;
            Verdict::Rewrite(vec![text.replace("secret", mask)])
        }
        Point::AfterTool => Verdict::Proceed,
        _ if text.contains("please block") => {
            Verdict::Block(format!("blocked for {}", moment.member.as_deref().unwrap_or_default()))
        }
        _ if text.contains("please answer") => {
            Verdict::Answer(moment.chat.messages().next().ok_or("there is no task")?.text)
        }
        _ if text.contains("please end") => Verdict::End("ended".into()),
        _ if text.contains("please fail") => return Err("the hook failed".into()),
        _ => Verdict::Proceed,
    })
}
