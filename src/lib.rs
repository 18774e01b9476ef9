//! ADATE-style evolution of programs, and of image segmentation rules above all.

pub mod bench;
pub mod data;
mod error;
pub mod files;
pub mod method;
pub mod problems;
pub mod report;
pub mod run;
pub mod search;
pub mod segment;

pub use error::{Error, Result};
pub use evoseg_dsl as dsl;
