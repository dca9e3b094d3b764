use folkmoot_sdk::{Moment, Verdict, hook};

/// Blocks any tool call whose arguments would drop a table.
#[hook(BeforeTool)]
fn guard(moment: &Moment) -> Verdict {
    if moment.texts[0].to_uppercase().contains("DROP TABLE") {
        return Verdict::Block("no table may be dropped".into());
    }
    Verdict::Proceed
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::{Point, testing::TestChat};

    use super::*;

    #[test]
    fn only_a_drop_is_blocked() {
        let chat = TestChat::new(["ann"], "Begin.");
        let verdict = |arguments| guard(&chat.moment(Point::BeforeTool, &[arguments]));
        assert_eq!(verdict(r#"{"sql": "SELECT 1"}"#), Verdict::Proceed);
        assert!(matches!(verdict(r#"{"sql": "drop table users"}"#), Verdict::Block(_)));
    }
}
