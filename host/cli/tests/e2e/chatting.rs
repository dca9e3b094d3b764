//! `folkmoot chat`, from a pipe and in a pseudo-terminal.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt as _,
    process::Command,
};

use crate::support::*;

const CTRL_C: &str = "\u{3}";
const CTRL_D: &str = "\u{4}";
const UP: &str = "\u{1b}[A";
/// The line editor asks for bracketed paste each time that it begins to read.
const PROMPT: &str = "\u{1b}[?2004h";

fn user_texts(request: &serde_json::Value) -> Vec<&str> {
    let messages = request["messages"].as_array().into_iter().flatten();
    let own = messages.filter(|message| message["role"] == "user");
    own.filter_map(|message| message["content"].as_str()).collect()
}

#[test]
fn each_line_of_a_pipe_is_a_message_however_the_file_was_saved() -> anyhow::Result<()> {
    let model = ModelServer::new([Reply::text("one"), Reply::text("two"), Reply::error(400, "no")]);
    let project = Project::with_team(&model.team("max_turns = 1", ""));
    project.write("lines", "\u{feff}Hello.\r\n \r\n/exit\r\nThird.\r\nNever sent.");
    let mut command = project.command(&["chat", ".", "--json"]);
    let output = Project::output(command.stdin(File::open(project.path("lines"))?));
    assert_eq!(output.code, Some(1), "{output:?}");
    let said = ["Hello.", "one", "/exit", "two", "Third."];
    assert_eq!(output.captured_run().texts("message", "content"), said);
    assert_has(model.requests()[1].to_string(), "Hello.");
    Ok(())
}

#[test]
fn a_person_pastes_recalls_retries_attaches_and_leaves() {
    let replies = ["It is **late**.", "Second.", "Third.", "Fourth."].map(Reply::text);
    let model = ModelServer::new(replies);
    let project = Project::with_team(&model.team("max_turns = 1", ""));
    project.write("my notes.txt", "7731");
    let mut terminal = Terminal::open(&project.command(&["chat", "."]));
    let mut enter = |keys: &str, shown: &str| {
        terminal.expect(PROMPT);
        terminal.press(keys);
        terminal.expect(shown);
    };

    enter("\u{1b}[200~one\rtwo\u{1b}[201~\r", "\u{1b}[1mlate");
    enter(&format!("{UP}\r"), "Second.");
    enter("/retry\r", "Third.");
    enter("/attach nothing.txt\r", "cannot attach nothing.txt");
    enter("/attach my notes.txt\r", "goes with your next message");
    enter("See this.\r", "Fourth.");
    enter("/kost\r", "there is no command /kost");
    enter("/cost\r", "tokens in");
    enter(CTRL_D, "Go on with: folkmoot chat . --session chat-");
    assert_eq!(terminal.exit_status(), Some(0));

    let requests = model.requests();
    assert_eq!(user_texts(&requests[1]), ["one\ntwo", "one\ntwo"]);
    assert_eq!(requests[2], requests[1]);
    assert_has(requests[3].to_string(), "7731");
    assert_has(requests[3].to_string(), "Third.");
    assert_lacks(requests[3].to_string(), "Second.");
}

#[test]
fn the_next_chat_recalls_the_lines_that_hold_no_secret() -> anyhow::Result<()> {
    let model = ModelServer::new(["Noted."; 6].map(Reply::text));
    let project = Project::with_team(&model.team("max_turns = 1", "api_key = '${TEST_KEY}'"));
    let private = [KEY, " quietly", "use ghp_4f9a8b7c6d5e4f3a2b1c0d9e", "see db://me:hunter2@db"];
    for lines in [[&["Hello."], &private[..]].concat(), vec![UP]] {
        let mut terminal = Terminal::open(&project.command(&["chat", "."]));
        for line in lines {
            terminal.expect(PROMPT);
            terminal.press(&format!("{line}\r"));
            terminal.expect("Noted.");
        }
        terminal.expect(PROMPT);
        terminal.press(CTRL_D);
        assert_eq!(terminal.exit_status(), Some(0));
    }
    assert_eq!(user_texts(&model.requests()[5]), ["Hello."]);
    assert_eq!(fs::read_to_string(project.path("history"))?, "#V2\nHello.\n");
    assert_eq!(fs::metadata(project.path("history"))?.permissions().mode() & 0o077, 0);
    Ok(())
}

#[test]
fn ctrl_c_stops_the_reply_and_what_was_typed_meanwhile_is_not_lost() {
    let model = ModelServer::new([Reply::Silence, Reply::text("Here.")]);
    let project = Project::with_team(&model.team("max_turns = 1", ""));
    let mut terminal = Terminal::open(&project.command(&["chat", ".", "Hello."]));
    model.next_request();
    terminal.press("Anyone?\r");
    terminal.expect("waits for the next turn");
    terminal.press(CTRL_C);
    terminal.expect("Stopped (cancelled)");
    terminal.expect(PROMPT);
    terminal.press("\r");
    terminal.expect("Here.");
    assert_has(model.next_request().1.to_string(), "Anyone?");
    terminal.expect(PROMPT);
    terminal.press("/exit\r");
    assert_eq!(terminal.exit_status(), Some(0));
}

#[test]
fn an_approval_is_asked_in_place_and_a_message_joins_at_the_next_turn() {
    let team = "max_turns = 2\nagents = [{ name = 'ann', tools = ['get_state'], approve = ['get_state'] }]";
    let script = "replies = [
        { agent = 'ann', calls = [{ name = 'get_state' }] },
        { agent = 'ann', text = 'First.' },
        { agent = 'ann', text = 'Done.' },
    ]";
    let project = Project::scripted(team, script);
    // The run cannot start before this pipe is written, so the `y` is typed before the question.
    assert_succeeds(Command::new("mkfifo").arg(project.path("pipe")));
    let mut terminal = Terminal::open(&project.command(&["chat", ".", "Hi.", "--attach", "pipe"]));
    terminal.press("y\r");
    terminal.expect("y");
    project.write("pipe", "");
    terminal.expect("Let ann call get_state");
    terminal.press("maybe\r");
    terminal.expect("Answer y or n.");
    terminal.press("n not today\r");
    terminal.expect("Done.");
    terminal.expect(PROMPT);
    terminal.press(CTRL_D);
    assert_eq!(terminal.exit_status(), Some(0));

    let stored = project.events(&["runs", "show"]);
    assert_has(stored.results()[0], "not today");
    assert!(stored.said().contains(&"y"), "{stored:?}");
}
