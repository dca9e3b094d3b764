//! For each language's scaffolded tool, prints its size, the time to build it, and a warm call.
//!
//! Arguments choose languages by name. `CALLS` sets how many calls are timed.

mod timing;

use std::{env, fs, io::Write as _, path::Path, time::Instant};

use bytesize::ByteSize;
use folkmoot_host::Host;
use folkmoot_scaffold::{Language, Project, Role, Toolchains};
use serde_json::json;

use timing::median;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let calls = env::var("CALLS").map_or(Ok(2001), |count| count.parse())?;
    let chosen: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| Language | Size | First build | Build after an edit | First load | Warm call |");
    println!("|---|---|---|---|---|---|");
    for language in Language::ALL {
        if chosen.is_empty() || chosen.iter().any(|name| name == language.name()) {
            measure(language, calls).await?;
        }
    }
    Ok(())
}

async fn measure(language: Language, calls: usize) -> anyhow::Result<()> {
    let host = Host::new()?;
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("shout");
    let out = scratch.path().join("plugins");
    let project = Project::create(&folder, language, Role::Tool)?;
    let on_install = |name: &str| eprintln!("The first build includes installing {name}.");
    let toolchains = Toolchains::new(host.cache()?, on_install);

    let started = Instant::now();
    project.build(&out, &toolchains)?;
    let first_build = started.elapsed();

    edit(&folder, language)?;
    let started = Instant::now();
    let component = project.build(&out, &toolchains)?;
    let second_build = started.elapsed();

    // An empty custom section with a new name keeps the cache from having the compiled code.
    let size = ByteSize(fs::metadata(&component)?.len());
    let name = getrandom::u64()?.to_string();
    let length = u8::try_from(name.len())?;
    let section = [&[0, length + 1, length], name.as_bytes()].concat();
    fs::File::options().append(true).open(&component)?.write_all(&section)?;
    let started = Instant::now();
    let tools = host.tools(&out).await?;
    let load = started.elapsed();

    let arguments = json!({ "text": "ha", "times": 2 });
    let call = median(calls, async || {
        let output = tools.call("shout", &arguments, |_, _| {}).await;
        output.is_some_and(|output| output.content.text() == "HAHA")
    })
    .await?;
    println!(
        "| {language} | {size} | {first_build:.1?} | {second_build:.1?} | {load:.1?} | {call:.2?} |"
    );
    Ok(())
}

/// Changes a string in the tool, so that its code has to be compiled again.
fn edit(folder: &Path, language: Language) -> anyhow::Result<()> {
    let files = ["src/lib.rs", "plugin.py", "plugin.js", "plugin.go", "plugin.c"];
    let Some(path) = files.map(|file| folder.join(file)).into_iter().find(|path| path.exists())
    else {
        anyhow::bail!("the source of the {language} scaffold is not known");
    };
    Ok(fs::write(&path, fs::read_to_string(&path)?.replace("nothing to say", "nothing to shout"))?)
}
