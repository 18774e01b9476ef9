//! Who shares a run's rounds.

use super::State;
use crate::Result;
use crate::search::{Problem, Search, Threads};
use crate::spec::Spec;

/// The threads of rayon's current pool.
#[derive(Default)]
pub struct Team {}

impl Team {
    pub(super) fn brief(&mut self, _: &Spec, _: &State) -> Result<()> {
        Ok(())
    }

    pub(super) fn round(
        &self,
        search: &mut Search,
        problem: &mut dyn Problem,
        stop: impl Fn() -> bool + Sync,
    ) -> Option<()> {
        search.round(problem, &Threads(stop))
    }
}
