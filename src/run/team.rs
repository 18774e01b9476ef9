//! Who shares a run's rounds: this process's threads, or the ranks of an MPI job.

#[cfg(feature = "mpi")]
use super::cluster::Leader;
use super::{Interrupt, State};
use crate::Result;
use crate::search::{Problem, Search, Threads};
use crate::spec::Spec;

/// Where launchers say how many copies they started: Open MPI, MPICH and its kin, and `srun`.
const SIZE_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// By default, the threads of rayon's current pool.
#[derive(Default)]
pub struct Team {
    #[cfg(feature = "mpi")]
    leader: Option<Leader>,
}

impl Team {
    /// Joins the other ranks, if a launcher started several. Rank 0 gets the team. The others
    /// work for it until it is dropped, and then get `None`.
    pub fn join(interrupt: &Interrupt) -> Result<Option<Self>> {
        let size = SIZE_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
        match size {
            Some(ranks @ 2..) => Self::of_ranks(ranks, interrupt),
            _ => Ok(Some(Self::default())),
        }
    }

    #[cfg(feature = "mpi")]
    fn of_ranks(ranks: i32, interrupt: &Interrupt) -> Result<Option<Self>> {
        Ok(super::cluster::join(ranks, interrupt)?.map(|leader| Self { leader: Some(leader) }))
    }

    #[cfg(not(feature = "mpi"))]
    fn of_ranks(ranks: i32, _: &Interrupt) -> Result<Option<Self>> {
        Err(crate::Error::Usage(format!(
            "started as one of {ranks} MPI ranks, but built without MPI, so each would make its own \
             run. Build with `cargo build --release --features mpi`, or start one process"
        )))
    }

    /// Gives every rank the problem and the state to start from.
    #[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
    pub(super) fn brief(&mut self, spec: &Spec, state: &State) -> Result<()> {
        #[cfg(feature = "mpi")]
        if let Some(leader) = &mut self.leader {
            return leader.brief(spec, state);
        }
        Ok(())
    }

    /// Runs a round, unless `stop` calls it off.
    pub(super) fn round(
        &self,
        search: &mut Search,
        problem: &mut dyn Problem,
        stop: impl Fn() -> bool + Sync,
    ) -> Option<()> {
        #[cfg(feature = "mpi")]
        if let Some(leader) = &self.leader {
            return search.round(problem, &leader.workers(stop));
        }
        search.round(problem, &Threads(stop))
    }
}
