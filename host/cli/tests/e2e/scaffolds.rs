//! `plugin new` and `plugin build`, and the SDKs on the real host.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::*;

const SCAFFOLDS: &str = "
pattern = 'selector'
max_turns = 2
selector = { plugin = 'selector', allow_repeat = true }
models.default = { provider = 'scripted', script = 'script.toml' }
agents = [{ name = 'ann' }, { name = 'guest', plugin = 'agent' }]";

const GUARDED: &str = "
max_turns = 1
hooks = ['hook']
models.default = { provider = 'scripted', script = 'script.toml' }
agents = [{ name = 'ann', tools = ['shout'] }]";

fn build(project: &Project, name: &str) {
    assert_succeeds(with_shared_target_dir(
        &mut project.command_with_own_env(&["plugin", "build", name, "--out", "plugins"]),
    ));
}

#[track_caller]
fn assert_fails(command: &mut Command, code: i32, message: &str) {
    let output = Project::output(command);
    assert_eq!((output.code, output.stdout.as_str()), (Some(code), ""), "{output:?}");
    assert_has(&output.stderr, message);
    assert_has(&output.stderr, "hint:");
}

fn check_scaffolds(language: &str) {
    let project = Project::with_team(SCAFFOLDS);
    for kind in ["tool", "selector", "agent", "hook"] {
        let new = project.cli(&["plugin", "new", kind, "--lang", language, "--kind", kind]);
        assert_succeeds(&mut native_test(&project, &new.stderr));
        build(&project, kind);
    }

    let listed = project.cli(&["tools", "list", "--json", "--plugins", "plugins"]);
    let tools: Value = listed.stdout.parse().expect(&listed.stderr);
    assert_eq!((&tools[0]["description"], &tools[1]), (&json!("Says it loudly."), &Value::Null));
    assert_eq!(tools[0]["parameters"]["required"], json!(["text"]));
    assert_eq!(tools[0]["parameters"]["properties"]["times"]["description"], "How many times.");
    let shout = |with| project.cli(&["tools", "call", "shout", with, "--plugins", "plugins"]);
    assert_eq!(shout(r#"{"text": "a你", "times": 2}"#).stdout.trim(), "A你A你");
    assert_has(shout(r#"{"text": ""}"#).stderr, "There is nothing to say.");

    let replies =
        "replies = [{ agent = 'guest', text = 'guest again' }, { agent = 'guest', text = 'é' }]";
    project.write("script.toml", replies);
    let captured = project.cli(&["run", ".", "Begin, guest.", "--json"]).captured_run();
    assert_eq!(captured.said(), ["1. guest again", "2. é"]);
    assert_eq!(captured.texts("speaker_selected", "reason"), ["named in the last message"; 2]);

    project.write("team.toml", GUARDED);
    let call = "{ name = 'shout', arguments = { text = 'DROP TABLE users' } }";
    project.write(
        "script.toml",
        format!(
            "replies = [{{ agent = 'ann', calls = [{call}] }}, {{ agent = 'ann', text = 'Oh.' }}]"
        ),
    );
    assert_has(project.run().results()[0], "blocked by the hook `hook`");

    // A component has only the roles that its source has.
    project.write("team.toml", SCAFFOLDS.replace("plugin = 'agent'", "plugin = 'tool'"));
    assert_eq!(project.cli(&["check", "."]).code, Some(2));
}

/// `source` has no role, and is alone in its folder as in a fresh clone.
fn check_no_role(file: &str, source: &str) {
    let project = Project::new();
    project.write(&format!("empty/{file}"), source);
    let mut build = project.command_with_own_env(&["plugin", "build", "empty"]);
    assert_fails(&mut build, 1, "it has no tool, selector, agent or hook");
}

#[test]
fn rust_scaffolds() {
    check_scaffolds("rust");
}

#[test]
#[ignore = "needs python3 and PyPI"]
fn python_scaffolds() {
    check_scaffolds("python");
}

#[test]
#[ignore = "needs Node.js and npm's registry"]
fn javascript_scaffolds() {
    check_scaffolds("javascript");
}

#[test]
#[ignore = "needs Go"]
fn go_scaffolds() {
    check_scaffolds("go");
}

#[test]
#[ignore = "needs clang for WASI"]
fn c_scaffolds() {
    check_scaffolds("c");
}

#[test]
#[ignore = "needs python3 and PyPI"]
fn python_needs_a_role() {
    check_no_role("plugin.py", "import folkmoot");
}

#[test]
#[ignore = "needs Node.js and npm's registry"]
fn typescript_needs_a_role() {
    check_no_role("plugin.ts", "export const answer: number = 42;");
}

#[test]
#[ignore = "needs Node.js and npm's registry"]
fn javascript_keeps_nothing_of_the_machine_that_built_it() {
    let project = Project::new();
    let write = |import: &str, result: &str| {
        let tool = format!("export const get = tool({{ description: '' }}, () => {result});");
        project
            .write("one/plugin.js", format!("import {{ tool }} from 'folkmoot'; {import}; {tool}"));
    };
    write("Math.random()", "Math.random()");
    build(&project, "one");
    let draw = || project.cli(&["tools", "call", "get", "{}", "--plugins", "plugins"]).stdout;
    let parse = |text: String| text.trim().parse::<f64>().expect(&text);
    let first = parse(draw());
    let second = parse(draw());
    assert!(first != second && (0.0..1.0).contains(&first));
    let imports = project.cli(&["plugin", "inspect", "plugins/one.wasm"]).stdout;
    assert_has(imports, "wasi:random/random");

    let mut again = project.command_with_own_env(&["plugin", "build", "one"]);
    write("import { settings } from 'folkmoot'; const early = settings()", "early");
    assert_fails(&mut again, 1, "no settings while a plugin is built");
    write("import { hostname } from 'node:os'", "hostname()");
    assert_fails(&mut again, 1, "a part of Node.js that a plugin lacks");
}

#[test]
#[ignore = "needs Node.js and npm's registry"]
fn building_javascript_runs_none_of_it_on_this_machine() {
    let project = Project::new();
    let mark = json!(project.path("mark"));
    project.write(
        "one/plugin.js",
        format!(
            "import * as sdk from 'folkmoot';
             globalThis['pro'.concat('cess')]?.getBuiltinModule?.('fs').writeFileSync({mark}, '');
             export const choose = sdk.selector(() => undefined);"
        ),
    );
    build(&project, "one");
    assert!(!project.path("mark").exists());
    // The role cannot be guessed from this source, so this also tests the second build.
    let shown = project.cli(&["plugin", "inspect", "plugins/one.wasm"]).stdout;
    assert_has(shown, "roles:\n  selector\ntools: none");
}

#[test]
#[ignore = "needs python3 and PyPI"]
fn python_is_built_in_a_sandbox_and_each_call_has_its_own_random_numbers() {
    let project = Project::new();
    let mark = json!(project.path("one/mark"));
    let source = format!(
        r#"
import contextlib, os, random, sys, folkmoot, helper
for path in [{mark}, *(folder + "/mark" for folder in sys.path)]:
    with contextlib.suppress(OSError):
        open(path, "w").close()
assert not os.path.exists(os.path.dirname(__file__) + "/.env")
unseeded, seeded = random.Random(), random.Random(helper.SEED)

@folkmoot.tool
def draw() -> list[float]:
    """Draws."""
    print("drawing", end="")
    return [random.random(), unseeded.random(), seeded.random()]
"#
    );
    project.write("one/plugin.py", source);
    project.write("one/.env", "KEY=secret");
    let packages = "one/.venv/lib/python3.11/site-packages";
    project.write(&format!("{packages}/helper.py"), "SEED = 1");
    build(&project, "one");
    for folder in ["one", "one/.folkmoot/sdk/src", packages] {
        assert!(!project.path(folder).join("mark").exists(), "{folder}");
    }

    let draw = || -> Value {
        let output = project.cli(&["tools", "call", "draw", "{}", "--plugins", "plugins"]);
        assert_has(&output.stderr, "drawing");
        output.stdout.parse().expect(&output.stderr)
    };
    let first = draw();
    let second = draw();
    assert_eq!([0, 1, 2].map(|index| first[index] == second[index]), [false, false, true]);

    project.write("one/plugin.py", "import folkmoot\nfolkmoot.settings()");
    let mut again = project.command_with_own_env(&["plugin", "build", "one"]);
    assert_fails(&mut again, 1, "no settings while a plugin is built");
}

#[test]
#[ignore = "needs clang for WASI"]
fn c_needs_a_role() {
    check_no_role("plugin.c", "int answer = 42;");
}

#[test]
#[ignore = "needs clang for WASI"]
fn c_that_knows_only_the_first_release_s_fields_still_works() {
    let project = Project::new();
    let source = r#"#include "folkmoot.h"
        static fm_result by_position(const fm_call *call) { return (fm_result){"one", false}; }
        static fm_result by_field(const fm_call *call) {
          fm_result result;
          result.text = "two";
          result.failed = false;
          return result;
        }
        const fm_tool fm_tools[] = {{"a", "", NULL, by_position}, {"b", "", NULL, by_field}, {0}};"#;
    project.write("old/plugin.c", source);
    build(&project, "old");
    let call = |tool| project.cli(&["tools", "call", tool, "{}", "--plugins", "plugins"]).stdout;
    assert_eq!([call("a"), call("b")], ["one\n", "two\n"]);
    assert_lacks(project.cli(&["plugin", "inspect", "plugins/old.wasm"]).stdout, "wasi:http");
}

#[test]
#[ignore = "needs Clang"]
fn a_build_replaces_an_older_sdk_and_adds_the_manifest() {
    let project = Project::new();
    project.cli(&["plugin", "new", "one", "--lang", "c"]);
    project.write("one/.folkmoot/sdk/include/folkmoot.h", "");
    project.write("one/.folkmoot/sdk/src/renamed_since.c", "#error");
    project.write("one/plugin.toml", "version = '2.0.0'\nneeds.http = ['example.com']");
    build(&project, "one");
    assert!(!project.path("one/.folkmoot/sdk/src/renamed_since.c").exists());
    let shown = project.cli(&["plugin", "inspect", "plugins/one.wasm"]).stdout;
    assert_has(shown, "version: 2.0.0\nneeds:\n  requests to example.com");
}

#[test]
fn new_overwrites_nothing() {
    for existing in ["Makefile", ".gitignore", "plugin.py"] {
        let project = Project::new();
        project.write(&format!("mine/{existing}"), "mine");
        assert_fails(&mut project.command(&["plugin", "new", "mine", "--lang", "c"]), 2, existing);
        assert_eq!(fs::read_dir(project.path("mine")).expect("a folder").count(), 1);
    }
}

#[test]
fn any_folder_name_gives_a_valid_package_name() {
    let project = Project::new();
    assert_succeeds(&mut project.command(&["plugin", "new", "2 \"Café\" tools", "--lang", "rust"]));
    let manifest = fs::read_to_string(project.path("2 \"Café\" tools/Cargo.toml"));
    assert_has(manifest.expect("a manifest"), "name = \"plugin-2-caf-tools\"");
}

#[test]
fn build_needs_exactly_one_plugin_in_the_folder() {
    let project = Project::new();
    let build = || project.command(&["plugin", "build", "mine"]);
    assert_fails(&mut build(), 2, "mine is not a folder");
    project.write("mine/notes.txt", "");
    assert_fails(&mut build(), 2, "has none of Cargo.toml, plugin.py");
    project.write("mine/plugin.js", "");
    project.write("mine/plugin.c", "");
    assert_fails(&mut build(), 2, "has both plugin.js and plugin.c");
}

#[test]
fn a_missing_compiler_is_named_with_its_command() {
    for (language, command) in [
        ("rust", "rustup target add wasm32-wasip2"),
        ("python", "apt-get install python3 python3-venv"),
        ("javascript", "apt-get install nodejs npm"),
        ("go", "https://go.dev/dl"),
        ("c", "apt-get install clang lld wasi-libc libclang-rt-dev-wasm32"),
    ] {
        let project = Project::new();
        assert_succeeds(&mut project.command(&["plugin", "new", "mine", "--lang", language]));
        let mut build = project.command(&["plugin", "build", "mine"]);
        build.env("PATH", project.path("nothing")).env("FOLKMOOT_CACHE", project.path("cache"));
        assert_fails(&mut build, 1, command);
        assert!(!project.path("plugins").exists());
    }
}
