//! Tables, plots and pages.

pub(crate) mod gallery;
pub(crate) mod page;
pub mod picture;
pub(crate) mod plot;
pub mod regions;
mod run;
pub mod table;
pub(crate) mod template;

pub use run::{REPORT, write_report};
