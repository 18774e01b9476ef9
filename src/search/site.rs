//! One position of a program, compiled as a slot and watched while the program runs.

use evoseg_dsl::{Expr, Failure, Heap, Machine, Program, Returned, Word};
use rand::Rng;
use rand::seq::SliceRandom;
use rustc_hash::FxHashSet;

use super::code::{F, Scope, evolving, replaced};
use super::hash::{digest, mix};
use super::size::{Prices, Size, size};
use super::{Calls, Space};

/// The most states that expressions are compared on.
const STATES: usize = 24;

/// The most calls on which a site is watched. A table of cases can be far longer.
const WATCHED_CALLS: usize = 256;

pub struct Site<'a> {
    pub space: &'a Space,
    pub program: &'a Program,
    pub path: &'a [usize],
    pub scope: Scope<'a>,
    pub calls: &'a Calls,
    pub machine: Machine,
    pub heap: Heap,
    /// What each call does while the old code is in place.
    pub baseline: Vec<Baseline>,
    /// Distinct states at the site: the digest of each variable in scope.
    pub states: Vec<Vec<u64>>,
    /// The heap's length with the inputs and the baseline's outputs in it.
    floor: usize,
}

#[derive(Clone, Copy)]
pub struct Baseline {
    pub result: Result<Returned, Failure>,
    pub reaches_site: bool,
}

impl<'a> Site<'a> {
    pub fn new(
        space: &'a Space,
        calls: &'a Calls,
        program: &'a Program,
        path: &'a [usize],
        steps: u64,
        rng: &mut impl Rng,
    ) -> Self {
        let scope = Scope::at(program, path);
        let mut machine = Machine::new(program, *F, Some(path));
        machine.watch(scope.variables.iter().map(|variable| variable.0));
        let (mut heap, mut baseline) = (calls.heap.clone(), vec![]);
        let mut visited: Vec<Word> = vec![];
        let stride = calls.args.len().div_ceil(WATCHED_CALLS);
        for (index, args) in calls.args.iter().enumerate() {
            let result = machine.run(args, &mut heap, space.within(steps));
            baseline.push(Baseline { result, reaches_site: machine.visits > 0 });
            if index % stride == 0 {
                visited.extend(&machine.states);
            }
        }
        machine.watch([]);

        let mut visited: Vec<_> = visited.chunks(scope.variables.len().max(1)).collect();
        let (sampled, _) = visited.partial_shuffle(rng, 2 * STATES);
        let digests = |state: &&[Word]| -> Option<Vec<u64>> {
            state.iter().zip(&scope.variables).map(|(&word, v)| digest(&heap, word, v.1)).collect()
        };
        let mut seen = FxHashSet::default();
        let is_new = |state: &Vec<u64>| seen.insert(state.iter().copied().fold(0, mix));
        let states = sampled.iter().filter_map(digests).filter(is_new).take(STATES).collect();
        let floor = heap.words.len();
        Self { space, program, path, scope, calls, machine, heap, baseline, states, floor }
    }

    pub fn old(&self) -> &'a Expr {
        evolving(self.program).body.at(self.path)
    }

    pub fn is_reached(&self) -> bool {
        self.baseline.iter().any(|call| call.reaches_site)
    }

    pub fn prices(&self) -> Prices<'a> {
        Prices::new(self.space, self.scope.variables.len(), self.scope.functions.len())
    }

    /// The size of the program less the code at the site.
    pub fn size_around(&self) -> Size {
        size(self.space, self.program).saturating_sub(self.prices().of(self.old()))
    }

    pub fn with(&self, expr: Expr) -> Program {
        replaced(self.program, self.path, expr)
    }

    /// Makes one call with whatever is plugged in. Its output lasts until the next.
    #[inline]
    pub fn run(&mut self, call: usize, steps: u64) -> Result<Returned, Failure> {
        self.heap.words.truncate(self.floor);

        self.machine.run(&self.calls.args[call], &mut self.heap, self.space.within(steps))
    }

    /// Whether, with whatever is plugged in, no call that reaches the site runs out of steps.
    pub fn ends_within(&mut self, steps: u64) -> bool {
        (0..self.baseline.len()).all(|call| {
            !self.baseline[call].reaches_site || self.run(call, steps) != Err(Failure::Steps)
        })
    }

    /// Whether whatever is plugged in leaves the outputs of these calls as they were.
    pub fn preserves(&mut self, calls: &[usize]) -> bool {
        let output = evolving(self.program).signature.result;
        calls.iter().all(|&call| {
            let old = self.baseline[call].result;
            let new = self.run(call, 200 + 8 * old.map_or(0, |old| old.steps));
            let digest = |returned: Returned| digest(&self.heap, returned.value, output);
            new.map(digest) == old.map(digest)
        })
    }
}
