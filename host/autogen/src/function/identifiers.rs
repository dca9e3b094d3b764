//! Finds identifiers in Python code, without parsing it.

/// Whether `call` occurs at the start of an identifier. So `urlopen(` does not count as `open(`.
pub(super) fn calls(code: &str, call: &str) -> bool {
    code.match_indices(call).any(|(start, _)| !code[..start].ends_with(is_identifier_letter))
}

pub(super) fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_identifier_letter)
}

fn is_identifier_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub(super) fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter| !is_identifier_letter(letter)).filter(|name| !name.is_empty())
}
