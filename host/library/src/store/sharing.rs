//! Shares a run with other users of a server.

use std::collections::BTreeSet;

use crate::{accounts::check_name, error::Error, host::Host};

const MOST_READERS: usize = 1000;

impl Host {
    /// Replaces the users who may read the run with this whole id on a server, beside its own.
    ///
    /// # Errors
    ///
    /// If there is no such run, a name cannot be a user's, or there are more than 1,000 names.
    pub async fn share(&self, run: &str, readers: &BTreeSet<String>) -> Result<(), Error> {
        if readers.len() > MOST_READERS {
            return Err(Error::Usage(format!("a run can have at most {MOST_READERS} readers")));
        }
        for reader in readers {
            check_name(reader)?;
        }
        Ok(self.services().store.share(run, &Vec::from_iter(readers.iter().cloned())).await?)
    }
}
