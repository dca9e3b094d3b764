use folkmoot_sdk::{Choice, Selection, selector};

/// Chooses the member whose name appears in the last message.
#[selector]
fn choose(selection: &Selection) -> Choice {
    let text = selection.chat().last().text;
    match selection.candidates().iter().find(|name| text.contains(*name)) {
        Some(name) => {
            selection.explain("named in the last message");
            Choice::speaker(name)
        }
        None => Choice::Defer,
    }
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::testing::TestChat;

    use super::*;

    #[test]
    fn the_one_named_speaks() {
        let chat = TestChat::new(["ann", "bob", "cy"], "Begin.");
        assert_eq!(choose(&chat.selection()), Choice::Defer);
        chat.say("ann", "Over to cy.");
        assert_eq!(choose(&chat.selection()), Choice::speaker("cy"));
    }
}
