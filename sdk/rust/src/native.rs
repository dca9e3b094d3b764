//! What stands in for the host in a native build, such as a unit test. Each thread has its own.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
};

use crate::{http, log::Level};

thread_local! {
    pub(crate) static NATIVE_HOST: RefCell<NativeHost> = RefCell::default();
}

#[derive(Default)]
pub(crate) struct NativeHost {
    /// The JSON of the settings, if a test has set any.
    pub(crate) settings: Option<String>,
    pub(crate) shared: BTreeMap<String, String>,
    pub(crate) logs: Vec<(Level, String)>,
    pub(crate) responses: VecDeque<http::Response>,
    pub(crate) requests: Vec<http::Request>,
}
