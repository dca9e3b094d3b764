//! Plugins that other languages' toolchains build against the WIT, with no SDK.

use std::process::Command;

use crate::support::*;

const TEAM: &str = "
pattern = 'selector'
selector = { plugin = 'bare', allow_repeat = true }
models.default = { provider = 'scripted', script = 'script.toml' }
agents = [{ name = 'ann' }, { name = 'guest', plugin = 'bare', tools = ['shout'] }]";

/// Runs the command `build` in the repository, with the component's path as its last argument.
fn check_every_role(build: &str) {
    let project = Project::with_team(TEAM);
    project.write(
        "script.toml",
        "replies = [{ agent = 'guest', text = 'é' }, { agent = 'guest', text = '你 b' }]",
    );
    project.write("plugins/bare.wasm", "");
    let mut words = build.split(' ');
    let mut command = Command::new(words.next().expect("a program"));
    assert_succeeds(
        command.args(words).arg(project.path("plugins/bare.wasm")).current_dir(repository()),
    );

    let captured = Project::output(
        project
            .command(&["run", ".", "Begin.", "--json"])
            .env("FOLKMOOT_CACHE", project.path("cache")),
    )
    .captured_run();
    assert_eq!((captured.said(), captured.stop()), (vec!["1: É", "2: 你 B"], "complete"));
    assert_eq!(captured.texts("speaker_selected", "reason"), ["the last in line"; 2]);
    assert_eq!(captured.log(), "turn 1\nturn 2");
}

#[test]
#[ignore = "needs componentize-py"]
fn python() {
    check_every_role(
        "componentize-py -d wit -w plugin componentize -p tests/guests/python bare -o",
    );
}

#[test]
#[ignore = "needs jco"]
fn javascript_on_quickjs() {
    check_every_role(
        "jco componentize tests/guests/javascript/bare.js -w wit -n plugin --backend qjs --backend-qjs-disable-async -o",
    );
}

#[test]
#[ignore = "needs jco"]
fn javascript_on_starlingmonkey() {
    check_every_role("jco componentize tests/guests/javascript/bare.js -w wit -n plugin -o");
}
