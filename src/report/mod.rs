//! Tables, plots and pages.

pub mod picture;
pub mod regions;
pub mod table;
pub(crate) mod template;
