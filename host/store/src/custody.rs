//! Who may add a run, or take one. Every store decides it by these rules.

use folkmoot_core::journal::{Claimant, StoreError};

/// Who has a run now.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    /// It has stopped, or its process is dead.
    Nobody,
    Process,
    Workers,
}

impl Holder {
    pub(crate) fn refuse_if_going(self, run: &str) -> Result<(), StoreError> {
        match self {
            Self::Nobody => Ok(()),
            Self::Process => Err(StoreError::Busy(run.into())),
            Self::Workers => Err(StoreError::WithWorkers(run.into())),
        }
    }

    /// The epoch in which `taker` has a run whose latest is `epoch`.
    pub(crate) fn yield_to(
        self,
        taker: Claimant,
        run: &str,
        epoch: i64,
    ) -> Result<i64, StoreError> {
        if !matches!((self, taker), (Self::Workers, Claimant::Worker { .. })) {
            self.refuse_if_going(run)?;
        }
        match taker {
            Claimant::Worker { scheduled_at: Some(ticket) } if ticket <= epoch => {
                Err(StoreError::Superseded)
            }
            Claimant::Worker { scheduled_at: Some(ticket) } => Ok(ticket),
            Claimant::Worker { scheduled_at: None } | Claimant::Process => {
                Ok(epoch.wrapping_add(1))
            }
        }
    }
}

/// Whether a new run may come after the one that it `follows`, when `last` is the conversation's latest.
pub(crate) fn may_follow(
    follows: Option<&str>,
    last: Option<(&str, Holder)>,
) -> Result<(), StoreError> {
    match (last, follows) {
        (Some((last, holder)), Some(follows)) if last == follows => holder.refuse_if_going(last),
        (Some((last, _)), _) => Err(StoreError::Busy(last.into())),
        (None, Some(deleted)) => Err(StoreError::NoSuchRun(deleted.into())),
        (None, None) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_ticket_takes_a_run_from_a_worker() {
        let take = |holder: Holder, taker| {
            holder.yield_to(taker, "r", 7).map_err(|error| format!("{error:?}"))
        };
        let worker = |ticket| Claimant::Worker { scheduled_at: ticket };
        assert_eq!(take(Holder::Workers, worker(Some(90))), Ok(90));
        assert_eq!(take(Holder::Workers, worker(Some(7))), Err("Superseded".into()));
        assert_eq!(take(Holder::Workers, worker(None)), Ok(8));
        assert_eq!(take(Holder::Workers, Claimant::Process), Err(r#"WithWorkers("r")"#.into()));
        assert_eq!(take(Holder::Process, worker(Some(90))), Err(r#"Busy("r")"#.into()));
        assert_eq!(take(Holder::Nobody, Claimant::Process), Ok(8));
    }
}
