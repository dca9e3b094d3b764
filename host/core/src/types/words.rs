//! Splits a text into the words that the full-text index holds.
//!
//! Databases split words at spaces. Chinese, Japanese and Thai have none, and Korean has too few.
//! In those scripts each letter counts as a word, and so does each pair of neighbouring letters.

/// These words are too common to tell one text from another.
const COMMON_WORDS: &str = "a an and are as at be by do does for from how i in is it my of on or s \
                            that the this to was what when where which who with 的 了 是 吗 我";

/// Returns what the index holds for a text.
pub fn index_text(text: &str) -> String {
    split(text).join(" ")
}

/// Returns a query for any of a text's words, in a syntax that both FTS5 and `websearch_to_tsquery`
/// read. No character of the text can act as an operator.
pub fn any_word_query(text: &str) -> Option<String> {
    let is_common =
        |word: &String| COMMON_WORDS.split(' ').any(|common| word.eq_ignore_ascii_case(common));
    let mut words = split(text);
    if words.is_empty() {
        return None;
    }
    if !words.iter().all(is_common) {
        words.retain(|word| !is_common(word));
    }
    Some(format!("\"{}\"", words.join("\" OR \"")))
}

pub(crate) fn split(text: &str) -> Vec<String> {
    // Punctuation outside ASCII is left in, for the database to recognise.
    let is_separator =
        |letter: &char| letter.is_whitespace() || letter.is_ascii() && !letter.is_alphanumeric();
    let letters: Vec<_> = text.chars().collect();
    let mut words = Vec::new();
    for token in letters.split(is_separator) {
        for chunk in token.chunk_by(|left, right| is_unspaced(*left) == is_unspaced(*right)) {
            if is_unspaced(chunk[0]) {
                words.extend(chunk.windows(1).chain(chunk.windows(2)).map(String::from_iter));
            } else {
                words.push(chunk.iter().collect());
            }
        }
    }
    words
}

/// Whether a letter belongs to a script that is written without spaces between its words.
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
    fn chinese_is_split_into_letters_and_pairs() {
        assert_eq!(index_text("用Rust写代码"), "用 Rust 写 代 码 写代 代码");
    }

    #[test]
    fn a_query_is_only_words() {
        assert_eq!(
            any_word_query(r#"the "tea" NEAR(x:*"#).as_deref(),
            Some(r#""tea" OR "NEAR" OR "x""#)
        );
        assert_eq!(any_word_query("who is it?").as_deref(), Some(r#""who" OR "is" OR "it""#));
        assert_eq!(any_word_query("\"\0*"), None);
    }
}
