//! A client for A2A 1.0, which makes remote agents into tools and members of a team.
//!
//! Programs depend on `folkmoot-host`, which re-exports these types with its feature `a2a`.

mod agent;
mod answer;
mod background;
mod card;
mod exchange;
mod peer;
mod tools;
mod transport;

pub use agent::PeerAgent;
pub use peer::{Peer, PeerError};
