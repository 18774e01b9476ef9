//! The trial for costly, noisy problems: heats on ever more and ever finer cases, of which only
//! the leaders go on. Each task runs the first heats, and the round's leaders meet in the finals.

use std::ops::Range;
use std::sync::Arc;

use evoseg_dsl::Program;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Child, Harvest, Trial};
use crate::search::hash::{fingerprint, mix};
use crate::search::kingdom::{Loss, Standing, loss_of};
use crate::search::simplify::simplify;
use crate::search::site::Site;
use crate::search::size::{Size, in_bits, size};
use crate::search::synthesis::{Bank, TermId};
use crate::search::workers::Alone;
use crate::search::{Calls, Detail, Member, Simulator, Space, Workers};

struct Heat {
    detail: Detail,
    /// Places in the round's order of cases. Those of an exact heat are percentages of all cases.
    cases: Range<usize>,
    /// One candidate in this many may run the heat.
    field: usize,
}

const HEATS: [Heat; 3] = [
    Heat { detail: Detail::Coarse, cases: 0..2, field: 1 },
    Heat { detail: Detail::Coarse, cases: 2..6, field: 2 },
    Heat { detail: Detail::Half, cases: 6..10, field: 7 },
];
const FINALS: [Heat; 4] = [
    Heat { detail: Detail::Half, cases: 10..20, field: 24 },
    Heat { detail: Detail::Half, cases: 20..50, field: 72 },
    Heat { detail: Detail::Exact, cases: 0..16, field: 300 },
    Heat { detail: Detail::Exact, cases: 16..100, field: 1000 },
];

/// Children are ranked by their mean gain plus this many standard errors. So one that differs
/// from its parent goes before one that changes nothing.
const OPTIMISM: f64 = 0.8;
/// A child is of no use if its merit is this far below the best, however small it is.
const REACH: f64 = 0.04;
/// The cases in one job.
const LAP: usize = 16;

/// The terms of one round's races.
pub struct Course<'a> {
    pub space: &'a Space,
    pub simulator: &'a dyn Simulator,
    pub members: &'a [Member],
    /// The case that this round starts with. The others follow in turn.
    pub first: usize,
    /// The share of the loss that each bit of program must save.
    pub bit_cost: f64,
    pub seen: &'a FxHashSet<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Entrant {
    pub task: usize,
    parent: usize,
    /// Its scores are those of the exact heats so far.
    pub child: Child,
    lead: Lead,
}

/// A child's gains over its parent, in units of the parent's mean loss, so they suit any score.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Lead {
    sum: f64,
    squares: f64,
    weight: f64,
}

impl Lead {
    fn add(&mut self, gain: f64, detail: Detail) {
        let weight = match detail {
            Detail::Coarse => 0.3,
            Detail::Half => 0.6,
            Detail::Exact => 1.0,
        };
        self.sum += weight * gain;
        self.squares += (weight * gain).powi(2);
        self.weight += weight;
    }
}

impl Course<'_> {
    /// Runs the finals among the leaders of `candidates`, and gives those that ran every case.
    pub fn finals(
        &self,
        workers: &impl Workers,
        mut entrants: Vec<Entrant>,
        candidates: usize,
    ) -> Option<Vec<Entrant>> {
        // Children that gain alike are most likely the same rule.
        let mut distinct = FxHashSet::default();
        entrants.sort_by_key(|entrant| entrant.child.standing.size);
        entrants.retain(|entrant| distinct.insert((entrant.parent, entrant.lead.sum.to_bits())));
        self.run(workers, &FINALS, &mut entrants, candidates)?;
        for Entrant { child, .. } in &mut entrants {
            child.scores.rotate_right(self.first);
            child.standing = standing(child.standing.size, &child.scores);
        }
        Some(entrants)
    }

    /// By how much a child may hope to beat the merit of all members that are no larger.
    fn promise(&self, Entrant { parent, child, lead, .. }: &Entrant) -> f64 {
        let (parent, size) = (&self.members[*parent], child.standing.size);
        let bar = |member: &Member| {
            member.merit(self.bit_cost) - if member.standing.size > size { REACH } else { 0.0 }
        };
        let toll = self.bit_cost * (in_bits(size) - parent.bits());
        let rivals = self.members.iter().filter(|member| !member.rests);
        let hurdle = rivals.map(bar).fold(f64::MIN, f64::max) + toll;
        let hope = (lead.sum + OPTIMISM * lead.squares.sqrt()) / lead.weight;
        parent.merit(self.bit_cost) + hope - hurdle
    }

    /// Keeps the best entrants, of those that have any promise.
    fn select(&self, entrants: &mut Vec<Entrant>, places: usize, detail: Detail) {
        let mut ranked: Vec<_> = entrants.drain(..).map(|e| (self.promise(&e), e)).collect();
        ranked.retain(|(promise, _)| *promise > 0.0 || detail == Detail::Coarse);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A simpler child that only ties never leads the lucky ones, so it has its own place.
        let simpler = ranked.iter().position(|(promise, Entrant { parent, child, .. })| {
            *promise > 0.0 && child.standing.size < self.members[*parent].standing.size
        });
        let placed = (0..).zip(ranked).filter(|&(rank, _)| rank < places || Some(rank) == simpler);
        entrants.extend(placed.map(|(_, (_, entrant))| entrant));
    }

    fn run(
        &self,
        workers: &impl Workers,
        heats: &[Heat],
        entrants: &mut Vec<Entrant>,
        candidates: usize,
    ) -> Option<()> {
        let count = self.simulator.cases();
        for &Heat { detail, ref cases, field } in heats {
            if field > 1 {
                self.select(entrants, candidates.div_ceil(field), detail);
            }
            let places = match detail {
                Detail::Exact => {
                    (cases.start * count).div_ceil(100)..(cases.end * count).div_ceil(100)
                }
                _ => cases.start..cases.end.min(count),
            };
            let cases: Vec<_> = places.map(|place| (self.first + place) % count).collect();
            if cases.is_empty() || entrants.is_empty() {
                continue;
            }
            // A member knows only its exact scores, so in a rough heat it runs too.
            let mut parents: Vec<_> = entrants.iter().map(|entrant| entrant.parent).collect();
            parents.retain(|_| detail != Detail::Exact);
            parents.sort_unstable();
            parents.dedup();
            let runners = entrants.iter().map(|entrant| &entrant.child.program);
            let programs: Vec<_> = runners
                .chain(parents.iter().map(|&parent| &self.members[parent].program))
                .collect();
            let mut scores = score_all(workers, self.simulator, &programs, &cases, detail)?;
            let rough = scores.split_off(entrants.len());
            for (entrant, scores) in entrants.iter_mut().zip(scores) {
                let parent = &self.members[entrant.parent];
                let rough = parents.binary_search(&entrant.parent).map(|place| &rough[place]);
                for (place, (&case, score)) in cases.iter().zip(&scores).enumerate() {
                    let own = rough.map_or(parent.scores[case], |rough| rough[place]);
                    entrant.lead.add((score - own) / parent.mean_loss(), detail);
                }
                if detail == Detail::Exact {
                    entrant.child.scores.extend(scores);
                }
            }
        }
        Some(())
    }
}

/// Each program's score on each of `cases`.
pub fn score_all(
    workers: &impl Workers,
    simulator: &dyn Simulator,
    programs: &[&Program],
    cases: &[usize],
    detail: Detail,
) -> Option<Vec<Vec<f64>>> {
    let laps: Vec<_> = cases.chunks(LAP).collect();
    // Workers take jobs from far apart, so in this order they seldom prepare the same case.
    let parts: Vec<Vec<f64>> = workers.map(laps.len() * programs.len(), |job| {
        let mut score = simulator.load(programs[job % programs.len()], detail);
        laps[job / programs.len()].iter().map(|&case| score(case)).collect()
    })?;
    let own = |program| parts.iter().skip(program).step_by(programs.len()).flatten().copied();
    Some((0..programs.len()).map(|program| own(program).collect()).collect())
}

pub fn standing(size: Size, scores: &[f64]) -> Standing {
    let loss = scores.iter().fold(0, |sum: Loss, &score| sum.saturating_add(loss_of(score)));
    let behaviour = scores.iter().map(|score| score.to_bits()).fold(0, mix);
    Standing { size, loss, behaviour, ..Standing::default() }
}

/// One task's children, which all have the same parent.
pub struct Race<'a> {
    course: &'a Course<'a>,
    task: usize,
    parent: usize,
    fingerprints: Vec<u64>,
    entrants: Vec<Entrant>,
}

impl<'a> Race<'a> {
    pub fn new(course: &'a Course, task: usize, parent: usize) -> Self {
        Self { course, task, parent, fingerprints: vec![], entrants: vec![] }
    }

    /// Runs the first heats, and gives the children that may have a place in the finals.
    pub fn finish(self) -> (Harvest, Vec<Entrant>) {
        let Self { course, fingerprints, mut entrants, .. } = self;
        course.run(&Alone, &HEATS, &mut entrants, fingerprints.len());
        let Heat { detail, field, .. } = FINALS[0];
        course.select(&mut entrants, (2 * fingerprints.len()).div_ceil(field), detail);
        (Harvest { fingerprints, ..Harvest::default() }, entrants)
    }
}

impl Trial for Race<'_> {
    fn terms(&mut self, site: &mut Site, bank: &mut Bank, terms: &[TermId]) {
        terms.iter().for_each(|&term| _ = self.program(site.with(bank.expr(term))));
    }

    /// Simplifies a child, and enters it as a candidate if it is new.
    fn program(&mut self, program: Program) -> Option<Loss> {
        let (program, Course { space, seen, .. }) = (simplify(program), self.course);
        let mark = fingerprint(&program);
        if !seen.contains(&mark)
            && !self.fingerprints.contains(&mark)
            && space.has_room_for(&program)
        {
            self.fingerprints.push(mark);
            let standing = Standing { size: size(space, &program), ..Standing::default() };
            let (task, parent) = (self.task, self.parent);
            let child = Child { program, standing, scores: vec![] };
            self.entrants.push(Entrant { task, parent, child, lead: Lead::default() });
        }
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
