//! Segmenters: the merge loop with its rules, and the learned baselines.

pub mod maximin;
mod settings;
mod smoothing;

pub use settings::Settings;
pub use smoothing::smooth;
