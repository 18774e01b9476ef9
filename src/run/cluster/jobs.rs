//! Sharing a round's jobs among the ranks.
//!
//! Jobs differ widely in length, so a rank asks for more whenever it finishes one, and rank 0
//! deals them out in order. On every rank the jobs run on rayon's threads, while the main thread
//! does the talking. A rank keeps its results until all jobs are done, and then all share them.

use std::ops::Range;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::link::{LEADER, LONGEST_NAP, Link};
use super::{Leader, Stage};
use crate::run::wire::{decode, encode};
use crate::search::Workers;

/// A request for jobs. Each gets one answer: a [`Hand`], or `None` if the run is over.
#[derive(Serialize, Deserialize)]
struct Ask {
    threads: usize,
    /// The jobs that the rank holds and has not finished.
    held: usize,
}

#[derive(Serialize, Deserialize)]
struct Hand {
    jobs: Range<usize>,
    /// The number of jobs in all. A hand that reaches it is the rank's last.
    of: usize,
}

/// A job's index, and its encoded result.
type Done = (usize, Vec<u8>);

/// The workers, as rank 0 sees them.
pub struct Dealing<'a, F> {
    pub leader: &'a Leader,
    pub stop: F,
}

/// The workers, as every other rank sees them.
pub struct Following<'a>(pub &'a Link);

impl<F: Fn() -> bool> Workers for Dealing<'_, F> {
    fn map<T>(&self, jobs: usize, job: impl Fn(usize) -> T + Sync) -> Option<Vec<T>>
    where
        T: Serialize + DeserializeOwned + Send,
    {
        let Leader { link, stage } = self.leader;
        let Stage::Jobs(all_threads) = stage.get() else { return None };
        work(link, job, |bench| {
            let (mut next, mut askers) = (0, link.ranks() - 1);
            while next < jobs || askers > 0 {
                // Once the last job is dealt, some rank may be waiting to share its results.
                if next < jobs && (self.stop)() {
                    self.leader.dismiss();
                    return None;
                }
                let own = deal(&mut next, jobs, bench.ask(), all_threads);
                bench.start(own);
                if let Some((rank, ask)) = link.poll() {
                    let hand = Hand { jobs: deal(&mut next, jobs, ask, all_threads), of: jobs };
                    link.send(rank, &Some(hand));
                    askers -= i32::from(next == jobs);
                } else {
                    bench.wait(LONGEST_NAP);
                }
            }
            Some(())
        })
    }
}

impl Workers for Following<'_> {
    fn map<T>(&self, jobs: usize, job: impl Fn(usize) -> T + Sync) -> Option<Vec<T>>
    where
        T: Serialize + DeserializeOwned + Send,
    {
        let link = self.0;
        work(link, job, |bench| {
            loop {
                link.send(LEADER, &bench.ask());
                let hand = link.receive::<Option<Hand>>().1?;
                if hand.of != jobs {
                    link.abort("this rank's search has left rank 0's; do both run the same build?");
                }
                bench.start(hand.jobs.clone());
                if hand.jobs.end == jobs {
                    return Some(());
                }
                bench.wait(Duration::MAX);
            }
        })
    }
}

/// Answers each rank's next request with the end of the run.
pub fn dismiss(link: &Link) {
    for _ in 1..link.ranks() {
        link.send(link.receive::<Ask>().0, &None::<Hand>);
    }
}

/// A job for each thread, and spares that hide the wait for the next answer: up to a quarter of
/// the rank's share of what is left. Near the end there are none, since a spare might wait behind a
/// long job while another rank is idle.
fn deal(next: &mut usize, jobs: usize, ask: Ask, all_threads: usize) -> Range<usize> {
    let spare =
        ((jobs - *next).saturating_sub(all_threads) * ask.threads).div_ceil(4 * all_threads);
    let end = jobs.min(*next + (ask.threads + spare).saturating_sub(ask.held));
    std::mem::replace(next, end)..end
}

/// One rank's jobs.
struct Bench<'a> {
    spawn: &'a dyn Fn(usize),
    finished: Receiver<Done>,
    started: usize,
    done: Vec<Done>,
}

impl Bench<'_> {
    fn ask(&mut self) -> Ask {
        self.done.extend(self.finished.try_iter());
        Ask { threads: rayon::current_num_threads(), held: self.started - self.done.len() }
    }

    fn start(&mut self, jobs: Range<usize>) {
        self.started += jobs.len();
        jobs.for_each(self.spawn);
    }

    /// Waits for a job to finish.
    fn wait(&mut self, longest: Duration) {
        self.done.extend(self.finished.recv_timeout(longest));
    }
}

/// Does the jobs that `fetch` starts, and then gathers the results of all ranks, in order.
fn work<T: Serialize + DeserializeOwned + Send>(
    link: &Link,
    job: impl Fn(usize) -> T + Sync,
    fetch: impl FnOnce(&mut Bench) -> Option<()>,
) -> Option<Vec<T>> {
    let (finish, finished) = channel();
    let (job, finish) = (&job, &finish);
    let (mut own, finished) = rayon::in_place_scope(|scope| {
        // Nobody listens any more if the round was called off.
        let spawn = &|index| scope.spawn(move |_| drop(finish.send((index, encode(&job(index))))));
        let mut bench = Bench { spawn, finished, started: 0, done: vec![] };
        fetch(&mut bench).map(|()| (bench.done, bench.finished))
    })?;
    own.extend(finished.try_iter());

    let mut all: Vec<Done> = link.share(&own).into_iter().flatten().collect();
    all.sort_unstable_by_key(|done| done.0);
    let results: Result<_, String> = all.par_iter().map(|done| decode(&done.1)).collect();
    Some(results.unwrap_or_else(|cause| link.abort(&cause)))
}
