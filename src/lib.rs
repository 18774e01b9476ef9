//! ADATE-style evolution of programs, and of image segmentation rules above all.

pub mod bench;
pub mod data;
mod error;
pub mod export;
pub mod files;
pub mod inspect;
pub mod method;
pub mod problems;
pub mod report;
pub mod run;
pub mod sealed;
pub mod search;
pub mod segment;
pub mod spec;

pub use error::{Error, Result};
pub use evoseg_dsl as dsl;
