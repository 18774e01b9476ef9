//! One round: plan the expansions, try their children, and admit the best to the kingdom.

use std::sync::{Arc, OnceLock};

use rand::SeedableRng;
use rand::seq::SliceRandom;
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
    Birth, Grader, Member, Problem, Scoring, Search, Simulator, Space, Transformation, Workers,
    Yield,
};

/// The most fingerprints that a search remembers.
const MOST_SEEN: usize = 1 << 16;

/// The candidates that one sample of cases selects among, at a breadth of 1.
const SAMPLE_LIFE: u64 = 12_000;
/// A member whose merit is this much below the best is a parent less often, by a factor of e.
const PARENT_SPREAD: f64 = 0.03;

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
                    Exam::new(space, grader, &syllabus, self.fronts(scoring)).standing(&space.seed);
                self.found(
                    scoring,
                    Child { program: space.seed.clone(), standing, scores: vec![] },
                );
            }
            Scoring::Outputs(grader) => {
                let outcome = self.examine(space, grader, workers)?;
                self.absorb(scoring, outcome);
            }
            Scoring::Simulation(simulator) if self.members.is_empty() || sample != self.sample => {
                self.rescore(space, simulator, workers)?;
                self.sample = sample;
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
    fn round_size(&self, pace: Pace) -> u64 {
        let largest = pace.round.saturating_mul(self.strategy.breadth);
        (self.evaluations / pace.batch as u64 / 8).clamp(pace.first, largest.max(pace.first))
    }

    fn examine(
        &self,
        space: &Space,
        grader: &dyn Grader,
        workers: &impl Workers,
    ) -> Option<Outcome> {
        let (syllabus, fronts) = (
            Syllabus::new(space, grader, 1 + self.evaluations / 30_000_000),
            self.fronts(Scoring::Outputs(grader)),
        );
        let (pace, weights) =
            (Pace::of_exams(syllabus.calls.args.len()), weights_by_place(&self.members, &fronts));
        let limits =
            raise_limits(&self.members, &weights, pace, self.round_size(pace), &mut self.rng());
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
        let (pace, rng) = (Pace::of_races(), &mut self.rng());
        let best = self.members.iter().map(|member| self.merit(member)).fold(f64::MIN, f64::max);
        let weight = |member| ((self.merit(member) - best) / PARENT_SPREAD).exp();
        let (weights, batches): (Vec<_>, _) =
            (self.members.iter().map(weight).collect(), self.round_size(pace));
        let limits = raise_limits(&self.members, &weights, pace, batches, rng);
        let tasks = tasks(space, &self.members, &limits, pace);

        let mut order: Vec<_> = (0..simulator.cases()).collect();
        order.shuffle(rng);
        let seen = &self.seen.iter().copied().collect();
        let course = &Course { space, simulator, order, bit_cost: self.strategy.bit_cost, seen };
        let mut harvests = workers.map(tasks.len(), |index| {
            let Task { parent, form, budget } = &tasks[index];
            let parent = &self.members[*parent];
            let calls =
                parent.calls.get_or_init(|| Arc::new(simulator.record(&parent.program))).clone();
            let mut race = Race { course, parent, harvest: Harvest::default() };
            let mut expansion =
                Expansion { space, calls, trial: &mut race, batch: pace.batch, samples: true };
            expansion.expand(&Draft::new(parent.program.clone()), form, budget);
            race.harvest
        })?;

        let (mut entrants, mut distinct) = (vec![], FxHashSet::default());
        for (index, harvest) in harvests.iter_mut().enumerate() {
            // Children that score alike on the first heat are most likely the same rule.
            harvest.children.sort_by_key(|child| child.standing.size);
            let children = harvest
                .children
                .drain(..)
                .filter(|c| distinct.insert(standing(c.standing.size, &c.scores).behaviour));
            entrants
                .extend(children.map(|child| (index, &self.members[tasks[index].parent], child)));
        }
        let places = batches.div_ceil(12) as usize;
        for (index, _, child) in
            course.finals(workers, entrants, places, |parent| self.merit(parent))?
        {
            harvests[index].children.push(child);
        }
        Some(Outcome { limits, tasks, harvests })
    }

    /// Scores the kingdom on a new sample, which strips each member of its luck on the old one.
    fn rescore(
        &mut self,
        space: &Space,
        simulator: &dyn Simulator,
        workers: &impl Workers,
    ) -> Option<()> {
        let (scoring, cases) =
            (Scoring::Simulation(simulator), Vec::from_iter(0..simulator.cases()));
        if self.members.is_empty() {
            let scores = score_all(workers, simulator, &[&space.seed], &cases)?.concat();
            let standing = standing(size(space, &space.seed), &scores);
            self.found(scoring, Child { program: space.seed.clone(), standing, scores });
            return Some(());
        }
        let programs: Vec<_> = self.members.iter().map(|member| &member.program).collect();
        let scores = score_all(workers, simulator, &programs, &cases)?;
        for (member, scores) in self.members.iter_mut().zip(scores) {
            (member.standing, member.scores) = (standing(member.standing.size, &scores), scores);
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
            self.screened += harvest.screened;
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
        let Child { program, standing, scores } = child;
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
            program: program.clone(),
            parent: parent.map(|parent| parent.id),
            steps: steps.to_vec(),
            score: standing.mean_score(scoring.cases()),
            evaluations: self.evaluations,
        };
        self.lineage.0.insert(id, birth);
        self.members.push(Member {
            id,
            program,
            standing,
            scores,
            stream,
            spent,
            calls: OnceLock::new(),
        });
        self.next_id += 1;
    }

    /// Keeps the members that have a place on some front.
    fn evict(&mut self, scoring: Scoring) {
        self.members.sort_by_key(|member| (member.standing.size, member.standing.steps, member.id));
        let placed: FxHashSet<_> = self.fronts(scoring).places().map(|place| place.id).collect();
        self.members.retain(|member| placed.contains(&member.id));
        self.lineage.prune(self.members.iter().map(|member| member.id));
    }

    fn fronts(&self, scoring: Scoring) -> Fronts {
        let mut fronts = match scoring {
            Scoring::Outputs(grader) => Fronts::new(&rooms(grader)),
            Scoring::Simulation(_) => {
                Fronts::new(&[Room { order: Order::Score, depth: 1, genus: 1 }])
            }
        };
        for member in &self.members {
            fronts.insert(member.id, member.standing);
        }
        fronts
    }
}
