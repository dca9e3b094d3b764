//! The `[documents]` table.
