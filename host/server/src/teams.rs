//! The teams that are served, with the answer for one that is not.

use std::sync::Arc;

use folkmoot_core::text::shorten;
use folkmoot_host::{Recording, Shelf, Team};

use crate::Fault;

pub(crate) struct Teams(pub(crate) Arc<Shelf>);

impl Teams {
    pub(crate) fn all(&self) -> Vec<Team> {
        self.0.all()
    }

    pub(crate) fn get(&self, name: &str) -> Result<Team, Fault> {
        self.0.get(name).ok_or_else(|| unknown(name))
    }

    pub(crate) fn of(&self, run: &Recording) -> Result<Team, Fault> {
        self.0.of(run).ok_or_else(|| unknown(run.team()))
    }
}

fn unknown(name: &str) -> Fault {
    Fault::not_found(format!("there is no team `{}`", shorten(name, 100)))
}
