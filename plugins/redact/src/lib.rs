//! A guard that takes email addresses, and any words that it is given, out of all that goes to a
//! model or comes from one or from a tool.
//!
//! ```toml
//! hooks = ["redact"]
//!
//! [plugins.redact]
//! settings = { words = ["Project Heron"] }
//! ```

use folkmoot_sdk::{Moment, Result, Verdict, hook, settings};
use regex_lite::{Captures, Regex};
use serde::Deserialize;

const EMAIL: &str = r"[\w.%+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}";

#[derive(Deserialize)]
struct Settings {
    #[serde(default)]
    words: Vec<String>,
}

#[hook(BeforeModel, AfterModel, AfterTool)]
fn redact(moment: &Moment) -> Result<Verdict> {
    let words = settings::<Settings>()?.words;
    let words = words.iter().filter(|word| !word.is_empty()).map(|word| regex_lite::escape(word));
    let private = words.fold(EMAIL.to_owned(), |pattern, word| pattern + "|" + &word);
    // The first branch steps over JSON's escapes, so that `\n` before an address stays whole.
    let pattern = Regex::new(&format!(r#"(?i)\\[nrt"\\]|({private})"#))?;
    let mask = |found: &Captures| {
        if found.get(1).is_some() { "[redacted]".into() } else { found[0].to_owned() }
    };
    Ok(Verdict::Rewrite(
        moment.texts.iter().map(|text| pattern.replace_all(text, mask).into()).collect(),
    ))
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::{Point, testing::TestChat};

    use super::*;

    #[test]
    fn addresses_go_and_json_stays_valid() -> Result<()> {
        let moment = TestChat::new(["ann"], "")
            .moment(Point::AfterModel, &["Ask A.b@example.com.", r#"{"to":"\nc@example.org"}"#]);
        assert_eq!(
            redact(&moment)?,
            Verdict::Rewrite(vec!["Ask [redacted].".into(), r#"{"to":"\n[redacted]"}"#.into()])
        );
        Ok(())
    }
}
