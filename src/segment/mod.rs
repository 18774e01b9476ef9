//! Segmenters: the merge loop with its rules, and the learned baselines.

mod compiled;
mod contract;
mod cue;
mod forest;
mod graph;
mod machine;
pub mod maximin;
mod merge;
pub mod plain;
mod prepared;
mod rule;
mod scoring;
mod settings;
mod smoothing;
mod sort;

pub use compiled::{CompiledRule, RULE_LIMITS, Verdict};
pub use cue::Cue;
pub use graph::{Edge, PixelGraph};
pub use merge::Stop;
pub use prepared::PreparedCase;
pub use rule::MergeRule;
pub use scoring::{Scored, Scratch, Trial};
pub use settings::Settings;
pub use smoothing::smooth;
