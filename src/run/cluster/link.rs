//! Messages between ranks. Only the thread that opened the link uses it.
//!
//! MPI's own waits spin, which would take a core from the threads that do the jobs. So these
//! waits look, and sleep in between.

use std::time::Duration;

use mpi::datatype::PartitionMut;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, MatchedReceiveVec, Source};
use mpi::{Count, Rank, Threading};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::run::wire::{decode, encode};
use crate::{Error, Result};

pub const LEADER: Rank = 0;

const FIRST_NAP: Duration = Duration::from_micros(20);
pub const LONGEST_NAP: Duration = Duration::from_micros(250);

pub struct Link {
    world: SimpleCommunicator,
    /// Dropping it ends MPI, so it comes last.
    _universe: Universe,
}

impl Link {
    pub fn open(ranks: Rank) -> Result<Self> {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled)
            .filter(|(_, threading)| *threading >= Threading::Funneled)
            .ok_or_else(|| Error::Other("cannot start MPI with support for threads".into()))?;
        let link = Self { world: universe.world(), _universe: universe };
        if link.ranks() != ranks {
            return Err(Error::Usage(format!(
                "started as one of {ranks} tasks, but MPI joins only {}: start them with this \
                 MPI's own `mpirun`",
                link.ranks()
            )));
        }
        // The other ranks would wait for ever on one that unwinds, but the launcher ends them all
        // when one dies.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            std::process::abort();
        }));
        Ok(link)
    }

    pub fn ranks(&self) -> Rank {
        self.world.size()
    }

    pub fn is_leader(&self) -> bool {
        self.world.rank() == LEADER
    }

    pub fn send(&self, rank: Rank, message: &impl Serialize) {
        self.world.process_at_rank(rank).send(&encode(message)[..]);
    }

    /// A message that has arrived, with its sender.
    pub fn poll<T: DeserializeOwned>(&self) -> Option<(Rank, T)> {
        // A probe that finds nothing moves messages along, so the next one may find them.
        let probe = || self.world.any_process().immediate_matched_probe();
        let (bytes, status) = probe().or_else(probe)?.matched_receive_vec();
        Some((status.source_rank(), self.read(&bytes)))
    }

    pub fn receive<T: DeserializeOwned>(&self) -> (Rank, T) {
        wait(|| self.poll())
    }

    /// Every rank calls this, and gets the value of every rank. A value must take a byte or more:
    /// an empty slice has the address 1, which Open MPI takes for `MPI_IN_PLACE`.
    pub fn share<T: Serialize + DeserializeOwned>(&self, own: &T) -> Vec<T> {
        let own = &encode(own)[..];
        let mut barrier = Some(self.world.immediate_barrier());
        wait(|| {
            barrier = barrier.take().and_then(|request| request.test().err());
            barrier.is_none().then_some(())
        });
        let mut lengths = vec![0u64; self.ranks() as usize];
        self.world.all_gather_into(&(own.len() as u64), &mut lengths[..]);
        let Ok(total) = Count::try_from(lengths.iter().sum::<u64>()) else {
            self.abort("the ranks have more than 2 GiB to share at once: lower `breadth`")
        };
        let counts: Vec<_> = lengths.iter().map(|&length| length as Count).collect();
        let advance = |end: &mut Count, count: &Count| Some(std::mem::replace(end, *end + count));
        let starts: Vec<_> = counts.iter().scan(0, advance).collect();
        let mut all = vec![0u8; total as usize];
        let mut parts = PartitionMut::new(&mut all[..], &counts[..], &starts[..]);
        self.world.all_gather_varcount_into(own, &mut parts);
        let part = |(&start, &count)| self.read(&all[start as usize..][..count as usize]);
        starts.iter().zip(&counts).map(part).collect()
    }

    fn read<T: DeserializeOwned>(&self, bytes: &[u8]) -> T {
        decode(bytes).unwrap_or_else(|cause| self.abort(&cause))
    }

    /// Ends every rank. The last checkpoint stays as it is.
    pub fn abort(&self, cause: &str) -> ! {
        tracing::error!("on MPI rank {}: {cause}", self.world.rank());
        self.world.abort(1)
    }
}

fn wait<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let mut nap = FIRST_NAP;
    loop {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(nap);
        nap = LONGEST_NAP.min(2 * nap);
    }
}
