//! Scores a team on a file of cases. This crate implements `folkmoot eval`, and has no stable API.

mod case;
mod draft;
mod evaluation;
mod expect;
mod judge;
mod junit;
mod metric;
mod report;
mod rules;
mod statistics;
mod trace;

pub use case::{Case, CaseError, parse, read_files};
pub use draft::{AnswerCheck, Draft, DraftError};
pub use evaluation::Evaluation;
pub use judge::Judge;
pub use report::{CaseResult, Check, Report, Trial};
pub use statistics::{Change, Interval, SignTest};
