//! The trial for costly, noisy problems. A child runs beside its parent's scores, case by case,
//! and drops out once it trails. The leaders of a round then meet on ever more cases.

use std::sync::Arc;

use evoseg_dsl::Program;
use rustc_hash::FxHashSet;

use super::{Child, Harvest, Trial};

use crate::search::hash::{fingerprint, mix};
use crate::search::kingdom::{Loss, Standing, loss_of};
use crate::search::simplify::simplify;
use crate::search::site::Site;
use crate::search::size::{Size, in_bits, size};
use crate::search::synthesis::{Bank, TermId};
use crate::search::{Calls, Member, Simulator, Space, Workers};

/// The cases in the first heat, which each task runs on its own.
const HEAT: usize = 16;
/// The bounds of a race count in the parent's mean loss on a case, so that they suit any score.
/// A child may trail by this much in sum. That loses many a real gain, but trying new children
/// finds gains sooner than being patient with old ones.
const SLACK: f64 = 0.5;
/// Few children go on from a heat, so one that is no simpler must soon show a lead: the slack
/// shrinks by this much on each of its first cases.
const HASTE: f64 = 0.08;
const HASTY_CASES: usize = 8;
/// A child that is this near its parent on this many cases is taken to be no different.
const TIE: f64 = 0.01;
const TIES: usize = 3;
/// The cases in one job of a later heat.
const LAP: usize = 16;

/// The terms of one round's races.
pub struct Course<'a> {
    pub space: &'a Space,
    pub simulator: &'a dyn Simulator,
    /// The cases, in this round's order.
    pub order: Vec<usize>,
    /// The share of the loss that each bit of program must save.
    pub bit_cost: f64,
    pub seen: &'a FxHashSet<u64>,
}

impl Course<'_> {
    /// By how much a child's summed score on the first cases exceeds what its size demands.
    fn lead(&self, parent: &Member, size: Size, scores: &[f64]) -> f64 {
        let gain: f64 =
            scores.iter().zip(&self.order).map(|(score, &case)| score - parent.scores[case]).sum();
        let toll = self.bit_cost * (in_bits(size) - parent.bits());
        gain / parent.mean_loss() - toll * scores.len() as f64
    }

    fn trails(&self, parent: &Member, size: Size, scores: &[f64]) -> bool {
        let hasty = if size < parent.standing.size { 0 } else { scores.len().min(HASTY_CASES) };
        self.lead(parent, size, scores) < HASTE * hasty as f64 - SLACK
    }

    /// Runs the later heats, with fewer entrants in each, and gives those that ran every case.
    /// The scores that come back are in the order of the cases.
    pub fn finals<'m, T: Sync>(
        &self,
        workers: &impl Workers,
        mut entrants: Vec<(T, &'m Member, Child)>,
        mut places: usize,
        merit: impl Fn(&Member) -> f64,
    ) -> Option<Vec<(T, &'m Member, Child)>> {
        let mut done = HEAT.min(self.order.len());
        while done < self.order.len() {
            let promise = |(_, parent, child): &(T, &Member, Child)| {
                // Few cases overstate a lead, so it shrinks toward nothing.
                let lead = self.lead(parent, child.standing.size, &child.scores);
                merit(parent) + lead / (done + 32) as f64
            };
            entrants.retain(|(_, parent, child)| {
                !self.trails(parent, child.standing.size, &child.scores)
            });
            entrants.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
            // A simpler child that only ties never leads the lucky ones, so it has its own place.
            let simpler = entrants
                .iter()
                .position(|(_, parent, child)| child.standing.size < parent.standing.size);
            let mut ranks = 0..;
            entrants.retain(|_| {
                ranks.next().is_some_and(|rank| rank < places || Some(rank) == simpler)
            });
            let end = if 4 * done > self.order.len() { self.order.len() } else { 2 * done };
            let programs: Vec<_> = entrants.iter().map(|entrant| &entrant.2.program).collect();
            let scores = score_all(workers, self.simulator, &programs, &self.order[done..end])?;
            entrants
                .iter_mut()
                .zip(scores)
                .for_each(|(entrant, scores)| entrant.2.scores.extend(scores));
            (done, places) = (end, places.div_ceil(2));
        }
        for (_, _, child) in &mut entrants {
            let mut by_case = vec![0.0; done];
            self.order.iter().zip(&child.scores).for_each(|(&case, &score)| by_case[case] = score);
            (child.standing, child.scores) = (standing(child.standing.size, &by_case), by_case);
        }
        Some(entrants)
    }
}

/// Each program's score on each of `cases`.
pub fn score_all(
    workers: &impl Workers,
    simulator: &dyn Simulator,
    programs: &[&Program],
    cases: &[usize],
) -> Option<Vec<Vec<f64>>> {
    let laps: Vec<_> = cases.chunks(LAP).collect();
    let scores: Vec<Vec<f64>> = workers.map(programs.len() * laps.len(), |job| {
        let mut score = simulator.load(programs[job / laps.len()]);
        laps[job % laps.len()].iter().map(|&case| score(case)).collect()
    })?;
    Some(scores.chunks(laps.len()).map(<[_]>::concat).collect())
}

pub fn standing(size: Size, scores: &[f64]) -> Standing {
    let loss = scores.iter().fold(0, |sum: Loss, &score| sum.saturating_add(loss_of(score)));
    let behaviour = scores.iter().map(|score| score.to_bits()).fold(0, mix);
    Standing { size, loss, behaviour, ..Standing::default() }
}

/// The first heat, for the children of one parent.
pub struct Race<'a> {
    pub course: &'a Course<'a>,
    pub parent: &'a Member,
    pub harvest: Harvest,
}

impl Race<'_> {
    /// Simplifies a child, and counts it as a candidate if it is new.
    fn enter(&mut self, program: Program) -> Option<(Program, Size)> {
        let (program, space) = (simplify(program), self.course.space);
        let mark = fingerprint(&program);
        let is_new =
            !self.course.seen.contains(&mark) && !self.harvest.fingerprints.contains(&mark);
        (is_new && space.has_room_for(&program)).then(|| {
            self.harvest.fingerprints.push(mark);
            let size = size(space, &program);
            (program, size)
        })
    }

    fn run(&mut self, program: Program, size: Size) {
        let (course, parent) = (self.course, self.parent);
        let (mut score, mut scores, mut is_tied) = (course.simulator.load(&program), vec![], true);
        for &case in course.order.iter().take(HEAT) {
            scores.push(score(case));
            is_tied &=
                (scores[scores.len() - 1] - parent.scores[case]).abs() < TIE * parent.mean_loss();
            let adds_nothing = is_tied && scores.len() >= TIES && size >= parent.standing.size;
            if adds_nothing || course.trails(parent, size, &scores) {
                return;
            }
        }
        let standing = Standing { size, ..Standing::default() };
        self.harvest.children.push(Child { program, standing, scores });
    }
}

impl Trial for Race<'_> {
    fn terms(&mut self, site: &mut Site, bank: &mut Bank, terms: &[TermId]) {
        let reaching = self.protected(site);
        for &term in terms {
            let Some((program, size)) = self.enter(site.with(bank.expr(term))) else { continue };
            let code = bank.code(term, &mut site.machine);
            site.machine.plug(code);
            if size >= self.parent.standing.size && site.preserves(&reaching) {
                self.harvest.screened += 1;
            } else {
                self.run(program, size);
            }
        }
    }

    fn program(&mut self, program: Program) -> Option<Loss> {
        let (program, size) = self.enter(program)?;
        self.run(program, size);
        None
    }

    fn most_steps(&self) -> u64 {
        self.course.space.limits.steps
    }

    fn protected(&mut self, site: &mut Site) -> Vec<usize> {
        (0..site.baseline.len()).filter(|&call| site.baseline[call].reaches_site).collect()
    }

    fn record(&mut self, program: &Program) -> Arc<Calls> {
        Arc::new(self.course.simulator.record(program))
    }
}
