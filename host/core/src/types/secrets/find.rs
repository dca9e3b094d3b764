//! Tells which settings, and which parts of a setting, are secret.

use std::{iter, ops::Range};

use crate::types::text::split_scheme;

/// The words by which a name says that its value is secret.
const SECRET_WORDS: [&str; 19] = [
    "accesskey",
    "apikey",
    "appkey",
    "auth",
    "authkey",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "key",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "pwd",
    "secret",
    "secretkey",
    "token",
];

/// A name that ends in one of these is only about a secret, as `KEY_FILE` and `TOKEN_LIMIT` are.
const DESCRIBING_WORDS: &str =
    "budget count dir endpoint file host limit method mode name path sock ttl type user username";

/// After one of these words, `key` means a name and not a secret, and the chat may need it.
const KINDS_OF_NAME: &str = "cache foreign issue partition project public sort space";

/// Most keys are at least this long and have digits in them. Few words or names do.
const RANDOM_LENGTH: usize = 20;

/// Whether the name of a variable, a header, a flag or a parameter says that its value is secret.
pub fn is_secret_name(name: &str) -> bool {
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let words = split_name(name);
    let is_harmless = match &words[..] {
        [.., kind, last] if last == "key" => is_among(KINDS_OF_NAME, kind),
        [.., last] => is_among(DESCRIBING_WORDS, last),
        [] => true,
    };
    // The shell's `PWD` is a folder.
    name != "PWD" && !is_harmless && words.iter().any(|word| is_secret_word(word))
}

/// A long secret word also counts as a suffix, as in `PGPASSWORD`. A short one would match `monkey`.
fn is_secret_word(word: &str) -> bool {
    SECRET_WORDS.iter().any(|secret| word == *secret || secret.len() > 4 && word.ends_with(secret))
}

/// Like [`is_secret_name`] but less strict, for where hiding a harmless value costs nothing.
pub fn may_be_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    // A signature may be that of a request, or only that of a letter.
    name.contains("signature") || SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// The runs of ASCII letters and digits in a text.
pub fn words_of(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).map(move |word| range_in(word, text))
}

/// Whether a run of letters and digits looks like a key. A hash or an id does too.
pub fn looks_random(word: &str) -> bool {
    word.len() >= RANDOM_LENGTH && word.contains(|letter: char| letter.is_ascii_digit())
}

/// Pairs each of a command's arguments with the flag that it is the value of, or with `""`.
pub fn name_arguments<'a>(
    arguments: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let mut flag = "";
    arguments.into_iter().map(move |argument| {
        let is_flag = argument.starts_with('-');
        let name = if is_flag { "" } else { flag };
        flag = if is_flag && !argument.contains('=') { argument } else { "" };
        (name, argument)
    })
}

/// The ranges of a setting's value that are secret. They may overlap.
///
/// The whole value is secret if the setting's name says so. So are a URL's password, and any part
/// with a secret name of its own, as in `?key=…` or `--token=…`.
pub fn find(name: &str, value: &str) -> Vec<Range<usize>> {
    values_in(name, value).map(|secret| range_in(secret, value)).collect()
}

/// The texts in the ranges that [`find`] returns.
pub fn values_in<'a>(name: &str, value: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let whole = is_secret_name(name).then(|| split_scheme(value.trim()).1);
    let all = whole.into_iter().chain(passwords(value)).chain(named_values(value));
    all.filter(|secret| !secret.is_empty())
}

/// Each URL's password, alone and with its user. A password that is an ordinary word can be redacted
/// only as the pair.
fn passwords(text: &str) -> impl Iterator<Item = &str> {
    let ends_authority = |letter: char| letter == '/' || letter.is_whitespace();
    let authorities =
        text.split("://").skip(1).filter_map(move |rest| rest.split(ends_authority).next());
    let credentials = authorities.filter_map(|authority| Some(authority.rsplit_once('@')?.0));
    credentials.flat_map(|pair| match pair.split_once(':') {
        Some((_, password)) => vec![pair, password],
        // Some services take a token in the place of the user.
        None if words_of(pair).any(|word| looks_random(&pair[word])) => vec![pair],
        None => Vec::new(),
    })
}

/// The values in `name=value`, `name: value`, `"name":"value"` and `--name value`.
fn named_values(text: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let mut searched = 0;
    let names = text.split(move |letter| !is_in_name(letter)).filter(|name| !name.is_empty());
    names.filter_map(move |name| {
        let Range { start, end } = range_in(name, text);
        if start < searched || !is_secret_name(name) {
            return None;
        }
        let value = value_of(&text[..start], name, &text[end..])?;
        searched = range_in(value, text).end;
        Some(value)
    })
}

/// The value that follows a name, given the text on each side of the name.
fn value_of<'a>(before: &str, name: &str, after: &'a str) -> Option<&'a str> {
    let is_quote = |letter: char| letter == '"' || letter == '\'';
    let is_flag = name.starts_with("--");
    let mut letters = after.strip_prefix(is_quote).unwrap_or(after).chars();
    let is_separated = match letters.next()? {
        '=' => true,
        // In `http://auth:8080` it is a host.
        ':' => before.is_empty() || before.ends_with(|it| is_quote(it) || it == ' ' || it == ','),
        ' ' => is_flag && !letters.as_str().starts_with('-'),
        _ => false,
    };
    if !is_separated {
        return None;
    }
    let rest = letters.as_str().trim_start();
    let value = if let Some(quote) = rest.chars().next().filter(|letter| is_quote(*letter)) {
        rest[1..].split(quote).next()?
    } else if is_flag && before.is_empty() {
        rest
    } else if before.ends_with(['?', '&']) {
        rest.split(['&', '#', ' ']).next()?
    } else {
        let ends = |letter: char| letter == ';' || letter.is_whitespace() || is_quote(letter);
        split_scheme(rest).1.split(ends).next()?
    };
    Some(split_scheme(value).1)
}

/// The words of `snake_case`, `kebab-case` or `camelCase`, in lower case.
fn split_name(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, letter) in iter::zip(iter::once(' ').chain(name.chars()), name.chars()) {
        if previous.is_ascii_lowercase() && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(Into::into).collect()
}

/// Where `part`, which is a slice of `whole`, lies in it.
fn range_in(part: &str, whole: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_name_is_secret_by_its_words() {
        for name in ["DB_PASSWORD", "PGPASSWORD", "--api-key", "exaApiKey", "Cookie", "KEY2", "pwd"]
        {
            assert!(is_secret_name(name) && may_be_secret_name(name), "{name}");
        }
        for name in [
            "KEYWORDS",
            "AUTHOR",
            "MONKEY",
            "max_tokens",
            "TOKEN_LIMIT",
            "--key-file",
            "PWD",
            "projectKey",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn secrets_are_found_inside_a_value() {
        for (text, expected) in [
            ("postgres://ann:p@ss@db/shop", &["ann:p@ss", "p@ss"][..]),
            ("https://ghp_a1b2c3d4e5f6g7h8i9j0k1@example.com", &["ghp_a1b2c3d4e5f6g7h8i9j0k1"]),
            ("https://example.com/mcp?page=1&apiKey=abc&v=3#top", &["abc"]),
            ("--password=a&b c==", &["a&b c=="]),
            ("Authorization: Bearer abc", &["abc"]),
            ("Authorization:abc", &["abc"]),
            (r#"{"user":"ann","token": "Bearer a b"}"#, &["a b"]),
            ("Server=db;Pwd=a&b;User=ann", &["a&b"]),
            ("server --token abc --auth --port 80", &["abc"]),
            ("ssh://git@example.com http://auth:8080/@ann?page=1 --port=80 key", &[]),
        ] {
            assert_eq!(Vec::from_iter(values_in("", text)), expected, "{text}");
        }
    }

    #[test]
    fn an_argument_is_named_by_the_flag_before_it() {
        let named = name_arguments(["--token", "a", "b", "--key=c", "d", "--auth", "-v"]);
        let names: Vec<_> = named.map(|(name, _)| name).collect();
        assert_eq!(names, ["", "--token", "", "", "", "", ""]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_range_is_within_the_text(text in "(key|--key|://|Bearer |[ =:@?&;'\"éa]){0,12}") {
            for range in find("key", &text) {
                prop_assert!(text.get(range).is_some());
            }
        }
    }
}
