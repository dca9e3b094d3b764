//! Each kind of file, as people save it, and past its limits.

use serde_json::json;

use crate::support::*;

const TEAM: &str = "max_turns = 1\n[[agents]]\nname = 'ann'\ninstructions = \'\'\'\nBe\n${MANNER}.\'\'\'\n[models.default]\nprovider = 'scripted'\nscript = 'script.toml'\n";
const RUN: &[&str] = &["run", "für mich", "Begin.", "--json", "--debug"];

/// A file, a command that reads it, and what the command prints if it has read the file correctly.
struct Sample {
    file: &'static str,
    text: String,
    command: &'static [&'static str],
    expected: &'static str,
}

fn samples() -> Vec<Sample> {
    let sample =
        |file, text: &str, command, expected| Sample { file, text: text.into(), command, expected };
    let client = json!({ "provider": "OpenAIChatCompletionClient", "config": { "model": "m", "base_url": "http://127.0.0.1:1" } });
    let export = json!({ "provider": "autogen_agentchat.agents.AssistantAgent", "config": { "name": "zoë", "model_client": client } });
    let cases = "{\"task\": \"One.\", \"expect\": {\"contains\": [\"Grüß\\ndich\"]}}\n{\"task\": \"Zwölf.\"}\n";
    vec![
        sample("team.toml", &format!("# Für dich\n{TEAM}"), RUN, r"Be\nhöflich."),
        sample(
            "script.toml",
            "[[replies]]\nagent = 'ann'\ntext = \'\'\'\nGrüß\ndich\'\'\'\n",
            RUN,
            r#""Grüß\ndich""#,
        ),
        sample(".env", "# Keys\nOTHER=1\nMANNER=höflich\n", RUN, r"Be\nhöflich."),
        sample(
            "mein team.json",
            &format!("{export:#}\n"),
            &["check", "für mich/mein team.json"],
            "  zoë\n",
        ),
        sample(
            "die fälle.jsonl",
            cases,
            &["eval", "für mich", "für mich/die fälle.jsonl", "--json"],
            "Zwölf.",
        ),
    ]
}

impl Sample {
    /// Runs the command with these bytes in the file. Returns its exit status and all its output.
    fn read(&self, bytes: impl AsRef<[u8]>) -> (Option<i32>, String) {
        let project = Project::new();
        for sample in samples() {
            project.write(&format!("für mich/{}", sample.file), &sample.text);
        }
        project.write(&format!("für mich/{}", self.file), bytes);
        let output = Project::output(&mut project.command_with_own_env(self.command));
        (output.code, output.stdout + &output.stderr)
    }

    fn assert_read_however_it_is_saved(&self) {
        let text = &self.text;
        let windows = self.text.replace('\n', "\r\n");
        let spaced = format!("\n \n{text}\n\t\n\n");
        for saved in [
            text,
            &format!("\u{feff}{text}"),
            &windows,
            &spaced,
            text.trim_end(),
            &format!("\u{feff}{}", windows.trim_end()),
        ] {
            let (code, printed) = self.read(saved);
            assert!(code == Some(0) && printed.contains(self.expected), "{saved:?}: {printed}");
        }
    }

    fn assert_refused(&self, bytes: impl AsRef<[u8]>, reason: &str) {
        let (code, printed) = self.read(bytes);
        assert!(
            matches!(code, Some(1 | 2)) && printed.contains(self.file) && printed.contains(reason),
            "{}: {code:?} {printed:.500}",
            self.file
        );
    }

    fn assert_wrong_encoding_and_size_are_refused(&self) {
        let utf16: Vec<_> = self.text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin1 = self.text.chars().map(|letter| letter as u8).collect();
        for bytes in [[&[0xff, 0xfe], &utf16[..]].concat(), utf16, latin1] {
            self.assert_refused(bytes, "save it as UTF-8");
        }
        self.assert_refused(vec![b'\n'; 17 << 20], "larger than the limit of");
    }
}

#[test]
fn a_file_is_the_same_however_it_is_saved() {
    samples().iter().for_each(Sample::assert_read_however_it_is_saved);
}

#[test]
fn another_encoding_or_too_large_a_file_is_refused_with_the_cause() {
    samples().iter().for_each(Sample::assert_wrong_encoding_and_size_are_refused);
}

#[test]
fn deep_nesting_is_refused() {
    let brackets = "[".repeat(100_000);
    let dots = "a.".repeat(100_000);
    let [team, script, _, export, cases] = &samples()[..] else { panic!("other samples") };
    for toml in [team, script] {
        for text in [
            format!("state = {brackets}"),
            format!("{dots}a = 1"),
            format!("[{dots}a]"),
            format!("a = {}", "{ a = ".repeat(100_000)),
        ] {
            toml.assert_refused(text, "nests past 80 levels");
        }
    }
    export.assert_refused(&brackets, "nests past 128 levels");
    cases.assert_refused(
        format!(r#"{{"task": "a", "expect": {{"schema": {brackets}"#),
        "nests past 128 levels",
    );
}

#[test]
#[ignore = "downloads Python"]
fn a_python_tool_is_read_as_any_other_file() {
    let tool = Sample {
        file: "plugins/grüße dich.py",
        text: "def greet() -> str:\n    \"\"\"Greets.\"\"\"\n    return repr(\'\'\'Grüß\ndich\'\'\')\n".into(),
        command: &["tools", "call", "greet", "--plugins", "für mich/plugins"],
        expected: r"'Grüß\ndich'",
    };
    tool.assert_read_however_it_is_saved();
    tool.assert_wrong_encoding_and_size_are_refused();
    tool.assert_refused(format!("a = {}", "[".repeat(100_000)), "too complex to parse");
}
