//! An agent that tests a design. It remembers its objections from one turn to the next. Its message
//! always ends with a fixed verdict line that a selector can rely on, whatever the model wrote.

use folkmoot_sdk::{Request, Result, Turn, agent, log};

const FORMAT: &str = "List each serious flaw that remains, one a line, each starting with \"- \". \
                      If none remains, answer PASS.";

#[agent]
fn test_design(turn: &Turn) -> Result<String> {
    let chat = turn.chat();
    let previous: Vec<String> = chat.state("objections")?.unwrap_or_default();
    let mut request = Request::new().instructions(turn.instructions()).transcript().tools();
    if !previous.is_empty() {
        request = request
            .user(format!("Check first whether these are now met:\n{}", previous.join("\n")));
    }
    let review = turn.ask(request.user(FORMAT))?;

    let objections: Vec<&str> =
        review.lines().map(str::trim).filter(|line| line.starts_with("- ")).collect();
    log::info(format!("objections: {} before, {} now", previous.len(), objections.len()));
    chat.set_state("objections", &objections)?;
    if !objections.is_empty() {
        return Ok(format!("{}\nVerdict: objections", objections.join("\n")));
    }
    // A model may wrap the word in Markdown, as in `**PASS**`.
    if review.trim_start_matches(|letter: char| !letter.is_alphabetic()).starts_with("PASS") {
        return Ok("I have no objections left.\nVerdict: pass".into());
    }
    Ok(format!("{}\nVerdict: objections", review.trim()))
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::testing::TestChat;

    use super::*;

    #[test]
    fn objections_are_remembered_until_they_are_met() -> Result<()> {
        let chat = TestChat::new(["Architect", "Tester"], "Review the login.");
        chat.reply("Hmm.\n - No lockout.").reply("**PASS**");
        assert_eq!(test_design(&chat.turn("Tester"))?, "- No lockout.\nVerdict: objections");
        assert!(test_design(&chat.turn("Tester"))?.ends_with("Verdict: pass"));
        assert!(format!("{:?}", chat.requests()[1]).contains("No lockout."));
        Ok(())
    }

    #[test]
    fn a_vague_review_is_not_a_pass() -> Result<()> {
        let chat = TestChat::new(["Tester"], "Review the login.");
        chat.reply("I would not PASS this.");
        assert!(test_design(&chat.turn("Tester"))?.ends_with("Verdict: objections"));
        Ok(())
    }
}
