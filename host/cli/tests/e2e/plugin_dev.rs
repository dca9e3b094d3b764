//! `plugin dev`.

use std::{fs, io::Write as _, process::Stdio};

use crate::support::*;

const SOURCE: &str = "
use folkmoot_sdk::{Result, Value, log, settings, tool};

/// Greets.
#[tool]
fn greet(index: usize) -> Result<String> {
    log::debug(\"greeting\");
    Ok(format!(\"Hello, {} from {}\", name(index), settings::<Value>()?[\"town\"]))
}

fn name(index: usize) -> &'static str {
    [\"Ann\", \"Bob\"][index]
}
";

const TEAM: &str = "
max_turns = 1
agents = [{ name = 'ann', tools = ['greet'] }]
plugins.greeter.settings.town = 'York'";

const SCRIPT: &str = "replies = [
    { agent = 'ann', calls = [{ name = 'greet', arguments = { index = 1 } }] },
    { agent = 'ann', text = 'I have greeted him.' },
]";

#[test]
fn each_save_is_built_and_called_and_a_failed_build_keeps_the_last_component() -> anyhow::Result<()>
{
    let project = Project::scripted(TEAM, SCRIPT);
    assert_succeeds(&mut project.command(&["plugin", "new", "greeter", "--lang", "rust"]));
    project.write("greeter/src/lib.rs", SOURCE);
    let arguments =
        ["plugin", "dev", "greeter", "--team", ".", "--call", "greet", r#"{"index":0}"#];
    let mut command = project.command_with_own_env(&arguments);
    command.env("FOLKMOOT_CACHE", project.path("cache"));
    let mut dev = Daemon::start_with_stdin(with_shared_target_dir(&mut command), Stdio::piped());
    let mut keyboard = dev.take_stdin();
    dev.wait_for_output("Hello, Ann from \"York\"");
    assert_has(dev.output(), "greet {\"index\":0}\n  debug: greeting\n  returned in ");

    let component = fs::read(project.path("plugins/greeter.wasm"))?;
    if let Ok(home) = std::env::var("HOME") {
        assert_lacks(String::from_utf8_lossy(&component), &format!("{home}/"));
    }
    project.write("greeter/src/lib.rs", SOURCE.replace("name(index)", "nobody(index)"));
    dev.wait_for_output("The component is unchanged");
    assert_has(dev.output(), "cannot find function `nobody`");
    assert!(fs::read(project.path("plugins/greeter.wasm"))? == component);

    writeln!(keyboard, "greet {{\ngret\ngreet {{\"index\": 2}}")?;
    dev.wait_for_output("failed in ");
    assert_has(dev.output(), "the arguments are not JSON");
    assert_has(dev.output(), "there is no tool `gret`");
    assert_has(dev.output(), "name at src/lib.rs:12\n    greet at src/lib.rs:8\n  failed in ");

    project.write("greeter/src/lib.rs", SOURCE.replace("\"Bob\"", "\"Bob\", \"Cy\""));
    dev.wait_for_output("Hello, Cy from \"York\"");
    project.write_scripted(&TEAM.replace("York", "Hull"));
    dev.wait_for_output("Hello, Cy from \"Hull\"");
    writeln!(keyboard, "/run Greet Bob.")?;
    dev.wait_for_output("I have greeted him.");
    assert_has(dev.output(), "Hello, Bob from \"Hull\"");
    assert_eq!(dev.output().matches("Building.").count(), 3, "{}", dev.output());

    let mut compiled_count = 0;
    for folder in fs::read_dir(project.path("cache/compiled"))? {
        let files = fs::read_dir(folder?.path())?.flatten();
        compiled_count +=
            files.filter(|file| file.path().extension() == Some("cwasm".as_ref())).count();
    }
    assert_eq!(compiled_count, 1);
    Ok(())
}

#[test]
fn wrong_arguments_are_refused_before_a_build() {
    let project = Project::new();
    assert_succeeds(&mut project.command(&["plugin", "new", "mine", "--lang", "rust"]));
    let dev = |more: &[&str]| project.cli(&[&["plugin", "dev", "mine"], more].concat());
    dev(&["--call", "shout", "{"]).assert_fails(2, "the arguments are not JSON");
    dev(&["--team", "missing"]).assert_fails(2, "there is no team file missing");
    dev(&["--task", "Begin."]).assert_fails(2, "--team");
    project.cli(&["plugin", "dev", "missing"]).assert_fails(2, "missing is not a folder");
}
