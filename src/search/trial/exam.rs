//! The trial for problems that grade outputs. A child runs in its parent's machine, on the cases
//! that reach the change, until one rules it out. Only a child that passes is ever built.

use std::sync::Arc;

use evoseg_dsl::{Failure, Heap, Machine, Program, Returned, Type};
use rustc_hash::FxHashMap;

use super::probes::Probes;
use super::{Child, Harvest, Trial};
use crate::search::code::{F, evolving};
use crate::search::hash::{digest, mix, size_of};
use crate::search::kingdom::{Bar, Fronts, Loss, Order, Room, Standing, WORST_LOSS, loss_of};
use crate::search::simplify::simplify;
use crate::search::site::Site;
use crate::search::size::size;
use crate::search::synthesis::{Bank, TermId};
use crate::search::{Calls, Grade, Grader, Judge, Space};

/// What all the exams of a run share.
pub struct Syllabus {
    pub calls: Arc<Calls>,
    /// The cases, smallest first, each with the steps after which a child counts as endless.
    by_size: Vec<(usize, u64)>,
    probes: Probes,
}

impl Syllabus {
    /// A child may take quadratic time, or longer than the seed, and more with more `patience`.
    /// Without that bound, slow and endless children would take nearly all the time.
    pub fn new(space: &Space, grader: &dyn Grader, patience: u64) -> Self {
        let mut calls = grader.inputs().clone();
        let types = evolving(&space.seed).signature.param_types();
        let size = |(&word, &ty): (_, &Type)| match digest(&calls.heap, word, ty) {
            Some(digest) if ty.is_constructed() => size_of(digest),
            // An int may be a count of turns.
            Some(number) if ty == Type::int() => (number as i64).unsigned_abs().min(20),
            Some(_) => 0,
            None => u64::from(u16::MAX),
        };
        let sizes = calls.args.iter().map(|args| args.iter().zip(&types).map(size).sum());
        let mut by_size: Vec<(usize, u64)> = sizes.enumerate().collect();
        by_size.sort_by_key(|case| case.1);
        let mut seed = Machine::new(&space.seed, *F, None);
        let floor = calls.heap.words.len();
        for (case, size) in &mut by_size {
            let usual =
                seed.run(&calls.args[*case], &mut calls.heap, space.limits).map_or(0, |r| r.steps);
            calls.heap.words.truncate(floor);
            *size = patience * (120 + (12 + *size) * *size + 4 * usual);
        }
        let probes = Probes::new(&space.seed, &mut calls);
        Self { calls: Arc::new(calls), by_size, probes }
    }
}

pub fn rooms(grader: &dyn Grader) -> Vec<Room> {
    let room = |order, depth, genus| Room { order, depth, genus };
    if grader.is_approximate() {
        return vec![room(Order::Score, 2, 1)];
    }
    vec![
        room(Order::Right, 1, 2),
        room(Order::Careful, 1, 4),
        room(Order::Score, 2, 1),
        room(Order::Fast(grader.inputs().args.len() as u32), 1, 1),
    ]
}

pub struct Exam<'a> {
    space: &'a Space,
    syllabus: &'a Syllabus,
    judge: Judge<'a>,
    /// Grades by case and output. Most children repeat an output that another gave.
    grades: FxHashMap<u64, Grade>,
    output: Type,
    unanswered: Loss,
    /// The kingdom with this task's children in it, so that the bar rises as the task goes.
    fronts: Fronts,
    /// While a draft is followed: the standing to beat, and the child that set it.
    leader: Option<(Standing, Option<Program>)>,
    harvest: Harvest,
}

/// Children take their ids from here up, in a task's own copy of the fronts.
const FIRST_CHILD: u64 = 1 << 63;

impl<'a> Exam<'a> {
    pub fn new(
        space: &'a Space,
        grader: &'a dyn Grader,
        syllabus: &'a Syllabus,
        fronts: Fronts,
    ) -> Self {
        Self {
            space,
            syllabus,
            judge: grader.judge(),
            grades: FxHashMap::default(),
            output: evolving(&space.seed).signature.result,
            unanswered: if grader.is_approximate() { WORST_LOSS } else { loss_of(0.0) },
            fronts,
            leader: None,
            harvest: Harvest::default(),
        }
    }

    /// The children that no later one outdid.
    pub fn finish(mut self) -> Harvest {
        let kept: Vec<_> = self.fronts.places().map(|place| place.id).collect();
        let mut ids = FIRST_CHILD..;
        self.harvest.children.retain(|_| ids.next().is_some_and(|id| kept.contains(&id)));
        self.harvest
    }

    /// A program's standing from all cases, and whether it ended in time on each.
    pub fn standing(&mut self, program: &Program) -> (Standing, bool) {
        let (mut machine, calls) = (Machine::new(program, *F, None), &self.syllabus.calls);
        let mut heap = calls.heap.clone();

        let mut standing = Standing { size: size(self.space, program), ..self.perfect() };
        let mut ends = true;
        for &(case, steps) in &self.syllabus.by_size {
            heap.words.truncate(calls.heap.words.len());
            let result = machine.run(&calls.args[case], &mut heap, self.space.within(steps));
            ends &= !is_endless(result);
            self.mark(&mut standing, case, &mut heap, result);
        }
        self.probe(&mut standing, &mut machine, &mut heap);
        (standing, ends)
    }

    /// The best standing there could be. Each case that is marked can only lower it.
    fn perfect(&self) -> Standing {
        let (right, reach) = (self.syllabus.by_size.len() as u32, self.syllabus.probes.count());
        Standing { right, reach, ..Standing::default() }
    }

    #[inline]
    fn mark(
        &mut self,
        standing: &mut Standing,
        case: usize,
        heap: &mut Heap,
        result: Result<Returned, Failure>,
    ) -> bool {
        let (right, wrong, loss) = match result {
            Ok(Returned { value, steps }) => {
                let key = digest(heap, value, self.output).map(|digest| mix(case as u64, digest));
                let mut judge = || (self.judge)(case, heap, value);
                let grade = match key {
                    Some(key) if self.output.is_constructed() => {
                        *self.grades.entry(key).or_insert_with(judge)
                    }
                    _ => judge(),
                };
                standing.steps += steps;
                standing.trace = standing.trace.wrapping_add(mix(case as u64, steps));
                standing.behaviour = standing.behaviour.wrapping_add(key.unwrap_or(0));
                (grade.right, !grade.right, loss_of(grade.score))
            }
            Err(failure) => {
                (false, !matches!(failure, Failure::Hole | Failure::Match), self.unanswered)
            }
        };
        if !right {
            (standing.right, standing.reach) = (standing.right - 1, 0);
        }
        standing.wrong += u32::from(wrong);
        standing.loss = standing.loss.saturating_add(loss);
        right
    }

    fn probe(&self, standing: &mut Standing, machine: &mut Machine, heap: &mut Heap) {
        if standing.reach > 0 {
            (standing.reach, standing.echo) = self.syllabus.probes.run(self.space, machine, heap);
        }
    }

    /// The standing from the cases that miss the site, and the other cases in the order to try
    /// them: those that the parent gets right are the likeliest to rule a child out.
    fn divide(&mut self, site: &mut Site) -> (Standing, Vec<Question>) {
        let (mut settled, mut open) = (self.perfect(), vec![]);
        for &(case, steps) in &self.syllabus.by_size {
            let old = site.baseline[case];
            if old.reaches_site {
                let was_right = self.mark(&mut self.perfect(), case, &mut site.heap, old.result);

                open.push(Question { case, was_right, steps });
            } else {
                self.mark(&mut settled, case, &mut site.heap, old.result);
            }
        }
        open.sort_by_key(|question| !question.was_right);
        (settled, open)
    }

    /// A child's standing on all cases, unless one of them rules it out.
    fn sit(
        &mut self,
        site: &mut Site,
        mut standing: Standing,
        bar: &Bar,
        questions: &[Question],
    ) -> Option<Standing> {
        for question in questions {
            let result = site.run(question.case, question.steps);
            self.mark(&mut standing, question.case, &mut site.heap, result);
            if is_endless(result) || !bar.is_met_by(&standing) && !self.leads(&standing) {
                return None;
            }
        }
        Some(standing)
    }

    fn leads(&self, new: &Standing) -> bool {
        self.leader.as_ref().is_some_and(|(old, _)| new.right >= old.right && new.loss < old.loss)
    }

    fn offer(&mut self, program: Program) -> Option<Loss> {
        let program = simplify(program);
        if !self.space.has_room_for(&program) {
            return None;
        }
        let (standing, ends) = self.standing(&program);
        if ends && self.fronts.insert(FIRST_CHILD + self.harvest.children.len() as u64, standing) {
            self.harvest.children.push(Child { program, standing, scores: vec![] });
        }
        Some(standing.loss)
    }
}

fn is_endless(result: Result<Returned, Failure>) -> bool {
    matches!(result, Err(Failure::Steps | Failure::Heap | Failure::Depth))
}

/// A case that reaches the site.
struct Question {
    case: usize,
    was_right: bool,
    /// The steps after which a child counts as endless.
    steps: u64,
}

impl Trial for Exam<'_> {
    fn terms(&mut self, site: &mut Site, bank: &mut Bank, terms: &[TermId]) {
        let (settled, questions) = self.divide(site);
        let (around, mut bar) = (site.size_around(), None);
        for &term in terms {
            let code = bank.code(term, &mut site.machine);
            site.machine.plug(code);
            self.harvest.evaluations += 1;
            let size = around + bank.size(term);
            // Terms come in order of size, so one bar serves many.
            bar.take_if(|(known, _)| *known != size);
            let (_, least) = bar.get_or_insert_with(|| (size, self.fronts.bar(size)));
            let Some(mut standing) =
                self.sit(site, Standing { size, ..settled }, least, &questions)
            else {
                continue;
            };
            if self.leads(&standing) {
                self.leader = Some((standing, Some(site.with(bank.expr(term)))));
            }
            if self.fronts.admits(&standing) {
                self.probe(&mut standing, &mut site.machine, &mut site.heap);
                if self.fronts.admits(&standing) {
                    self.offer(site.with(bank.expr(term)));
                }
            }
        }
    }

    fn follow(&mut self, draft: &Program) {
        self.leader = Some((self.standing(draft).0, None));
    }

    fn leader(&mut self) -> Option<Program> {
        self.leader.take()?.1
    }

    fn program(&mut self, program: Program) -> Option<Loss> {
        self.harvest.evaluations += 1;
        self.offer(program)
    }

    fn most_steps(&self) -> u64 {
        self.syllabus.by_size.iter().map(|case| case.1).max().unwrap_or(0)
    }

    fn protected(&mut self, site: &mut Site) -> Vec<usize> {
        let questions = self.divide(site).1.into_iter();
        questions.filter(|question| question.was_right).map(|question| question.case).collect()
    }

    fn record(&mut self, _: &Program) -> Arc<Calls> {
        unreachable!("graded inputs fix the signature of `f`, so such a space has no states")
    }
}
