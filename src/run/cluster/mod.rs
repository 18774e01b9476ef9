//! A run shared over MPI.
//!
//! Every rank runs the same search on its own copy of the state. Only the jobs of a round are
//! shared out, and every rank gets all their results, so the copies stay equal. Rank 0 leads: it
//! alone reads and writes the run folder, and decides when to stop.

mod jobs;
mod link;

use std::cell::Cell;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::{Interrupt, State};
use crate::problems::{self, Experiment};
use crate::search::{Search, Workers};
use crate::spec::{Source, Spec};
use crate::{Error, Result};
use jobs::{Dealing, Following};
use link::Link;

/// Rank 0. Dropping it lets the other ranks go.
pub struct Leader {
    link: Link,
    stage: Cell<Stage>,
}

/// What the other ranks are waiting for.
#[derive(Clone, Copy)]
enum Stage {
    Briefing,
    /// All the ranks together have this many threads.
    Jobs(usize),
    Nothing,
}

/// All that a rank needs but the images.
#[derive(Serialize, Deserialize)]
struct Briefing {
    version: String,
    /// As TOML, since its cases need a format that describes itself.
    keys: String,
    program: String,
    tables: [Option<String>; 2],
    checkpoint: Checkpoint,
}

/// A rank's number of threads, or why it cannot take part.
type Readiness = Result<usize, String>;

/// Rank 0 returns at once, and the others when their work is done.
pub fn join(ranks: i32, interrupt: &Interrupt) -> Result<Option<Leader>> {
    let link = Link::open(ranks)?;
    if link.is_leader() {
        return Ok(Some(Leader { link, stage: Stage::Briefing.into() }));
    }
    // A launcher signals every rank, and this one must live on while rank 0 saves.
    interrupt.catch_signals();
    follow(&link);
    Ok(None)
}

impl Leader {
    pub fn brief(&mut self, spec: &Spec, state: &State) -> Result<()> {
        let briefing = Briefing {
            version: env!("CARGO_PKG_VERSION").into(),
            keys: toml::to_string(&spec.keys).map_err(|cause| spec.source.error(cause))?,
            program: spec.program.text.clone(),
            tables: spec.tables.clone().map(|table| Some(table?.text)),
            checkpoint: Checkpoint::of(state),
        };
        self.link.share(&Some(briefing));
        self.stage.set(Stage::Nothing);
        let threads = roll_call(&self.link, Ok(rayon::current_num_threads()))?;
        tracing::info!("{} ranks have {threads} threads in all", self.link.ranks());
        self.stage.set(Stage::Jobs(threads));
        Ok(())
    }

    pub fn workers(&self, stop: impl Fn() -> bool) -> impl Workers {
        Dealing { leader: self, stop }
    }

    fn dismiss(&self) {
        match self.stage.replace(Stage::Nothing) {
            Stage::Briefing => drop(self.link.share(&None::<Briefing>)),
            Stage::Jobs(_) => jobs::dismiss(&self.link),
            Stage::Nothing => {}
        }
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        self.dismiss();
    }
}

/// The life of every rank but the first. Rank 0 reports its errors.
fn follow(link: &Link) {
    let Some(briefing) = link.share(&None::<Briefing>).swap_remove(0) else { return };
    let ready = briefing.open();
    let readiness = ready.as_ref().map(|_| rayon::current_num_threads()).map_err(Error::to_string);
    if let (Ok(_), Ok((mut search, mut problem))) = (roll_call(link, readiness), ready) {
        while search.round(&mut *problem, &Following(link)).is_some() {}
    }
}

/// Tells every rank how many threads they have in all, or else the first rank's error.
fn roll_call(link: &Link, own: Readiness) -> Result<usize> {
    let threads = |(rank, answer): (usize, Readiness)| {
        answer.map_err(|cause| Error::Usage(format!("on MPI rank {rank}: {cause}")))
    };
    link.share(&own).into_iter().enumerate().map(threads).sum()
}

impl Briefing {
    /// Reads this rank's own view of the images, which must be the same as rank 0's.
    fn open(self) -> Result<(Search, Box<dyn Experiment>)> {
        if self.version != env!("CARGO_PKG_VERSION") {
            return Err(Error::Usage(format!("this evoseg is not version {}", self.version)));
        }
        let source = |text| Source { path: PathBuf::from("the run's spec"), text };
        let keys = toml::from_str(&self.keys).map_err(|cause| Error::Other(cause.to_string()))?;
        let mut spec = Spec {
            source: source(self.keys),
            keys,
            program: source(self.program),
            tables: self.tables.map(|table| table.map(source)),
        };
        let state = self.checkpoint.restore(spec.keys.search.strategy()).map_err(Error::Other)?;
        let problem = problems::open(&mut spec)?;
        state.fingerprint.check_images(&spec, &*problem)?;
        Ok((state.search, problem))
    }
}
