//! Errors in the team file's keys that shape an agent's requests and its turn.

use crate::support::*;

#[test]
fn an_error_in_these_keys_is_reported_at_its_line() {
    for (keys, reason) in [
        ("context = { lats = 2 }", "3:13: unknown key `lats`"),
        ("context = { last = 0 }", "3:20: `last` must be at least 1"),
        ("context = { from = ['nobody'] }", "3:21: there is no agent `nobody`"),
        ("context = { last = 2, summary = 'absent' }", "3:33: there is no model `absent`"),
        ("output_schema = { type = 7 }", "3:17: `output_schema` is invalid"),
        ("output_schema = 'script.toml'", "script.toml: it is not JSON"),
        ("handoffs = ['nobody']", "3:13: there is no agent `nobody`"),
        ("handoffs = [{ too = 'ann' }]", "expected a name, or a table of `to`"),
        ("approve = ['absent']", "3:12: there is no tool of this agent called `absent`"),
        ("kind = 'human'\ntools = ['recall']", "`tools` does not go with kind = \"human\""),
    ] {
        Project::scripted(&format!("[[agents]]\nname = 'ann'\n{keys}"), "")
            .cli(&["check", "."])
            .assert_fails(2, reason);
    }
}
