//! What a run found, and why it works.

mod names;

pub(crate) use names::rename;
pub use names::with_meaningful_names;
