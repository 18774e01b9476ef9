//! The data layer, on files that the tests build.

#[path = "../common/mod.rs"]
mod common;
mod copies;
mod formats;
mod layouts;
mod scores;
mod truth;
