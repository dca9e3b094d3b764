//! Tokens, and what they cost.

use std::{fmt, ops::AddAssign};

use serde::{Deserialize, Serialize};

/// What model calls used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent.
    pub input_tokens: u64,
    /// Tokens received, reasoning included.
    pub output_tokens: u64,
    /// How many of the input tokens the provider read from its cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cached_tokens: u64,
    /// How many of the input tokens the provider wrote to its cache, if it charges for that.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// Whether some were estimated, because the provider did not report them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// `None` unless every call had a [`Price`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    /// Usage as a provider reported it.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// Tokens sent and received.
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.cost = match (self.cost, other.cost) {
            (Some(one), Some(other)) => Some(Cost(one.0.saturating_add(other.0))),
            (None, cost) if self.total() == 0 => cost,
            (cost, None) if other.total() == 0 => cost,
            _ => None,
        };
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.estimated = self.estimated || other.estimated;
    }
}

/// An amount of the currency that prices are in. It counts billionths, so that a sum does not
/// depend on its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "f64", into = "f64")]
pub struct Cost(pub(crate) u64);

impl From<f64> for Cost {
    fn from(amount: f64) -> Self {
        Self((amount * 1e9).round() as u64)
    }
}

impl From<Cost> for f64 {
    fn from(cost: Cost) -> Self {
        cost.0 as Self / 1e9
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        f64::from(*self).fmt(formatter)
    }
}

/// What a million tokens cost, in any one currency.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { input = 0.15, output = 0.6 }")]
#[non_exhaustive]
pub struct Price {
    /// The price of input tokens.
    pub input: f64,
    /// The price of output tokens.
    pub output: f64,
    /// The price of tokens read from the provider's cache. The default is `input`.
    pub cached_input: Option<f64>,
    /// The price of tokens written to that cache. The default is 1.25 times `input`.
    pub cache_write: Option<f64>,
    #[serde(skip)]
    long_prompts: Option<LongPrompts>,
}

/// What a call costs instead, if its prompt has more than `above` tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
struct LongPrompts {
    above: u64,
    rates: Rates,
}

/// A [`Price`] with its defaults filled in.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Rates {
    input: f64,
    output: f64,
    cached_input: f64,
    cache_write: f64,
}

impl Price {
    /// The price of a million tokens each way.
    pub fn new(input: f64, output: f64) -> Self {
        Self { input, output, cached_input: None, cache_write: None, long_prompts: None }
    }

    /// Charges the whole of a call at `price` if its prompt has more than `above` tokens.
    #[must_use]
    pub fn with_long_prompts(self, above: u64, price: Self) -> Self {
        Self { long_prompts: Some(LongPrompts { above, rates: price.rates() }), ..self }
    }

    /// Whether each part is a number of 0 or more.
    pub fn is_valid(&self) -> bool {
        let parts = [Some(self.input), Some(self.output), self.cached_input, self.cache_write];
        parts.into_iter().flatten().all(|part| part.is_finite() && part >= 0.0)
    }

    pub(crate) fn cost_of(&self, usage: Usage) -> Cost {
        let plain = usage
            .input_tokens
            .saturating_sub(usage.cached_tokens)
            .saturating_sub(usage.cache_write_tokens);
        let rates = match self.long_prompts {
            Some(long) if usage.input_tokens > long.above => long.rates,
            _ => self.rates(),
        };
        let parts = [
            (plain, rates.input),
            (usage.cached_tokens, rates.cached_input),
            (usage.cache_write_tokens, rates.cache_write),
            (usage.output_tokens, rates.output),
        ];
        parts.into_iter().map(|(tokens, price)| tokens as f64 * price / 1e6).sum::<f64>().into()
    }

    fn rates(&self) -> Rates {
        Rates {
            input: self.input,
            output: self.output,
            cached_input: self.cached_input.unwrap_or(self.input),
            cache_write: self.cache_write.unwrap_or(self.input * 1.25),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_price() {
        let usage = Usage { cached_tokens: 600, cache_write_tokens: 300, ..Usage::new(1000, 10) };
        let price = Price { cached_input: Some(0.4), ..Price::new(4.0, 20.0) };
        assert_eq!(price.cost_of(usage).to_string(), "0.00234");
    }

    #[test]
    fn a_long_prompt_raises_the_price_of_the_whole_call() {
        let price = Price::new(1e6, 2e6).with_long_prompts(100, Price::new(2e6, 3e6));
        assert_eq!(price.cost_of(Usage::new(100, 1)).to_string(), "102");
        assert_eq!(price.cost_of(Usage::new(101, 1)).to_string(), "205");
    }

    #[test]
    fn a_sum_has_no_cost_if_a_part_of_it_has_none() {
        let priced = Usage { cost: Some(0.1.into()), ..Usage::new(1, 1) };
        let sum = |parts: &[Usage]| {
            let mut sum = Usage::default();
            parts.iter().for_each(|part| sum += *part);
            sum.cost.map(f64::from)
        };
        assert_eq!(sum(&[priced, Usage::default(), priced, priced]), Some(0.3));
        assert_eq!(sum(&[priced, Usage::new(1, 0), priced]), None);
    }
}
