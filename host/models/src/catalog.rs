//! The prices and context windows of well-known models, from `catalog.txt`.

use folkmoot_core::{model::Profile, types::Price};

use crate::provider::Provider;

/// A current OpenAI model, which the hints in error messages use as an example.
pub const EXAMPLE_MODEL: &str = "gpt-6-luna";

const TABLE: &str = include_str!("catalog.txt");
/// Bedrock multiplies its price by this for a model that is restricted to one geographic area.
const REGIONAL_FACTOR: f64 = 1.1;

/// One line of the table.
#[derive(Debug, PartialEq)]
struct Entry {
    context_tokens: u64,
    price: Price,
}

/// Fills in a well-known model's price and context window, unless the user has declared them.
pub(crate) fn complete_profile(profile: &mut Profile, provider: Provider, model: &str) {
    if let Some(entry) = find(provider, model) {
        profile.price.get_or_insert(entry.price);
        profile.listed_context_tokens.get_or_insert(entry.context_tokens);
    }
}

fn find(provider: Provider, model: &str) -> Option<Entry> {
    // A model on the user's own machine costs nothing, whatever it is called.
    if provider.is_local() {
        return None;
    }
    let name = plain_name(model);
    let columns = columns_of(&format!("{provider}/{name}")).or_else(|| columns_of(&name))?;
    let is_regional = model.split_once(".anthropic.").is_some_and(|(area, _)| area != "global");
    parse(columns, if is_regional { REGIONAL_FACTOR } else { 1.0 })
}

/// Returns a model's name without its date, and without what gateways and clouds add to it.
fn plain_name(model: &str) -> String {
    let name = model.rsplit_once('/').map_or(model, |(_vendor, name)| name);
    let name = name.split_once("anthropic.").map_or(name, |(_area, name)| name);
    let name = name.split_once('@').map_or(name, |(name, _version)| name);
    let name = name.strip_suffix("-v1:0").or(name.strip_suffix("-v1")).unwrap_or(name);
    let date = name.match_indices("-20").find(|(start, _)| is_date(&name[*start..]));
    let name = date.map_or(name, |(start, _)| &name[..start]);
    // OpenRouter writes Claude's versions with a point.
    if name.starts_with("claude-") { name.replace('.', "-") } else { name.into() }
}

/// Returns whether a text is like `-20251001` or `-2026-04-23`.
fn is_date(text: &str) -> bool {
    let digits = text.replace('-', "");
    digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_digit())
}

fn columns_of(name: &str) -> Option<&'static str> {
    lines().find(|(listed, _)| *listed == name).map(|(_, columns)| columns)
}

/// Returns each model's name with the rest of its line.
fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
}

fn parse(columns: &str, factor: f64) -> Option<Entry> {
    let columns: Vec<_> = columns.split_whitespace().collect();
    let (context, prices) = columns.split_first()?;
    let (usual, long) = prices.split_first_chunk()?;
    let mut price = parse_price(usual, factor)?;
    if let [above, long @ ..] = long {
        let long = parse_price(long.try_into().ok()?, factor)?;
        price = price.with_long_prompts(above.parse().ok()?, long);
    }
    Some(Entry { context_tokens: context.parse().ok()?, price })
}

fn parse_price(columns: &[&str; 4], factor: f64) -> Option<Price> {
    let [input, output, cached, written] =
        columns.map(|column| column.parse().ok().map(|amount: f64| amount * factor));
    let mut price = Price::new(input?, output?);
    price.cached_input = cached;
    price.cache_write = written;
    Some(price)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_line_can_be_read_and_found() {
        let mut names = BTreeSet::new();
        for (name, columns) in lines() {
            assert!(parse(columns, 1.0).is_some_and(|entry| entry.price.is_valid()), "{name}");
            assert!(
                columns
                    .split_whitespace()
                    .all(|column| column == "-" || column.parse::<f64>().is_ok())
            );
            assert!(name.ends_with(&plain_name(name)) && names.insert(name), "{name}");
        }
        assert!(names.contains(EXAMPLE_MODEL));
    }

    #[test]
    fn a_model_is_known_by_any_of_its_names() {
        for (name, plain) in [
            ("gpt-5.5-2026-04-23", "gpt-5.5"),
            ("gpt-4o-2024-11-20", "gpt-4o"),
            ("openai/gpt-5.5", "gpt-5.5"),
            ("models/gemini-3.8-flash", "gemini-3.8-flash"),
            ("anthropic/claude-haiku-4.5", "claude-haiku-4-5"),
            ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
            ("eu.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
            ("gpt-oss-20b", "gpt-oss-20b"),
        ] {
            assert_eq!(plain_name(name), plain);
        }
    }

    #[test]
    fn the_price_depends_on_who_serves_the_model() {
        let input = |provider, model| find(provider, model).map(|entry| entry.price.input);
        assert_eq!(input(Provider::OpenAi, "gpt-5.6-sol"), Some(5.0));
        assert_eq!(input(Provider::Azure, "gpt-5.6-sol"), Some(4.0));
        assert_eq!(input(Provider::Ollama, "gpt-5.6-sol"), None);
        assert_eq!(input(Provider::OpenRouter, "deepseek/deepseek-v4-pro"), None);
        assert_eq!(input(Provider::Bedrock, "global.anthropic.claude-haiku-4-5"), Some(1.0));
        assert_eq!(input(Provider::Bedrock, "us.anthropic.claude-haiku-4-5"), Some(1.1));
    }
}
