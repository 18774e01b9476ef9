//! One round: plan the expansions, try their children, and admit the best to the kingdom.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashSet;

use super::hash::{fingerprint, mix};
use super::kingdom::{Fronts, Order, Room};
use super::schedule::{Pace, Task, raise_limits, tasks, weights_by_place};
use super::size::size;
use super::transform::{Draft, Expansion, Form};
use super::trial::exam::{Exam, Syllabus, rooms};
use super::trial::race::{Course, Race, score_all, standing};
use super::trial::{Child, Harvest};
use super::{
    Birth, Detail, Grader, Member, Problem, Scoring, Search, Simulator, Space, Transformation,
    Workers, Yield,
};

/// The id of the starting program.
const START: u64 = 0;

/// The most fingerprints that a search remembers.
const MOST_SEEN: usize = 1 << 16;

/// The candidates that one sample of cases selects among, at a breadth of 1.
const SAMPLE_LIFE: u64 = 24_000;
/// A member whose merit is this much below the best is a parent less often, by a factor of e.
const PARENT_SPREAD: f64 = 0.04;

/// A finished round, which has not changed the search yet.
struct Outcome {
    limits: Vec<u64>,
    tasks: Vec<Task>,
    /// One for each task.
    harvests: Vec<Harvest>,
}

impl Search {
    /// Runs one round. If the workers call it off, this gives `None` and changes nothing.
    pub fn round(&mut self, problem: &mut dyn Problem, workers: &impl Workers) -> Option<()> {
        let sample = self.evaluations / (SAMPLE_LIFE * self.strategy.breadth);
        problem.resample(sample);
        let (space, scoring) = (problem.space(), problem.scoring());
        match scoring {
            Scoring::Outputs(grader) if self.members.is_empty() => {
                let syllabus = Syllabus::new(space, grader, 1);
                let (standing, _) =
                    Exam::new(space, grader, &syllabus, self.fronts(scoring, false))
                        .standing(&space.seed);
                self.found(
                    scoring,
                    Child { program: space.seed.clone(), standing, scores: vec![] },
                );
            }
            Scoring::Outputs(grader) => {
                let outcome = self.examine(space, grader, workers)?;
                self.absorb(scoring, outcome);
            }
            Scoring::Simulation(simulator) if self.members.is_empty() => {
                self.rescore(space, simulator, workers, sample)?;
            }
            // A round on a new sample can change the winner with no new candidate. So it stands
            // only together with the next, and a count of candidates fixes the result.
            Scoring::Simulation(simulator) if sample != self.sample => {
                let mut next = self.clone();
                next.rescore(space, simulator, workers, sample)?;
                next.rounds += 1;
                next.round(problem, workers)?;
                *self = next;
                return Some(());
            }
            Scoring::Simulation(simulator) => {
                let outcome = self.race(space, simulator, workers)?;
                self.absorb(scoring, outcome);
            }
        }
        self.rounds += 1;
        Some(())
    }

    fn rng(&self) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.strategy.seed);
        rng.set_stream(self.rounds);
        rng
    }

    /// Rounds start small, since early gains come fast and each is the parent of the next.
    fn round_size(&self, pace: Pace, done: u64) -> u64 {
        let largest = pace.round.saturating_mul(self.strategy.breadth);
        (done / pace.batch as u64 / pace.growth).clamp(pace.first, largest.max(pace.first))
    }

    fn examine(
        &self,
        space: &Space,
        grader: &dyn Grader,
        workers: &impl Workers,
    ) -> Option<Outcome> {
        let (syllabus, fronts) = (
            Syllabus::new(space, grader, 1 + self.evaluations / 30_000_000),
            self.fronts(Scoring::Outputs(grader), false),
        );
        let (pace, weights) =
            (Pace::of_exams(syllabus.calls.args.len()), weights_by_place(&self.members, &fronts));
        let limits = raise_limits(
            &self.members,
            &weights,
            pace,
            self.round_size(pace, self.evaluations),
            &mut self.rng(),
        );
        let tasks = tasks(space, &self.members, &limits, pace);
        let harvests = workers.map(tasks.len(), |index| {
            let Task { parent, form, budget } = &tasks[index];
            let parent = &self.members[*parent];
            let mut exam = Exam::new(space, grader, &syllabus, fronts.clone());
            let calls = syllabus.calls.clone();
            let mut expansion =
                Expansion { space, calls, trial: &mut exam, batch: pace.batch, samples: false };
            expansion.expand(&Draft::new(parent.program.clone()), form, budget);
            exam.finish()
        })?;
        Some(Outcome { limits, tasks, harvests })
    }

    fn race(
        &self,
        space: &Space,
        simulator: &dyn Simulator,
        workers: &impl Workers,
    ) -> Option<Outcome> {
        let (pace, rng, members) = (Pace::of_races(), &mut self.rng(), &self.members[..]);
        let bit_cost = self.strategy.bit_cost;
        let awake = members.iter().filter(|member| !member.rests);
        let best = awake.map(|member| member.merit(bit_cost)).fold(f64::MIN, f64::max);
        // A parent that has had much and given nothing is less likely to give anything yet.
        let weight = |member: &Member| {
            let odds = ((member.merit(bit_cost) - best) / PARENT_SPREAD).exp();
            if member.rests { 0.0 } else { odds / ((member.spent + pace.round) as f64).sqrt() }
        };
        let weights: Vec<_> = members.iter().map(weight).collect();
        let since_start = self.evaluations % (2 * SAMPLE_LIFE * self.strategy.breadth);
        let limits = raise_limits(members, &weights, pace, self.round_size(pace, since_start), rng);
        let tasks = tasks(space, members, &limits, pace);

        let first = rng.random_range(0..simulator.cases());
        let seen = &self.seen.iter().copied().collect();
        let course = &Course { space, simulator, members, first, bit_cost, seen };
        let heats = workers.map(tasks.len(), |index| {
            let Task { parent, form, budget } = &tasks[index];
            let (mut race, parent) = (Race::new(course, index, *parent), &members[*parent]);
            // A thread that waited for another to record could be the one that it waits for.
            let recorded = || Arc::new(simulator.record(&parent.program));
            let calls = parent.calls.get().cloned().unwrap_or_else(recorded);
            parent.calls.get_or_init(|| calls.clone());
            let mut expansion =
                Expansion { space, calls, trial: &mut race, batch: pace.batch, samples: true };
            expansion.expand(&Draft::new(parent.program.clone()), form, budget);
            race.finish()
        })?;
        let (mut harvests, leaders): (Vec<_>, Vec<_>) = heats.into_iter().unzip();
        let candidates = harvests.iter().map(|harvest| harvest.fingerprints.len()).sum();
        for entrant in
            course.finals(workers, leaders.into_iter().flatten().collect(), candidates)?
        {
            harvests[entrant.task].children.push(entrant.child);
        }
        Some(Outcome { limits, tasks, harvests })
    }

    /// Scores the kingdom on a new sample, which strips each member of its luck on the old one.
    ///
    /// A lineage soon settles near its first gains, and another may end far better. So on every
    /// other sample the kingdom rests, and a new lineage grows from the starting program.
    fn rescore(
        &mut self,
        space: &Space,
        simulator: &dyn Simulator,
        workers: &impl Workers,
        sample: u64,
    ) -> Option<()> {
        let (scoring, cases) =
            (Scoring::Simulation(simulator), Vec::from_iter(0..simulator.cases()));
        let starts_afresh = sample.is_multiple_of(2) || self.members.is_empty();
        let mut members = self.members.clone();
        members.retain(|member| !starts_afresh || member.id != START);
        let kept = members.iter().map(|member| &member.program);
        let programs: Vec<_> = kept.chain(starts_afresh.then_some(&space.seed)).collect();
        let mut scores =
            score_all(workers, simulator, &programs, &cases, Detail::Exact)?.into_iter();
        for (member, scores) in members.iter_mut().zip(&mut scores) {
            (member.standing, member.scores) = (standing(member.standing.size, &scores), scores);
            member.rests = starts_afresh;
        }
        (self.members, self.sample) = (members, sample);
        if let Some(scores) = scores.next() {
            let standing = standing(size(space, &space.seed), &scores);
            let seed = Child { program: space.seed.clone(), standing, scores };
            match self.next_id {
                START => self.found(scoring, seed),
                id => self.members.push(seed.into_member(
                    START,
                    mix(self.strategy.seed, !id ^ sample),
                    0,
                )),
            }
        }
        self.evict(scoring);
        Some(())
    }

    fn found(&mut self, scoring: Scoring, seed: Child) {
        self.seen.push_back(fingerprint(&seed.program));
        self.admit(scoring, None, &[], seed);
    }

    fn absorb(&mut self, scoring: Scoring, Outcome { limits, tasks, harvests }: Outcome) {
        self.members.iter_mut().zip(limits).for_each(|(member, limit)| member.spent = limit);
        let (before, first_child) = (self.evaluations, self.next_id);
        let mut this_round = FxHashSet::default();
        for (task, harvest) in tasks.iter().zip(&harvests) {
            let known = self.seen.len();
            self.seen.extend(harvest.fingerprints.iter().filter(|&&mark| this_round.insert(mark)));
            let tried = harvest.evaluations + (self.seen.len() - known) as u64;
            self.yields_of(task.form).for_each(|count| count.tried += tried);
            self.evaluations += tried;
        }
        self.seen.drain(..self.seen.len().saturating_sub(MOST_SEEN));
        self.idle_rounds = if self.evaluations == before { self.idle_rounds + 1 } else { 0 };

        for (task, harvest) in tasks.iter().zip(harvests) {
            harvest
                .children
                .into_iter()
                .for_each(|child| self.admit(scoring, Some(task.parent), task.form, child));
        }
        self.evict(scoring);
        let kept: Vec<_> =
            self.lineage.0.range(first_child..).map(|(_, birth)| birth.steps.clone()).collect();
        kept.iter().for_each(|steps| self.yields_of(steps).for_each(|count| count.kept += 1));
    }

    fn yields_of(&mut self, steps: &[Transformation]) -> impl Iterator<Item = &mut Yield> {
        self.yields
            .iter_mut()
            .zip(Transformation::ALL)
            .filter(|(_, kind)| steps.contains(kind))
            .map(|pair| pair.0)
    }

    fn admit(&mut self, scoring: Scoring, parent: Option<usize>, form: Form, child: Child) {
        let (id, parent) = (self.next_id, parent.map(|index| &self.members[index]));
        let standing = child.standing;
        let ties = parent.is_some_and(|p| {
            (p.standing.right, p.standing.loss) == (standing.right, standing.loss)
        });
        let steps = if ties && form == [Transformation::Replacement] {
            &[Transformation::Req]
        } else {
            form
        };
        // New constants leave the structure as it was, so its search goes on where it stood.
        let heir = parent.filter(|_| form == [Transformation::Tuning]).map(|p| (p.stream, p.spent));
        let (stream, spent) = heir.unwrap_or((mix(self.strategy.seed, id), 0));

        let birth = Birth {
            program: child.program.clone(),
            parent: parent.map(|parent| parent.id),
            steps: steps.to_vec(),
            score: standing.mean_score(scoring.cases()),
            evaluations: self.evaluations,
        };
        self.lineage.0.insert(id, birth);
        self.members.push(child.into_member(id, stream, spent));
        self.next_id += 1;
    }

    /// Keeps the members that have a place on some front.
    fn evict(&mut self, scoring: Scoring) {
        self.members.sort_by_key(|member| (member.standing.size, member.standing.steps, member.id));
        let fronts = [false, true].map(|resting| self.fronts(scoring, resting));
        let placed: FxHashSet<_> =
            fronts.iter().flat_map(Fronts::places).map(|place| place.id).collect();
        self.members.retain(|member| placed.contains(&member.id));
        self.lineage.prune(self.members.iter().map(|member| member.id));
    }

    fn fronts(&self, scoring: Scoring, resting: bool) -> Fronts {
        let mut fronts = match scoring {
            Scoring::Outputs(grader) => Fronts::new(&rooms(grader)),
            Scoring::Simulation(_) => {
                Fronts::new(&[Room { order: Order::Score, depth: 1, genus: 1 }])
            }
        };
        for member in self.members.iter().filter(|member| member.rests == resting) {
            fronts.insert(member.id, member.standing);
        }
        fronts
    }
}
