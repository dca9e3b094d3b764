//! The `[skills]` table.
