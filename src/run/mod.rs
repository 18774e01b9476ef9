//! Runs: a search with a budget, in a folder that holds all that is needed to go on with it.
//!
//! [`Evolution`] advances a run, and [`Run`] reads one.

mod budget;
mod checkpoint;
#[cfg(feature = "mpi")]
mod cluster;
mod evolution;
mod fingerprint;
mod folder;
mod history;
mod interrupt;
mod scaling;
mod summary;
mod team;
mod template;
mod wire;

use std::path::{Path, PathBuf};

pub use budget::{Allowance, Stop};
pub use evolution::{Evolution, Host, Status};
pub use history::{History, Milestone};
pub use interrupt::Interrupt;
pub use scaling::Profile;
pub use summary::{Best, HalfScores, Summary, TunedStart};
pub use team::Team;
pub use template::write_spec;

use crate::Result;
use crate::data::SampleId;
use crate::method::SUMMARY;
use crate::problems::Experiment;
use crate::search::{Member, Search};
use crate::spec::Spec;
use fingerprint::Fingerprint;

/// A finished or running run, as of its last checkpoint.
#[derive(Clone, Debug)]
pub struct Run {
    pub folder: PathBuf,
    /// The run's own copy, with its tuned settings. [`crate::problems::open`] gives its problem.
    pub spec: Spec,
    /// Until the run stops, its `best` may be an earlier winner than [`Self::winner`].
    pub summary: Summary,
    pub history: History,
    /// It has no members if the run was stopped before it had scored the starting program.
    pub search: Search,
    fingerprint: Fingerprint,
}

impl Run {
    /// Reads no images and takes no lock.
    pub fn open(folder: &Path) -> Result<Self> {
        let spec = folder::read_spec(folder)?;
        let (State { history, search, fingerprint, .. }, _) = folder::read_state(folder, &spec)?;
        let summary = Summary::read(&folder.join(SUMMARY))?;
        Ok(Self { folder: folder.into(), spec, summary, history, search, fingerprint })
    }

    /// The spec to open the run's problem with, if its images are in place or have `moved` there.
    pub fn located_spec(&self, moved: Option<&Path>) -> Result<Spec> {
        let mut spec = self.spec.clone();
        fingerprint::locate_data(&mut spec, moved).map(|()| spec)
    }

    /// Refuses a problem, opened with `spec`, whose images are not the run's.
    pub fn check_images(&self, spec: &Spec, problem: &dyn Experiment) -> Result<()> {
        self.fingerprint.check_images(spec, problem)
    }

    pub fn winner(&self) -> Option<&Member> {
        let id = self.history.0.last()?.id;
        self.search.members.iter().find(|member| member.id == id)
    }
}

/// What a checkpoint holds.
struct State {
    /// The name of the spec that the run started from.
    name: String,
    fingerprint: Fingerprint,
    /// The training images of the run whose winner this one started from.
    inherited: Vec<SampleId>,
    /// Summed over all the commands that have advanced the run.
    seconds: f64,
    history: History,
    search: Search,
}
