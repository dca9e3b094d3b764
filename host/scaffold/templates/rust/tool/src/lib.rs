use folkmoot_sdk::tool;

/// Says it loudly.
#[tool]
fn shout(
    /// What to say.
    text: &str,
    /// How many times.
    #[param(default = 1)]
    times: u8,
) -> Result<String, &'static str> {
    if text.is_empty() {
        return Err("There is nothing to say.");
    }
    Ok(text.to_uppercase().repeat(times.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shouts() {
        assert_eq!(shout("ha", 2), Ok("HAHA".into()));
        assert!(shout("", 1).is_err());
    }
}
