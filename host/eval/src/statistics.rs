//! Confidence intervals and the paired test.

use std::cmp::Ordering;

/// A change counts if chance alone would give one as large, in that direction, at most this often.
const SIGNIFICANCE_LEVEL: f64 = 0.05;
/// 95% of a normal distribution is within this many standard deviations of its mean.
const Z_95: f64 = 1.959_964;

/// A 95% confidence interval for a rate, from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    /// Its lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    /// Wilson's score interval, which stays sound with few trials and when all of them pass.
    pub(crate) fn wilson(passes: usize, trials: usize) -> Self {
        if trials == 0 {
            return Self { low: 0.0, high: 1.0 };
        }
        let passes = passes as f64;
        let trials = trials as f64;
        let z_squared = Z_95 * Z_95;
        let centre = (passes + z_squared / 2.0) / (trials + z_squared);
        let spread = (passes * (trials - passes) / trials + z_squared / 4.0).sqrt();
        let margin = Z_95 * spread / (trials + z_squared);
        Self { low: (centre - margin).max(0.0), high: (centre + margin).min(1.0) }
    }
}

/// How a result compares with an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It is worse by more than chance explains.
    Worse,
    /// Every pair is tied.
    Same,
    /// Some pairs differ, but chance could explain that.
    Unclear,
    /// It is better by more than chance explains.
    Better,
}

/// The exact sign test on pairs of results. For passes and failures, this is McNemar's exact test.
#[derive(Clone, Copy, Debug, Default)]
pub struct SignTest {
    worse: u32,
    better: u32,
}

impl SignTest {
    /// Each ordering says how one result compares with the earlier result of its pair.
    pub(crate) fn of(pairs: impl Iterator<Item = Ordering>) -> Self {
        let mut test = Self::default();
        for pair in pairs {
            match pair {
                Ordering::Less => test.worse += 1,
                Ordering::Equal => {}
                Ordering::Greater => test.better += 1,
            }
        }
        test
    }

    /// Returns the test's verdict.
    pub fn change(self) -> Change {
        if self.worse == 0 && self.better == 0 {
            Change::Same
        } else if self.p_value() > SIGNIFICANCE_LEVEL {
            Change::Unclear
        } else if self.worse > self.better {
            Change::Worse
        } else {
            Change::Better
        }
    }

    /// Returns the chance that a fair coin would favour the leading side at least this much.
    pub fn p_value(self) -> f64 {
        let pairs = f64::from(self.worse + self.better);
        // The binomial terms are kept as logarithms, because 2 to the power of `pairs` may overflow.
        let mut log_term = -pairs * std::f64::consts::LN_2;
        let mut sum = log_term.exp();
        for count in (1..=self.worse.min(self.better)).map(f64::from) {
            log_term += ((pairs - count + 1.0) / count).ln();
            sum += log_term.exp();
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_narrows_with_more_trials() {
        for (passes, trials, expected) in [
            (1, 1, "0.2065 1.0000"),
            (0, 10, "0.0000 0.2775"),
            (8, 10, "0.4902 0.9433"),
            (80, 100, "0.7112 0.8666"),
        ] {
            let Interval { low, high } = Interval::wilson(passes, trials);
            assert_eq!(format!("{low:.4} {high:.4}"), expected);
        }
    }

    #[test]
    fn only_a_change_that_chance_cannot_explain_counts() {
        for (worse, better, p_value, change) in [
            (0, 0, 1.0000, Change::Same),
            (4, 0, 0.0625, Change::Unclear),
            (5, 0, 0.0313, Change::Worse),
            (8, 2, 0.0547, Change::Unclear),
            (1, 9, 0.0107, Change::Better),
            (1000, 1000, 0.5089, Change::Unclear),
        ] {
            let test = SignTest { worse, better };
            assert!((test.p_value() - p_value).abs() < 0.0001, "{test:?}: {}", test.p_value());
            assert_eq!(test.change(), change, "{test:?}");
        }
    }
}
