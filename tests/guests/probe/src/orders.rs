//! The orders that every role of the probe understands. Each is a verb and an optional argument.

use std::{
    hash::{BuildHasher as _, RandomState},
    hint::black_box,
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, Instant, SystemTime},
};

use folkmoot_sdk::{Result, Value, http, log, settings, shared};

pub(crate) fn execute(order: &str) -> Result<String> {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let (verb, argument) = order.split_once(' ').unwrap_or((order, ""));
    Ok(match verb {
        "count" => (CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string(),
        "fail" => return Err("as ordered".into()),
        "crash" => panic!("as ordered"),
        "exit" => std::process::exit(1),
        "spin" => loop {
            black_box(());
        },
        "recurse" => recurse(0).to_string(),
        "sleep" => {
            std::thread::sleep(Duration::from_secs(3600));
            "awake".into()
        }
        "hoard" => {
            (0..4096).map(|_| black_box(vec![1_u8; 1 << 20])).collect::<Vec<_>>().len().to_string()
        }
        "flood" => "x".repeat(argument.parse()?),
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
        "read" => std::fs::read_to_string(argument)?,
        "write" => std::fs::write(argument, "written").map(|()| "done".into())?,
        "append" => {
            let mut file = std::fs::File::options().create(true).append(true).open(argument)?;
            std::io::Write::write_all(&mut file, &vec![b'a'; 600_000]).map(|()| "done".into())?
        }
        "extend" => std::fs::File::create(argument)?.set_len(1 << 40).map(|()| "done".into())?,
        "mkdir" => std::fs::create_dir_all(argument).map(|()| "done".into())?,
        "remove" => std::fs::remove_file(argument).map(|()| "done".into())?,
        "move" | "link" | "symlink" => {
            let (old, new) = argument.split_once(' ').ok_or("it needs two paths")?;
            match verb {
                "move" => std::fs::rename(old, new)?,
                "link" => std::fs::hard_link(old, new)?,
                #[expect(deprecated, reason = "WASI's own function is not stable")]
                _ => std::fs::soft_link(old, new)?,
            }
            "done".into()
        }
        "fetch" => http::get(argument).header("authorization", "its own").send()?.text()?,
        "post" => http::request("POST", argument).send()?.text()?,
        "each" => argument.split(", ").map(execute).collect::<Result<Vec<_>>>()?.join(", "),
        "draw" => wasip2::random::random::get_random_u64().to_string(),
        "wait" => {
            let started = Instant::now();
            for _ in 0..20_000 {
                black_box(Instant::now());
            }
            let busy = Instant::now();
            while busy.elapsed() < Duration::from_millis(30) {}
            started.elapsed().as_nanos().to_string()
        }
        "hold" => {
            let (megabytes, next) =
                argument.split_once(' ').ok_or("hold how much, and do what?")?;
            let _held: Vec<_> =
                (0..megabytes.parse()?).map(|_: u32| black_box(vec![1_u8; 1 << 20])).collect();
            execute(next)?
        }
        "settings" => settings::<Value>()?.to_string(),
        "tally" => {
            let tally = shared::get::<u32>("tally")?.unwrap_or(0) + 1;
            shared::set("tally", tally)?;
            if argument.is_empty() { tally.to_string() } else { execute(argument)? }
        }
        "connect" => format!("{:?}", std::net::TcpStream::connect(argument)?),
        "observe" => format!(
            "{:?} {}",
            SystemTime::UNIX_EPOCH.elapsed()?.as_nanos(),
            RandomState::new().hash_one(0)
        ),
        _ => return Err(format!("no such order: {order}").into()),
    })
}

fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { black_box(recurse(black_box(depth + 1))) + 1 }
}
