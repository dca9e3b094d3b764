//! A selector for a design review: objections go back to the architect until the tester passes the
//! design, and then the PM decides.

use folkmoot_sdk::{Choice, Selection, selector};

#[selector]
fn review_flow(selection: &Selection) -> Choice {
    let last = selection.chat().last();
    let (next, reason) = match last.source.as_str() {
        "user" => ("PM", "the review opens with the requirements"),
        "PM" => ("Architect", "the requirements need a design"),
        "Architect" => ("Tester", "every design is tested"),
        "Tester" if last.text.ends_with("Verdict: pass") => ("PM", "the tester passed it"),
        "Tester" => ("Architect", "the tester objects"),
        _ => return Choice::Defer,
    };
    selection.explain(reason);
    Choice::speaker(next)
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::testing::TestChat;

    use super::*;

    #[test]
    fn objections_go_back_to_the_architect_until_the_design_passes() {
        let chat = TestChat::new(["PM", "Architect", "Tester"], "Review the login.");
        chat.say("Tester", "- No lockout.\nVerdict: objections");
        assert_eq!(review_flow(&chat.selection()), Choice::speaker("Architect"));
        chat.say("Tester", "Verdict: pass");
        assert_eq!(review_flow(&chat.selection()), Choice::speaker("PM"));
        assert_eq!(chat.reason().as_deref(), Some("the tester passed it"));
    }
}
