//! Finds members' names in a model's answer.

use std::ops::Range;

/// Puts a name in lower case with single spaces, since models often change case and underscores.
pub(crate) fn normalize_name(text: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter == '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The members that an answer names.
pub(crate) fn mentioned<'a>(answer: &str, members: &[&'a str]) -> Vec<&'a str> {
    // Some local models think aloud first, and name everybody while they do.
    let answer = answer.rsplit("</think>").next().unwrap_or(answer).trim();
    if let Some(exact) = members.iter().find(|name| **name == answer) {
        return vec![exact];
    }
    // Markdown escapes an underscore.
    let answer = normalize_name(&answer.replace("\\_", "_"));
    let mut names: Vec<_> = members.iter().map(|name| (normalize_name(name), *name)).collect();
    // Longest first, so that "Senior Coder" is not also a mention of "Coder".
    names.sort_by_key(|(normalized, _)| std::cmp::Reverse(normalized.len()));
    let mut taken = vec![false; answer.len()];
    names.retain(|(normalized, _)| {
        let mut found = false;
        for (start, _) in answer.match_indices(normalized.as_str()) {
            let span = start..start + normalized.len();
            if !span.is_empty()
                && stands_alone(&answer, &span)
                && !taken[span.clone()].contains(&true)
            {
                taken[span].fill(true);
                found = true;
            }
        }
        found
    });
    names.into_iter().map(|(_, name)| name).collect()
}

/// Whether the span is not part of a longer word.
fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    // Scripts that have case put spaces between words. Chinese and Japanese have neither.
    let joins = |letter: char| letter.is_lowercase() || letter.is_ascii_digit();
    let inside_word = |at: usize| text[..at].ends_with(joins) && text[at..].starts_with(joins);
    !inside_word(span.start) && !inside_word(span.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sloppy_answers_name_the_member_that_was_meant() {
        let members =
            ["Coder", "Senior_Coder", "Ann", "架构师", "测试", "测试经理", "C++", "agent1"];
        for (answer, expected) in [
            (" Coder", &["Coder"][..]),
            ("**coder**.\n", &["Coder"]),
            ("I pick the senior coder, of course", &["Senior_Coder"]),
            ("**senior\\_coder**", &["Senior_Coder"]),
            ("下一位是架构师。", &["架构师"]),
            ("请Ann发言", &["Ann"]),
            ("测试经理", &["测试经理"]),
            ("请测试经理发言", &["测试经理"]),
            ("`c++`", &["C++"]),
            ("<think>Ann or Coder?</think>\nAnn", &["Ann"]),
            ("Ann, then Coder", &["Coder", "Ann"]),
            ("planning needs agent12", &[]),
            ("", &[]),
        ] {
            assert_eq!(mentioned(answer, &members), expected, "{answer:?}");
        }
    }
}
