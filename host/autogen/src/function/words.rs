//! Finds names in Python, without parsing it.

/// Whether `call` is there as a whole word, as `open(` is not in `urlopen(`.
pub(super) fn calls(code: &str, call: &str) -> bool {
    code.match_indices(call).any(|(start, _)| !code[..start].ends_with(is_in_name))
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_in_name)
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub(super) fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter| !is_in_name(letter)).filter(|name| !name.is_empty())
}
