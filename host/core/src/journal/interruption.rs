//! The last event of a run whose journal has no end.

use super::{Record, Recording};
use crate::{Event, Stop};

impl Recording {
    /// What its readers get in place of a stored end, once nobody is left to store one.
    #[doc(hidden)]
    pub fn interruption(&self) -> Event {
        let stop = Stop::error("the run was interrupted: its process died, or its store failed");
        let Record::Finished { stop, usage, turns } = self.past.conclusion(stop).record else {
            unreachable!("a conclusion is a finish")
        };
        Event::RunFinished { stop, usage, turns }
    }
}
