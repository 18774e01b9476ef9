//! What the search needs to know about a problem.

use evoseg_dsl::{Heap, Program, Word};

use super::Space;

/// Something to evolve the function `f` for.
pub trait Problem: Sync {
    /// The starting program, and what the search may build from it.
    fn space(&self) -> &Space;

    fn scoring(&self) -> Scoring<'_>;

    /// Moves to another sample of cases. The search calls this before each round, and the same
    /// number must always give the same cases.
    fn resample(&mut self, _sample: u64) {}
}

/// How a program gets its score on each case.
#[derive(Clone, Copy)]
pub enum Scoring<'a> {
    /// A case is one call of `f`, which the search makes itself, in well under a microsecond if
    /// the program is small. It drops a candidate only at a case that rules it out.
    Outputs(&'a dyn Grader),
    /// A case is costly and noisy, and may call `f` many times. The search races each candidate
    /// against its parent, and scores only the leaders on all cases.
    Simulation(&'a dyn Simulator),
}

impl Scoring<'_> {
    pub fn cases(self) -> usize {
        match self {
            Self::Outputs(grader) => grader.inputs().args.len(),
            Self::Simulation(simulator) => simulator.cases(),
        }
    }
}

/// Judges what `f` returns on each training input.
pub trait Grader: Sync {
    fn inputs(&self) -> &Calls;

    /// A judge for one thread. The heap that it is given starts with that of the inputs.
    fn judge(&self) -> Judge<'_>;

    /// Whether only the summed score matters, as in a regression, and not how many are right.
    fn is_approximate(&self) -> bool {
        false
    }
}

/// Grades the output for a case.
pub type Judge<'a> = Box<dyn FnMut(usize, &mut Heap, Word) -> Grade + 'a>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grade {
    pub right: bool,
    /// At most 1. A wrong output may earn part of that, which guides the search. NaN is worst.
    pub score: f64,
}

impl From<bool> for Grade {
    fn from(right: bool) -> Self {
        Self { right, score: f64::from(right) }
    }
}

/// How closely a case is simulated. A rough score can only rule a candidate out, so a simulator
/// that has no cheaper form of its cases may ignore this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// About a sixteenth of the work.
    Coarse,
    /// About a quarter of the work: half of each side.
    Half,
    Exact,
}

/// Runs whole programs on the cases of the current sample.
pub trait Simulator: Sync {
    fn cases(&self) -> usize;

    /// Gets a program ready to be scored, from 0 (worst) to 1, on any case.
    fn load(&self, program: &Program, detail: Detail) -> Box<dyn FnMut(usize) -> f64 + '_>;

    /// A few hundred of the calls that matter most when `program` runs. The search tells
    /// expressions apart on them. They must not depend on the sample.
    fn record(&self, program: &Program) -> Calls;
}

/// Arguments for calls of `f`: one word for each parameter.
#[derive(Clone, Debug, Default)]
pub struct Calls {
    pub heap: Heap,
    pub args: Vec<Vec<Word>>,
}
