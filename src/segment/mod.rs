//! Segmenters: the merge loop with its rules, and the learned baselines.

pub mod maximin;
