use folkmoot_sdk::{Request, Result, Turn, agent};

/// Calls the agent's model, and numbers the replies.
#[agent]
fn take_turn(turn: &Turn) -> Result<String> {
    let count = turn.chat().state::<u32>("count")?.unwrap_or(0) + 1;
    turn.chat().set_state("count", count)?;
    let answer = turn.ask(Request::new().instructions(turn.instructions()).transcript())?;
    Ok(format!("{count}. {answer}"))
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::testing::TestChat;

    use super::*;

    #[test]
    fn it_numbers_its_answers() -> Result<()> {
        let chat = TestChat::new(["ann"], "Begin.");
        chat.reply("Yes.").reply("No.");
        assert_eq!(take_turn(&chat.turn("ann"))?, "1. Yes.");
        assert_eq!(take_turn(&chat.turn("ann"))?, "2. No.");
        Ok(())
    }
}
