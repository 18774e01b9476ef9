//! The ADATE search. It knows programs and a [`Problem`], and nothing of images or files.
//!
//! The search goes in rounds, and [`Search`] is its whole state between them. It reads no clock
//! and no global RNG, and a round's work depends neither on the workers nor on any budget. So
//! a problem and a seed fix every round, and a short run is a prefix of a long one.

mod budget;
pub(crate) mod code;
mod hash;
mod kingdom;
mod lineage;
mod problem;
mod round;
mod schedule;
mod simplify;
mod site;
mod size;
mod space;
mod synthesis;
mod transform;
mod trial;
mod workers;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use evoseg_dsl::Program;

pub use code::F;
pub use kingdom::Standing;
pub use lineage::{Birth, Lineage};
pub use problem::{Calls, Detail, Grade, Grader, Judge, Problem, Scoring, Simulator};
pub use simplify::simplify;
pub use space::{Holder, Operation, Space, SpaceError, State};
pub use transform::Transformation;
pub use workers::{Threads, Workers};

/// The choices that, with the problem, fix a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strategy {
    pub seed: u64,
    /// Multiplies the size of the largest round, so that it can keep more cores busy.
    pub breadth: u64,
    /// In a simulation, the share of the loss that each bit of program must save.
    pub bit_cost: f64,
}

impl Default for Strategy {
    fn default() -> Self {
        Self { seed: 1, breadth: 1, bit_cost: 1.2e-3 }
    }
}

/// A program in the kingdom.
#[derive(Clone, Debug)]
pub struct Member {
    pub id: u64,
    pub program: Program,
    pub standing: Standing,
    /// In a simulation, its score on each case of the current sample.
    pub scores: Vec<f64>,
    /// Seeds the choices in its expansion.
    pub stream: u64,
    /// The cost limit up to which it has been expanded.
    pub spent: u64,
    /// Whether it sits out a fresh start: it can win, but is neither a parent nor a rival.
    pub rests: bool,
    /// A cache of the calls that it makes in a simulation.
    pub calls: OnceLock<Arc<Calls>>,
}

/// How many candidates had a transformation in their making, and how many of those were kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Yield {
    pub tried: u64,
    pub kept: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Search {
    pub strategy: Strategy,
    pub rounds: u64,
    /// The candidates that have been run.
    pub evaluations: u64,
    /// The rounds since one last found a candidate.
    pub idle_rounds: u64,
    /// The sample of cases that the members' scores come from.
    pub sample: u64,
    pub next_id: u64,
    /// Smallest first. It is empty until the first round has scored the starting program.
    pub members: Vec<Member>,
    pub lineage: Lineage,
    /// The fingerprints of a simulation's latest candidates, oldest first. This is state and no
    /// cache, since a program that it holds is not counted again.
    pub seen: VecDeque<u64>,
    /// In the order of [`Transformation::ALL`].
    pub yields: [Yield; 6],
}

impl Search {
    pub fn new(strategy: Strategy) -> Self {
        Self { strategy, ..Self::default() }
    }

    /// The best program so far, judged on training cases alone.
    pub fn winner(&self, problem: &dyn Problem) -> Option<&Member> {
        let meaning = self.likeliest_meaning();
        let rank = |member: &Member| match problem.scoring() {
            Scoring::Outputs(grader) if grader.is_approximate() => {
                // The length of the program and of a code for its errors.
                let cases = grader.inputs().args.len();
                let error = 1.0 - member.standing.mean_score(cases) + 1e-12;
                (0, 0, -member.bits() - cases as f64 / 2.0 * error.log2())
            }
            Scoring::Outputs(_) => {
                let Standing { right, reach, echo, .. } = member.standing;
                (
                    right,
                    if meaning.is_none_or(|meant| echo == meant) { reach } else { 0 },
                    -member.bits(),
                )
            }
            Scoring::Simulation(_) => (0, 0, member.merit(self.strategy.bit_cost)),
        };
        // Of equals, this takes the first: the smallest, and then the fastest.
        self.members.iter().reduce(|best, next| if rank(next) > rank(best) { next } else { best })
    }

    /// Right programs differ beyond the cases, and the fastest may just skip work there. Of their
    /// echoes, the likeliest is one that has a small program, and also one that scales.
    fn likeliest_meaning(&self) -> Option<u64> {
        const BITS_A_PROBE: f64 = 2.0;
        let cost = |member: &&Member| {
            let alike =
                self.members.iter().filter(|other| other.standing.echo == member.standing.echo);
            let reach = alike.map(|other| other.standing.reach).max().unwrap_or(0);
            member.bits() - BITS_A_PROBE * f64::from(reach)
        };
        let echoing = self.members.iter().filter(|member| member.standing.echo != 0);
        echoing.min_by(|a, b| cost(a).total_cmp(&cost(b))).map(|member| member.standing.echo)
    }

    /// Whether the space seems to hold no program that has not been tried.
    pub fn is_exhausted(&self) -> bool {
        self.idle_rounds >= 200
    }
}

impl Member {
    pub fn bits(&self) -> f64 {
        size::in_bits(self.standing.size)
    }

    /// How small a simulated loss is, on a scale of logarithms, less the cost of the bits.
    fn merit(&self, bit_cost: f64) -> f64 {
        -self.mean_loss().ln() - bit_cost * self.bits()
    }

    /// In a simulation, how far its mean score falls short of 1. It is never quite 0.
    fn mean_loss(&self) -> f64 {
        (1.0 - self.standing.mean_score(self.scores.len())).max(1e-6)
    }
}

/// The size of a program's `f`, in bits.
pub fn bits(space: &Space, program: &Program) -> f64 {
    size::in_bits(size::size(space, program))
}
