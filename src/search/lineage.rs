//! Where each kept program came from.

use std::collections::{BTreeMap, BTreeSet};

use evoseg_dsl::Program;

use super::Transformation;

#[derive(Clone, Debug, PartialEq)]
pub struct Birth {
    pub program: Program,
    pub parent: Option<u64>,
    /// The transformations that made it from its parent.
    pub steps: Vec<Transformation>,
    /// The search's own score for it, when it was born.
    pub score: f64,
    /// The run's count of candidates at that time.
    pub evaluations: u64,
}

/// The births of the kingdom's members and of all their ancestors, by id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lineage(pub BTreeMap<u64, Birth>);

impl Lineage {
    /// A program and then its ancestors, back to the start.
    pub fn ancestry(&self, id: u64) -> impl Iterator<Item = (u64, &Birth)> {
        let birth = |id| Some((id, self.0.get(&id)?));
        std::iter::successors(birth(id), move |(_, child)| birth(child.parent?))
    }

    /// Forgets every program that none of `living` descends from.
    pub(super) fn prune(&mut self, living: impl Iterator<Item = u64>) {
        let mut needed = BTreeSet::new();
        for id in living {
            self.ancestry(id).take_while(|&(id, _)| needed.insert(id)).for_each(drop);
        }
        self.0.retain(|id, _| needed.contains(id));
    }
}
