//! A tool that calculates how likely an attacker is to guess a login code.

use folkmoot_sdk::tool;

/// Works out the chance that an attacker guesses a random numeric login code.
#[tool]
fn guessing_odds(
    /// The number of digits in the code.
    #[param(range = 1..=15)]
    digits: u8,
    /// How many guesses the attacker may make in an hour.
    guesses_per_hour: u32,
    /// How long the attacker keeps trying.
    #[param(default = 30, range = 1..=3650)]
    days: u16,
) -> String {
    let guesses = f64::from(guesses_per_hour) * 24.0 * f64::from(days);
    // Codes expire and are drawn afresh, so the guesses are independent. This is
    // 1 - (1 - 0.1^digits)^guesses, in a form that stays accurate for tiny probabilities.
    let chance = -(guesses * (-0.1_f64.powi(digits.into())).ln_1p()).exp_m1();
    format!("{guesses} guesses in {days} days succeed with a chance of {:.3}%", chance * 100.0)
}

#[cfg(test)]
mod tests {
    use folkmoot_sdk::{json, testing};

    use super::*;

    #[test]
    fn twenty_four_tries_at_one_digit_succeed_unless_all_fail() {
        // 1 - 0.9^24
        assert!(guessing_odds(1, 1, 1).ends_with("92.023%"));
    }

    #[test]
    fn the_schema_comes_from_the_signature() {
        let parameters = &testing::tools()[0].parameters;
        assert_eq!(parameters["required"], json!(["digits", "guesses_per_hour"]));
        let days = &parameters["properties"]["days"];
        assert_eq!([&days["default"], &days["minimum"], &days["maximum"]], [30, 1, 3650]);
        assert_eq!(days["description"], "How long the attacker keeps trying.");

        let result =
            testing::call_tool("guessing_odds", &json!({ "digits": 6, "guesses_per_hour": 60 }));
        assert_eq!(result, Ok(guessing_odds(6, 60, 30)));
    }
}
