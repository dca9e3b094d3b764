//! Parts a text into the words that the full-text index holds.
//!
//! Databases part words at spaces, which Chinese, Japanese and Thai do not have, and Korean has too
//! few of. In those scripts each letter counts as a word, and so does each pair of neighbours.

/// Too common to tell one memory from another.
const FILLERS: &str = "a an and are as at be by do does for from how i in is it my of on or s that the \
                       this to was what when where which who with 的 了 是 吗 我";

/// What is indexed for a text.
pub(crate) fn indexed(text: &str) -> String {
    words(text).join(" ")
}

/// A query for any of a text's words, as FTS5 and `websearch_to_tsquery` both read it.
/// Whatever the text holds, it is only ever words.
pub(crate) fn any_of(text: &str) -> Option<String> {
    let is_filler =
        |word: &String| FILLERS.split(' ').any(|filler| word.eq_ignore_ascii_case(filler));
    let (fillers, telling): (Vec<_>, Vec<_>) = words(text).into_iter().partition(is_filler);
    let wanted = if telling.is_empty() { fillers } else { telling };
    (!wanted.is_empty()).then(|| format!("\"{}\"", wanted.join("\" OR \"")))
}

fn words(text: &str) -> Vec<String> {
    let letters: Vec<_> = text.chars().collect();
    let mut words = Vec::new();
    // What else is not ASCII is left for the database to tell from a letter.
    for stretch in letters
        .split(|letter| letter.is_whitespace() || letter.is_ascii() && !letter.is_alphanumeric())
    {
        for run in stretch.chunk_by(|one, other| is_unspaced(*one) == is_unspaced(*other)) {
            if is_unspaced(run[0]) {
                words.extend(run.windows(1).chain(run.windows(2)).map(String::from_iter));
            } else {
                words.push(run.iter().collect());
            }
        }
    }
    words
}

fn is_unspaced(letter: char) -> bool {
    matches!(letter,
        '\u{0e00}'..='\u{0eff}'
        | '\u{3040}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{3ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chinese_is_parted_into_letters_and_pairs() {
        assert_eq!(indexed("用Rust写代码"), "用 Rust 写 代 码 写代 代码");
    }

    #[test]
    fn a_query_is_only_words() {
        assert_eq!(any_of(r#"the "tea" NEAR(x:*"#).as_deref(), Some(r#""tea" OR "NEAR" OR "x""#));
        assert_eq!(any_of("who is it?").as_deref(), Some(r#""who" OR "is" OR "it""#));
        assert_eq!(any_of("\"\0*"), None);
    }
}
