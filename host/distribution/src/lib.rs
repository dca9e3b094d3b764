//! Fetches, checks and publishes plugins.
