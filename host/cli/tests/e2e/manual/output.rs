//! Compares the output that a page shows with what a command printed.
//!
//! A page shows stdout and then stderr, without the progress lines of a first use. Ids, dates,
//! durations and the width of spaces may differ. In the page, `…` stands for any text.

/// Whether a page that shows `shown` is right about a command that printed `printed`.
pub(super) fn matches(shown: &str, printed: &str) -> bool {
    let shown = normalise(shown);
    let printed = normalise(printed);
    let mut parts = shown.split('…');
    let Some(mut rest) = printed.strip_prefix(parts.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

/// Joins a command's two streams as a page shows them.
pub(super) fn join(stdout: &str, stderr: &str) -> String {
    // Progress lines depend on what the cache holds already. Each of them ends in an ellipsis.
    let notes: String =
        stderr.split_inclusive('\n').filter(|line| !line.ends_with("…\n")).collect();
    format!("{stdout}{notes}")
}

fn normalise(text: &str) -> String {
    let lines: Vec<_> = text.trim().lines().map(normalise_line).collect();
    lines.join("\n")
}

fn normalise_line(line: &str) -> String {
    let mut words: Vec<_> = line.split_whitespace().collect();
    for index in 0..words.len() {
        let word = words[index];
        let is_run_id = word.len() == 20 && word.chars().all(|letter| letter.is_ascii_hexdigit());
        let is_question_id = words[..index].ends_with(&["(question"]);
        let is_date = humantime::parse_rfc3339(word).is_ok();
        let is_duration = words.get(index + 1) == Some(&"s") && word.parse::<f64>().is_ok();
        if is_run_id || is_question_id || is_date || is_duration {
            words[index] = "*";
        }
    }
    words.join(" ")
}

#[test]
fn ids_and_times_may_differ() {
    assert!(matches(
        "8baf7a755491bbf53dd0  2026-01-02T03:04:05Z  0.25 s (question q3ZxA81bK)\n",
        "0123456789abcdef0123 2027-06-07T08:09:10Z 11.50 s (question Lm02pQ7aa)"
    ));
}

#[test]
fn no_other_word_or_line_may_differ() {
    for printed in ["12 left\nDone", "13 left", "", "Start\n12 left", "12\nleft"] {
        assert!(!matches("12 left", printed), "{printed:?}");
    }
}

#[test]
fn an_ellipsis_stands_for_any_text_in_its_place() {
    assert!(matches("a\n…\nb …/c", "a\n1\n2\nb /home/c"));
    for printed in ["a\n1\nb /home/d", "z\na\n1\nb /c", "a\n1\n/c"] {
        assert!(!matches("a\n…\nb …/c", printed), "{printed:?}");
    }
}
