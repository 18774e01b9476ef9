//! Deciding candidates: which of a parent's children deserve a place in the kingdom.

pub mod exam;
mod probes;
pub mod race;

use std::sync::{Arc, OnceLock};

use evoseg_dsl::Program;
use serde::{Deserialize, Serialize};

use super::kingdom::{Loss, Standing};
use super::site::Site;
use super::synthesis::{Bank, TermId};
use super::{Calls, Member};

pub trait Trial {
    /// Tries each term at the site.
    fn terms(&mut self, site: &mut Site, bank: &mut Bank, terms: &[TermId]);

    /// Tries a whole program. It gives the loss, if that is known at once.
    fn program(&mut self, program: Program) -> Option<Loss>;

    /// Starts to look for the best child of `draft`, whether or not the kingdom has room for it.
    fn follow(&mut self, _draft: &Program) {}

    /// Stops looking, and gives that child if it is better than the draft.
    fn leader(&mut self) -> Option<Program> {
        None
    }

    /// The steps after which any call counts as endless.
    fn most_steps(&self) -> u64;

    /// The calls that reach the site, and whose outputs a harmless change must keep.
    fn protected(&mut self, site: &mut Site) -> Vec<usize>;

    /// Calls that fit a program whose `f` has a new signature.
    fn record(&mut self, program: &Program) -> Arc<Calls>;
}

/// What one task found. It may travel between machines.
#[derive(Default, Serialize, Deserialize)]
pub struct Harvest {
    /// How many candidates were run, beyond those in `fingerprints`.
    pub evaluations: u64,
    /// The candidates that are too costly to meet again.
    pub fingerprints: Vec<u64>,
    pub children: Vec<Child>,
}

#[derive(Serialize, Deserialize)]
pub struct Child {
    #[serde(with = "as_text")]
    pub program: Program,
    pub standing: Standing,
    /// In a simulation, its score on each case.
    pub scores: Vec<f64>,
}

impl Child {
    pub fn into_member(self, id: u64, stream: u64, spent: u64) -> Member {
        let Self { program, standing, scores } = self;
        Member {
            id,
            program,
            standing,
            scores,
            stream,
            spent,
            rests: false,
            calls: OnceLock::new(),
        }
    }
}

/// A program travels as its source text.
pub mod as_text {
    use evoseg_dsl::Program;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(program: &Program, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&program.to_string())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Program, D::Error> {
        evoseg_dsl::parse(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
