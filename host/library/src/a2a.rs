//! Remote agents, which a team reaches over the A2A protocol.
//!
//! A [`Peer`] is a remote agent's address. Give its tool to a member so that a model can send it
//! messages, or add a [`PeerAgent`] as well so that the remote agent takes the member's turns.
//!
//! ```
//! use folkmoot_host::{Member, a2a::{Peer, PeerAgent}};
//!
//! let peer = Peer::new("https://billing.example.com")?;
//! let member = Member::new("Billing")
//!     .with_tool(peer.tool("billing"))
//!     .with_agent(PeerAgent::new("billing"));
//! assert_eq!(member.tools().count(), 1);
//! # Ok::<(), folkmoot_host::a2a::PeerError>(())
//! ```

#[doc(inline)]
pub use folkmoot_a2a::{Peer, PeerAgent, PeerError};
