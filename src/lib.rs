//! ADATE-style evolution of programs, and of image segmentation rules above all.
//!
//! [`run::Evolution`] does what `evoseg evolve` does, [`method::Method`] segments and
//! [`bench::compare`] scores. To evolve for a problem of your own, implement [`search::Problem`].
//! This searches for a sort, with no files:
//!
//! ```
//! use evoseg::problems::{self, Half};
//! use evoseg::search::{Search, Threads};
//! use evoseg::spec::Spec;
//!
//! let mut spec = Spec::load("sort".as_ref())?;
//! let mut problem = problems::open(&mut spec)?;
//! let mut search = Search::new(spec.keys.search.strategy());
//! while search.evaluations < 200_000 {
//!     search.round(&mut *problem, &Threads(|| false));
//! }
//! let winner = &search.winner(&*problem).expect("a round has run").program;
//! assert_eq!(problem.score(winner, Half::Train), Some(1.0));
//! println!("{winner}");
//! # Ok::<(), evoseg::Error>(())
//! ```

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
