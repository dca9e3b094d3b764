//! Valid and invalid team files.

mod secrets;
mod selector_model;

use crate::support::*;

const MODEL: &str =
    "[models.default]\nprovider = 'openai'\nmodel = 'm'\nbase_url = 'http://127.0.0.1:1'\n";

#[test]
fn an_error_is_reported_with_its_file_line_and_a_hint() {
    // Each file has `top` on line 1, `MODEL` on lines 2 to 5, `model` on line 6, the agent ann on
    // lines 7 and 8, and then `tail`.
    for (top, model, tail, expected) in [
        ("max_turn = 3", "", "", "1:1: unknown key `max_turn`\n  hint: did you mean `max_turns`?"),
        ("max_turns = '3'", "", "", "1:13: invalid type: string \"3\", expected a whole number"),
        ("max_turns = 0", "", "", "1:13: `max_turns` must be at least 1"),
        (
            "pattern = 'round_robin'",
            "",
            "",
            "1:11: unknown value `round_robin`\n  hint: did you mean `round-robin`?",
        ),
        ("name = 'open", "", "", "1:13: invalid literal string"),
        (
            "stop = 'DONE'",
            "",
            "",
            "1:8: invalid type: string \"DONE\", expected a table such as { marker",
        ),
        (
            "stop = { text = 'a', messages = 3 }",
            "",
            "",
            "1:8: a stop table must hold exactly one condition",
        ),
        (
            "stop = { any = [{ text = 'a', from = 'Anne' }] }",
            "",
            "",
            "1:38: there is no agent `Anne`\n  hint: did you mean `ann`?",
        ),
        ("stop = { all = [] }", "", "", "1:16: `all` needs at least one condition"),
        ("stop = { messages = 3, from = ['ann'] }", "", "", "1:31: `from` goes only beside"),
        ("stop = { timeout = 30 }", "", "", "1:20: expected a time with its unit"),
        ("stop = { tool = 'add' }", "", "", "1:17: there is no tool `add`"),
        ("", "api_key = '${UNSET}'", "", "6:11: the variable UNSET is not set\n  hint: set it"),
        ("", "api_key = sk-unquoted-secret", "", "6:11: string values must be quoted"),
        ("", "stream = '${TEST_KEY}'", "", "6:10: invalid type: string \"${TEST_KEY}\""),
        ("", "api_key = 'sk-secret…'", "", "6:11: `api_key` holds a character that no key has"),
        ("", "api_key = '$TEST_KEY'", "", "6:11: `api_key` starts with $"),
        ("", "max_turns = 3", "", "6:1: unknown key `max_turns`\n  hint: move it above"),
        ("", "temperature = nan", "", "6:15: `temperature` must be 0 or more"),
        (
            "",
            "",
            "model = 'defualt'",
            "9:9: there is no model `defualt`\n  hint: did you mean `default`?",
        ),
        ("", "", "tools = ['absent']", "9:10: there is no tool `absent`\n  hint: put the .wasm"),
        ("", "", "plugin = 'absent'", "9:10: there is no plugin `absent`"),
        ("", "", "[plugins.absent]", "9:1: there is no plugin `absent`"),
        ("", "", "from = 'ann'", "9:8: `from` goes only with kind = \"executor\""),
        (
            "",
            "",
            "[code]\npackages = ['--index-url=x']",
            "10:13: `--index-url=x` is not a package's name",
        ),
        (
            "",
            "",
            "[code]\nhttp = ['https://example.com/']",
            "10:9: `https://example.com/` is not a host",
        ),
        ("", "", "[code.mounts]\n'/work' = '.'", "10:11: `/work` is the sandbox's own"),
        ("", "", "[code.mounts]\n'/data' = 'absent'", "10:11: there is no folder absent"),
        ("", "", "[selector]", "9:1: this pattern has no selector"),
        ("", "", "[[agents]]", "9:1: missing key `name`"),
        ("", "", "[[agents]]\nname = 'ann'", "10:8: two agents are called `ann`"),
        (
            "",
            "",
            "[[agents]]\nname = 'Ann '",
            "10:8: a model could not tell the agents `ann` and `Ann ` apart",
        ),
        ("", "", "[[agents]]\nname = 'user'", "10:8: `user` is the name of whoever gives the task"),
        (
            "",
            "",
            "[models.real]\nprovider = 'openai'\nmodel = 'm'",
            "9:1: openai needs a key\n  hint: set OPENAI_API_KEY",
        ),
    ] {
        let project =
            Project::with_team(&format!("{top}\n{MODEL}{model}\n[[agents]]\nname = 'ann'\n{tail}"));
        let output = project.cli(&["run", "team.toml", "Begin."]);
        assert_has(&output.stderr, &format!("error: team.toml:{expected}"));
        assert_eq!((output.code, output.stdout.as_str()), (Some(2), ""));
        assert!(!output.stderr.contains("sk-") && project.stored().is_empty(), "{output:?}");
    }
}

#[test]
fn a_file_that_cannot_be_a_team_says_why() {
    let utf16: Vec<u8> = "\u{feff}name = 'a'".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, reason) in [
        (Vec::new(), "the team has no agents"),
        (utf16, "it is not UTF-8 text"),
        (vec![b'#'; 5 << 20], "larger than the limit of 4 MiB"),
        (format!("stop = {}", "{ any = [".repeat(5000)).into(), "nests past 80 levels"),
    ] {
        let project = Project::new();
        project.write("team.toml", bytes);
        assert_has(project.cli(&["check", "."]).stderr, reason);
    }
    assert_has(Project::new().cli(&["check", "."]).stderr, "folkmoot init");
}

#[test]
fn files_saved_on_windows_send_the_same_request() {
    let server = ModelServer::new(["a", "b"].map(Reply::text));
    let team = server.team("max_turns = 1", "api_key = '${FROM_FILE}'")
        + "instructions = '''\nOne.\n${TEST_KEY} $${X} ${1} $'''";
    for save in [
        |text: &str| text.to_owned(),
        |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ] {
        let project = Project::with_team(&save(&team));
        project
            .write(".env", save("FROM_FILE=abc\n# The environment wins.\nTEST_KEY=\"not this\"\n"));
        assert_eq!(project.run().stop(), "turns");
        let (headers, body) = server.next_request();
        assert_eq!(headers["authorization"], "Bearer abc");
        assert_eq!(lines(&body)[0], format!("system: One.\n{KEY} ${{X}} ${{1}} $"));
    }
}

#[test]
fn a_value_in_dotenv_is_read_as_typed() {
    let lines = [
        ("A=pa$sword1", "pa$sword1"),
        ("B=${A}$$`id`", "${A}$$`id`"),
        ("export C = two words # a comment", "two words"),
        ("D=a#b=c", "a#b=c"),
        ("E=#ff0000", "#ff0000"),
        (r"F=\\host\new\$", r"\\host\new\$"),
        (r#"G=it's "so""#, r#"it's "so""#),
        (r"H=' a\n $A # b '", r" a\n $A # b "),
        (r#"I="$A \"b\"\n\$""#, "$A \"b\"\n$"),
        ("J=", ""),
    ];
    let task = ('A'..='J').map(|name| format!("<${{{name}}}>")).collect::<String>();
    let project = Project::scripted(
        &format!("max_turns = 1\ntask = '{task}'\nagents = [{{ name = 'ann' }}]"),
        "replies = [{ agent = 'ann', text = 'Yes.' }]",
    );
    project.write(".env", format!("\u{feff}{}", lines.map(|(line, _)| line).join("\r\n")));
    assert_eq!(
        project.events(&["run", "."]).texts("message", "content")[0],
        lines.map(|(_, value)| format!("<{value}>")).concat()
    );
}

#[test]
fn an_invalid_line_of_dotenv_is_reported_by_position_and_not_quoted() {
    let project = Project::with_team("name = '${NAME}'");
    for line in ["KEY sk-secret", "sk-secret", "KEY='sk-secret", "KEY='sk-'secret"] {
        project.write(".env", format!("A=1\n{line}\n"));
        let stderr = project.cli(&["check", "."]).stderr;
        assert!(stderr.contains(".env:2:") && !stderr.contains("sk-"), "{stderr}");
    }
}

#[test]
fn the_usual_key_goes_to_no_server_that_a_file_merely_names() {
    let server = ModelServer::new([Reply::text("hello")]);
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    assert_succeeds(project.command(&["run", ".", "Begin."]).env("OPENAI_API_KEY", KEY));
    assert!(!server.next_request().0.contains_key("authorization"));
}

#[test]
fn the_model_flag_replaces_every_model_and_its_variables() {
    let server = ModelServer::new(["bob", "hello"].map(Reply::text));
    let agents = "[[agents]]\nname = 'ann'\n[[agents]]\nname = 'bob'\nmodel = 'other'";
    let project = Project::with_team(&format!(
        "pattern = 'selector'\nmax_turns = 1\n{MODEL}api_key = '${{UNSET}}'\n{agents}"
    ));
    project.write(".env", format!("OPENAI_BASE_URL={}", server.url));
    let captured =
        project.cli(&["run", ".", "Begin.", "--json", "--model", "openai/org/m2"]).captured_run();
    assert_eq!(captured.speakers(), ["bob"]);
    assert!(server.requests().iter().all(|request| request["model"] == "org/m2"));

    for (flag, reason) in [("gpt-4o", "PROVIDER/NAME"), ("opnai/x", "there is no provider `opnai`")]
    {
        let output = project.cli(&["check", ".", "--model", flag]);
        assert_eq!(output.code, Some(2));
        assert_has(output.stderr, reason);
    }
}

#[tokio::test]
async fn a_file_may_name_the_programs_own_tools() -> anyhow::Result<()> {
    let model = "[models.default]\nprovider = 'scripted'\nscript = 'script.toml'";
    let project = Project::with_team(&format!(
        "max_turns = 1\n{model}\n[[agents]]\nname = 'ann'\ntools = ['divide']"
    ));
    let calls = "calls = [{ name = 'divide', arguments = { a = 6, b = 2 } }]";
    project.write(
        "script.toml",
        format!("[[replies]]\nagent = 'ann'\n{calls}\n[[replies]]\nagent = 'ann'"),
    );
    let host = host();
    let team = host.team_file(project.path("")).tool(divide()).load().await?;
    assert!(team.name().starts_with("a tëam "));
    assert_eq!(CapturedRun::of(host.run(&team, "Begin.")).await.results(), ["3"]);
    Ok(())
}

#[test]
fn only_what_is_named_as_a_secret_is_redacted() {
    let server = ModelServer::new([Reply::text("hello")]);
    let team = server.team("max_turns = 1\ntask = '${KEYWORDS} ${MY_TOKEN}'", "");
    let project = Project::with_team(&team.replace("/v1", "/v1?api-key=hunter2&v=3"));
    project.write(".env", "KEYWORDS='electric $bicycles'\nMY_TOKEN=0123456789abcdef");
    assert_succeeds(&mut project.command(&["run", "."]));
    assert_eq!(lines(&server.next_request().1), ["user: electric $bicycles [redacted]"]);
    assert_has(project.stored(), "?api-key=[redacted]&v=3");
}
