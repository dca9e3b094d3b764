//! Lets chance choose the speaker.

use async_trait::async_trait;

use crate::{
    role::{Choice, Selection, Selector, TurnError},
    types::digest,
};

/// Chooses any candidate. A resumed or replayed run makes the same choices again.
#[derive(Clone, Copy, Debug, Default)]
pub struct RandomSelector {
    seed: Option<u64>,
}

impl RandomSelector {
    /// A selector whose choices differ from run to run.
    pub fn new() -> Self {
        Self::default()
    }

    /// A selector whose choices are the same in every run.
    pub fn seeded(seed: u64) -> Self {
        Self { seed: Some(seed) }
    }
}

#[async_trait]
impl Selector for RandomSelector {
    fn name(&self) -> &str {
        "random"
    }

    fn may_end(&self) -> bool {
        false
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let context = selection.context();
        let [a, b, c, d, ..] = match self.seed {
            Some(seed) => digest(&(seed, &context.chat.key)).into(),
            None => context.seed(),
        };
        let index = u32::from_le_bytes([a, b, c, d]) as usize % selection.candidates.len();
        Ok(Choice::speaker(&*selection.candidates[index]))
    }
}
