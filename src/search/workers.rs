//! Where a round's jobs run.

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub trait Workers {
    /// `job(0)`, `job(1)` and so on, in that order, wherever each ran. `None` means that the
    /// round was called off, and the search then stays as it was before the round.
    fn map<T>(&self, jobs: usize, job: impl Fn(usize) -> T + Sync) -> Option<Vec<T>>
    where
        T: Serialize + DeserializeOwned + Send;
}

/// The threads of rayon's current pool. They call the round off once the function says to stop.
pub struct Threads<F>(pub F);

impl<F: Fn() -> bool + Sync> Workers for Threads<F> {
    fn map<T: Send>(&self, jobs: usize, job: impl Fn(usize) -> T + Sync) -> Option<Vec<T>> {
        if self.0() {
            return None;
        }
        // Jobs differ widely in length, so each must be free to be stolen.
        (0..jobs)
            .into_par_iter()
            .with_max_len(1)
            .map(|index| (!self.0()).then(|| job(index)))
            .collect()
    }
}

/// The calling thread, for the parts of one job.
pub(super) struct Alone;

impl Workers for Alone {
    fn map<T>(&self, jobs: usize, job: impl Fn(usize) -> T) -> Option<Vec<T>> {
        Some((0..jobs).map(job).collect())
    }
}
