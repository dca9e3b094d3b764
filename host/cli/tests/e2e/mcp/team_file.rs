//! The `[mcp]` tables.

use super::{
    mock::{Mock, page, text},
    project,
};
use crate::support::{KEY, assert_has};

#[test]
fn two_servers_may_offer_one_name() {
    let jira = Mock::with_tool("create_issue", "J-1");
    let git = Mock::with_tool("create_issue", "#1");
    let servers = format!("[mcp.jira]\nurl = '{}'\n[mcp.git]\nurl = '{}'", jira.url(), git.url());
    let both = project(
        &servers,
        &["jira/*", "git/create_issue"],
        &["git_create_issue", "jira_create_issue"],
    );
    assert_eq!(both.run().results(), ["#1", "J-1"]);
    assert_eq!(jira.state.lock().unwrap().calls, ["create_issue"]);

    let output = project(&servers, &["create_issue"], &[]).cli(&["check", ".", "--connect"]);
    assert_eq!(output.code, Some(2));
    assert_has(output.stderr, "`git/create_issue`, `jira/create_issue`");
}

#[test]
fn headers_reach_the_server_and_not_the_store() {
    let mock = Mock::new(page(&["echo"]), |request, state| {
        text(request, state.authorization.trim_start_matches("Bearer "))
    });
    for (written, sent) in [("${TEST_KEY}", KEY), ("literal-0123456789", "literal-0123456789")] {
        let headers = format!("{{ Authorization = 'Bearer {written}', X-Pin = 'pin-4711' }}");
        let table = format!("[mcp.a]\nurl = '{}'\nheaders = {headers}", mock.url());
        let project = project(&table, &["echo"], &["echo"]);
        assert_eq!(project.run().results(), ["[redacted]"]);
        assert_eq!(mock.state.lock().unwrap().authorization, format!("Bearer {sent}"));
        let stored = project.stored();
        assert!(stored.contains("X-Pin") && !stored.contains("pin-4711") && !stored.contains(sent));
    }
}

#[test]
fn a_team_that_names_no_tool_starts_no_server() {
    let mock = Mock::with_tool("a", "");
    let output = project(&format!("[mcp.a]\nurl = '{}'", mock.url()), &[], &[]).cli(&[
        "check",
        ".",
        "--connect",
    ]);
    assert_eq!((output.code, mock.state.lock().unwrap().handshakes), (Some(0), 0));
}

#[test]
fn check_lists_the_tools_that_it_cannot_verify_unless_it_connects() {
    let mock = Mock::with_tool("pay", "");
    let top =
        format!("repeatable = ['pay']\nstop = {{ tool = 'pay' }}\n[mcp.a]\nurl = '{}'", mock.url());
    for tool in ["a/*", "a/pay", "pay"] {
        let project = project(&top, &[tool, "recall"], &[]);
        let team = std::fs::read_to_string(project.path("team.toml")).unwrap();
        project.write("team.toml", team + "approve = ['pay']");
        let output = project.cli(&["check", "."]);
        assert_eq!(output.code, Some(0), "{output:?}");
        assert_has(output.stderr, &format!("(`a`), so these tools are not checked: `{tool}`\n"));
    }
    assert_eq!(mock.state.lock().unwrap().handshakes, 0);

    let misspelled = project(&top, &["a/pai"], &[]);
    assert_eq!(misspelled.cli(&["check", "."]).code, Some(0));
    misspelled.cli(&["check", ".", "--connect"]).assert_fails(2, "there is no tool `a/pai`");
}

#[test]
fn an_error_names_its_line_and_never_shows_a_value() {
    let mock = Mock::with_tool("a", "");
    let url = format!("url = '{}'", mock.url());
    for (keys, line, message) in [
        (String::new(), 2, "exactly one of `command` and `url`"),
        (format!("{url}\ncommand = 'x'"), 2, "exactly one of `command` and `url`"),
        ("comand = 'x'".into(), 3, "hint: did you mean `command`?"),
        ("command = './absent --flag'".into(), 3, "the rest goes in `args`"),
        ("command = 'x'\nheaders = { A = 'hunter2' }".into(), 4, "goes only with `url`"),
        ("command = 'x'\nenv = { 'A=hunter2' = '' }".into(), 4, "name or value is invalid"),
        ("url = 'mcp?key=hunter2'".into(), 3, "not an http or https URL"),
        (url.replace("//", "//me:hunter2@"), 3, "holds a user name or a password"),
        (url.replace("/mcp", "/wrong?key=hunter2"), 3, "HTTP 404"),
        (format!("{url}\nargs = ['x']"), 4, "goes only with `command`"),
        (format!("{url}\nheaders = 'Bearer hunter2'"), 4, "expected a table of text"),
        (format!("{url}\nheaders = {{ A = \"hunter2\\nb\" }}"), 4, "`A` has an invalid value"),
        (format!("{url}\nheaders = {{ Accept = 'hunter2' }}"), 4, "the protocol sets"),
        (format!("{url}\nfolder = '.'"), 4, "goes only with `command`"),
        ("command = 'x'\nfolder = 'absent'".into(), 4, "there is no folder absent"),
        (format!("{url}\ntimeout = 5"), 4, "a time with its unit"),
    ] {
        let output = project(&format!("[mcp.a]\n{keys}"), &["a"], &[]).cli(&[
            "check",
            "team.toml",
            "--connect",
        ]);
        assert_eq!(output.code, Some(2), "{keys}: {output:?}");
        assert_has(&output.stderr, &format!("team.toml:{line}:"));
        assert_has(&output.stderr, message);
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
}
