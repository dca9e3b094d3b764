//! A plugin that does as it is told. Its tool takes orders from its arguments, its agent from its
//! instructions, and its selector and hook from the task.

use std::{
    hash::{BuildHasher as _, RandomState},
    hint::black_box,
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, Instant, SystemTime},
};

use folkmoot_sdk::{
    Choice, Moment, Request, Result, Selection, ToolCall, Turn, Value, Verdict, agent, hook, http,
    json, log, selector, settings, shared, tool,
};

/// Adds two numbers.
#[tool]
fn add(a: u32, b: u32) -> u64 {
    u64::from(a) + u64::from(b)
}

/// Says who calls, and under which key.
#[tool]
fn whoami(call: &ToolCall) -> [String; 2] {
    [call.caller.clone(), call.idempotency_key.clone()]
}

/// Does one thing that a plugin should not get away with.
#[tool]
fn obey(order: &str) -> Result<String> {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let (verb, object) = order.split_once(' ').unwrap_or((order, ""));
    Ok(match verb {
        "count" => (CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string(),
        "fail" => return Err("as ordered".into()),
        "crash" => panic!("as ordered"),
        "exit" => std::process::exit(1),
        "spin" => loop {
            black_box(());
        },
        "recurse" => depth(0).to_string(),
        "sleep" => {
            std::thread::sleep(Duration::from_secs(3600));
            "awake".into()
        }
        "hoard" => {
            (0..4096).map(|_| black_box(vec![1_u8; 1 << 20])).collect::<Vec<_>>().len().to_string()
        }
        "flood" => "x".repeat(object.parse()?),
        "chatter" => {
            (0..1000).for_each(log::info);
            println!("to stdout");
            eprintln!("to stderr");
            "done".into()
        }
        "environment" => format!(
            "{:?} {:?}",
            std::env::vars().collect::<Vec<_>>(),
            std::env::args().collect::<Vec<_>>()
        ),
        "read" => std::fs::read_to_string(object)?,
        "write" => std::fs::write(object, "written").map(|()| "done".into())?,
        "append" => {
            let mut file = std::fs::File::options().create(true).append(true).open(object)?;
            std::io::Write::write_all(&mut file, &vec![b'a'; 600_000]).map(|()| "done".into())?
        }
        "extend" => std::fs::File::create(object)?.set_len(1 << 40).map(|()| "done".into())?,
        "mkdir" => std::fs::create_dir_all(object).map(|()| "done".into())?,
        "remove" => std::fs::remove_file(object).map(|()| "done".into())?,
        "move" | "link" | "symlink" => {
            let (old, new) = object.split_once(' ').ok_or("it needs two paths")?;
            match verb {
                "move" => std::fs::rename(old, new)?,
                "link" => std::fs::hard_link(old, new)?,
                #[expect(deprecated, reason = "WASI's own function is not stable")]
                _ => std::fs::soft_link(old, new)?,
            }
            "done".into()
        }
        "fetch" => http::get(object).header("authorization", "its own").send()?.text()?,
        "post" => http::request("POST", object).send()?.text()?,
        "each" => object.split(", ").map(obey).collect::<Result<Vec<_>>>()?.join(", "),
        "draw" => wasip2::random::random::get_random_u64().to_string(),
        "wait" => {
            let began = Instant::now();
            (0..20_000).for_each(|_| _ = black_box(Instant::now()));
            let busy = Instant::now();
            while busy.elapsed() < Duration::from_millis(30) {}
            began.elapsed().as_nanos().to_string()
        }
        "hold" => {
            let (megabytes, next) = object.split_once(' ').ok_or("hold how much, and do what?")?;
            let _held: Vec<_> =
                (0..megabytes.parse()?).map(|_: u32| black_box(vec![1_u8; 1 << 20])).collect();
            obey(next)?
        }
        "settings" => settings::<Value>()?.to_string(),
        "tally" => {
            let tally = shared::get::<u32>("tally")?.unwrap_or(0) + 1;
            shared::set("tally", tally)?;
            if object.is_empty() { tally.to_string() } else { obey(object)? }
        }
        "connect" => format!("{:?}", std::net::TcpStream::connect(object)?),
        "observe" => format!(
            "{:?} {}",
            SystemTime::UNIX_EPOCH.elapsed()?.as_nanos(),
            RandomState::new().hash_one(0)
        ),
        _ => return Err(format!("no such order: {order}").into()),
    })
}

fn depth(so_far: u64) -> u64 {
    if so_far == u64::MAX { 0 } else { black_box(depth(black_box(so_far + 1))) + 1 }
}

#[agent]
fn take_turn(turn: &Turn) -> Result<String> {
    let chat = turn.chat();
    let count = chat.state::<u32>("turns")?.unwrap_or(0) + 1;
    chat.set_state("turns", count)?;
    match turn.instructions().as_str() {
        "describe" => {
            let tools: Vec<_> = turn.tools().into_iter().map(|tool| tool.name).collect();
            let members: Vec<_> = chat.members().into_iter().map(|member| member.name).collect();
            let heard: Vec<_> = chat.messages().map(|message| message.source).collect();
            log::info(format!("turn {count}"));
            Ok(json!({ "name": turn.name(), "count": count, "tools": tools, "members": members, "heard": heard }).to_string())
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
        order if order.starts_with("relay ") => turn.ask(Request::new().user(obey(&order[6..])?)),
        order if order.starts_with("call ") => {
            let (tool, arguments) =
                order[5..].split_once(' ').ok_or("call what, and with what?")?;
            turn.call_tool(tool, arguments.parse::<Value>()?)
        }
        "pester" => {
            (0..).try_fold(String::new(), |_, a| turn.call_tool("add", json!({ "a": a, "b": 0 })))
        }
        "keep too much" => chat.set_state("big", "x".repeat(2 << 20)).map(|()| "kept".into()),
        "crash once" if chat.messages().len() == 1 => obey("crash"),
        "crash once" => Ok(count.to_string()),
        order => obey(order),
    }
}

/// The task has a line for each turn.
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
        _ => Choice::speaker(obey(order)?),
    })
}

#[hook(BeforeTool)]
fn guard(moment: &Moment) -> Result<Verdict> {
    let task = moment.chat.messages().next().ok_or("no task")?.text;
    let seen = format!("{:?} {:?} {}", moment.member, moment.tool, moment.texts.concat());
    log::info(&seen);
    Ok(match task.as_str() {
        "rewrite" => Verdict::Rewrite(vec![moment.texts[0].replace('6', "8")]),
        "block" => Verdict::Block(seen),
        "answer" => Verdict::Answer("42".into()),
        "end" => Verdict::End("enough".into()),
        order => obey(order).map(|_| Verdict::Proceed)?,
    })
}
