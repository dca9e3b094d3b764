//! Scores a team on a file of cases. This crate implements `folkmoot eval`, and has no stable API.

mod case;
mod evaluation;
mod judge;
mod metric;
mod report;
mod rules;
mod trace;

pub use case::{Case, CaseError, parse};
pub use evaluation::Evaluation;
pub use judge::Judge;
pub use report::{CaseResult, Change, Check, Report, Trial};
