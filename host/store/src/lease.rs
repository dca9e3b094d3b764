//! Who may create or claim a run. Both databases apply these rules.

use folkmoot_core::journal::{Claimant, StoreError};

/// The right to append to a run. It ends when another claim raises the run's epoch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Lease {
    /// The run's `number` column.
    pub(crate) number: i64,
    pub(crate) epoch: i64,
}

/// Who holds a run's lease now.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LeaseHolder {
    /// The run has stopped, or its process is dead.
    Nobody,
    Process,
    Workers,
}

impl LeaseHolder {
    /// Fails if the run is still running.
    pub(crate) fn ensure_free(self, run: &str) -> Result<(), StoreError> {
        match self {
            Self::Nobody => Ok(()),
            Self::Process => Err(StoreError::Busy(run.into())),
            Self::Workers => Err(StoreError::WithWorkers(run.into())),
        }
    }

    /// Returns the epoch of the claimant's lease on a run whose current epoch is `epoch`.
    ///
    /// A worker's epoch is the time at which its turn was scheduled, so a worker that wakes up
    /// late cannot take the run back from the one that replaced it.
    pub(crate) fn next_epoch(
        self,
        claimant: Claimant,
        run: &str,
        epoch: i64,
    ) -> Result<i64, StoreError> {
        let replaces_worker = self == Self::Workers && matches!(claimant, Claimant::Worker { .. });
        if !replaces_worker {
            self.ensure_free(run)?;
        }
        match claimant {
            Claimant::Worker { scheduled_at: Some(time) } if time <= epoch => {
                Err(StoreError::Superseded)
            }
            Claimant::Worker { scheduled_at: Some(time) } => Ok(time),
            Claimant::Worker { scheduled_at: None } | Claimant::Process => {
                Ok(epoch.wrapping_add(1))
            }
        }
    }
}

/// The latest run of a session.
pub(crate) struct LatestRun {
    pub(crate) id: String,
    pub(crate) holder: LeaseHolder,
}

/// Fails unless a new run follows the latest run of its session, and that run is free.
pub(crate) fn check_link(
    follows: Option<&str>,
    latest: Option<LatestRun>,
) -> Result<(), StoreError> {
    match (latest, follows) {
        (Some(latest), Some(follows)) if latest.id == follows => latest.holder.ensure_free(follows),
        (Some(latest), _) => Err(StoreError::Busy(latest.id)),
        (None, Some(deleted)) => Err(StoreError::NoSuchRun(deleted.into())),
        (None, None) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::{LeaseHolder::*, *};

    #[test]
    fn only_a_worker_that_was_scheduled_later_replaces_another() {
        let claim = |holder: LeaseHolder, claimant| {
            holder.next_epoch(claimant, "r", 7).map_err(|error| format!("{error:?}"))
        };
        let worker = |scheduled_at| Claimant::Worker { scheduled_at };
        assert_eq!(claim(Workers, worker(Some(90))), Ok(90));
        assert_eq!(claim(Workers, worker(Some(7))), Err("Superseded".into()));
        assert_eq!(claim(Workers, worker(None)), Ok(8));
        assert_eq!(claim(Workers, Claimant::Process), Err(r#"WithWorkers("r")"#.into()));
        assert_eq!(claim(Process, worker(Some(90))), Err(r#"Busy("r")"#.into()));
        assert_eq!(claim(Nobody, Claimant::Process), Ok(8));
    }
}
