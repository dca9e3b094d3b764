//! A hook that redacts email addresses, and any words in its settings, from model requests, model
//! replies and tool results.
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
    let mut alternatives = vec![EMAIL.to_owned()];
    for word in settings::<Settings>()?.words {
        if !word.is_empty() {
            alternatives.push(regex_lite::escape(&word));
        }
    }
    let private = alternatives.join("|");
    // The first branch skips JSON's escapes, so the `n` of a `\n` is not taken as part of an address.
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
    fn addresses_are_redacted_and_json_stays_valid() -> Result<()> {
        let moment = TestChat::new(["ann"], "")
            .moment(Point::AfterModel, &["Ask A.b@example.com.", r#"{"to":"\nc@example.org"}"#]);
        assert_eq!(
            redact(&moment)?,
            Verdict::Rewrite(vec!["Ask [redacted].".into(), r#"{"to":"\n[redacted]"}"#.into()])
        );
        Ok(())
    }
}
