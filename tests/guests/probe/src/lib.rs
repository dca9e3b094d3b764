//! A plugin for tests, which has every role and carries out the orders that a test gives it.
//!
//! The tool `obey` takes its order from its arguments, the agent from its instructions, and the
//! selector and the hook from the task.

mod orders;

use folkmoot_sdk::{
    Choice, Moment, Request, Result, Selection, ToolCall, Turn, Value, Verdict, agent, hook, json,
    log, selector, tool,
};

/// Adds two numbers.
#[tool]
fn add(a: u32, b: u32) -> u64 {
    u64::from(a) + u64::from(b)
}

/// Says who calls, under which key, and for whom.
#[tool]
fn whoami(call: &ToolCall) -> Value {
    json!([call.caller, call.idempotency_key, call.user, call.session])
}

/// Does one thing that a plugin should not get away with.
#[tool]
fn obey(order: &str) -> Result<String> {
    orders::execute(order)
}

#[agent]
fn take_turn(turn: &Turn) -> Result<String> {
    let chat = turn.chat();
    let count = chat.state::<u32>("turns")?.unwrap_or(0) + 1;
    chat.set_state("turns", count)?;
    match turn.instructions().as_str() {
        "user" => Ok(json!([chat.user(), chat.session()]).to_string()),
        "describe" => {
            let tools: Vec<_> = turn.tools().into_iter().map(|tool| tool.name).collect();
            let members: Vec<_> = chat.members().into_iter().map(|member| member.name).collect();
            let sources: Vec<_> = chat.messages().map(|message| message.source).collect();
            log::info(format!("turn {count}"));
            let description = json!({
                "name": turn.name(), "count": count, "tools": tools,
                "members": members, "sources": sources,
            });
            Ok(description.to_string())
        }
        "ask" => {
            let sum = turn.call_tool("add", json!({ "a": 2, "b": 3 }))?;
            let request = Request::new()
                .instructions("Be brief.")
                .transcript()
                .assistant("Yes?")
                .user(sum)
                .tools();
            Ok(turn.ask(request)?.to_uppercase())
        }
        order if order.starts_with("relay ") => {
            turn.ask(Request::new().user(orders::execute(&order[6..])?))
        }
        order if order.starts_with("call ") => {
            let (tool, arguments) =
                order[5..].split_once(' ').ok_or("call what, and with what?")?;
            turn.call_tool(tool, arguments.parse::<Value>()?)
        }
        "keep calling" => {
            (0..).try_fold(String::new(), |_, a| turn.call_tool("add", json!({ "a": a, "b": 0 })))
        }
        "keep too much" => chat.set_state("big", "x".repeat(2 << 20)).map(|()| "kept".into()),
        "crash once" if chat.messages().len() == 1 => orders::execute("crash"),
        "crash once" => Ok(count.to_string()),
        order => orders::execute(order),
    }
}

/// Each line of the task is the order for one turn.
#[selector]
fn select(selection: &Selection) -> Result<Choice> {
    let chat = selection.chat();
    let task = chat.messages().next().ok_or("no task")?.text;
    let order = task.lines().nth(chat.last().turn as usize).unwrap_or("defer");
    let asked = chat.state::<u32>("asked")?.unwrap_or(0) + 1;
    chat.set_state("asked", asked)?;
    selection.explain(&format!("#{asked} of {}", selection.candidates().join(",")));
    let mut words = order.split(' ').map(String::from);
    Ok(match words.next().as_deref() {
        Some("speak") => Choice::Speak(words.collect()),
        Some("narrow") => Choice::Narrow(words.collect()),
        Some("defer") => Choice::Defer,
        Some("end") => Choice::End,
        Some("ask") => {
            let times = words.next().as_deref().unwrap_or("1").parse()?;
            choose_by_model(selection, times)?
        }
        _ => Choice::speaker(orders::execute(order)?),
    })
}

/// Asks the model this many times. The first word of its last reply names the speaker.
fn choose_by_model(selection: &Selection, times: u32) -> Result<Choice> {
    let mut reply = String::new();
    for number in 1..=times {
        let question = format!("Question {number}: {}?", selection.candidates().join(" or "));
        let request = Request::new().instructions("Name one.").transcript().user(question);
        reply = selection.ask(request)?;
    }
    log::info(&reply);
    Ok(Choice::speaker(reply.split(' ').next().unwrap_or_default()))
}

#[hook(BeforeTool)]
fn guard(moment: &Moment) -> Result<Verdict> {
    let task = moment.chat.messages().next().ok_or("no task")?.text;
    let summary = format!("{:?} {:?} {}", moment.member, moment.tool, moment.texts.concat());
    log::info(&summary);
    Ok(match task.as_str() {
        "rewrite" => Verdict::Rewrite(vec![moment.texts[0].replace('6', "8")]),
        "block" => Verdict::Block(summary),
        "answer" => Verdict::Answer("42".into()),
        "end" => Verdict::End("enough".into()),
        order => orders::execute(order).map(|_| Verdict::Proceed)?,
    })
}
