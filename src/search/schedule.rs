//! Which parents a round expands, and how far.

use rand::Rng;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use super::budget::Budget;
use super::kingdom::{Fronts, Order};
use super::size::in_bits;
use super::transform::{Form, forms};
use super::{Member, Space};

/// One job of a round.
pub struct Task {
    pub parent: usize,
    pub form: Form,
    pub budget: Budget,
}

/// The sizes of work, in batches, that suit the cost of a problem's candidates.
#[derive(Clone, Copy)]
pub struct Pace {
    /// Candidates in a batch.
    pub batch: usize,
    /// A parent's first limit, and the smallest round.
    pub first: u64,
    /// The largest round, at a breadth of 1.
    pub round: u64,
    /// Until then, a round is this many times smaller than all before it.
    pub growth: u64,
    pub task: u64,
    /// Whether candidates cost so much more than a site that tasks may share one.
    pub is_fine: bool,
}

impl Pace {
    pub fn of_exams(cases: usize) -> Self {
        // A long table of cases makes each candidate dearer.
        let round = (2048 * 32 / cases.max(32) as u64).max(32);
        Self { batch: 64, first: 8, round, growth: 8, task: (round / 32).max(2), is_fine: false }
    }

    pub fn of_races() -> Self {
        Self { batch: 8, first: 48, round: 288, growth: 1, task: 12, is_fine: true }
    }
}

/// How much each member deserves to be expanded, by its places on the fronts.
pub fn weights_by_place(members: &[Member], fronts: &Fronts) -> Vec<f64> {
    let mut weights = vec![0.0; members.len()];
    for place in fronts.places() {
        let index = members.iter().position(|m| m.id == place.id).expect("places hold members");
        let order = match place.order {
            // A program that holds no mistake only needs its holes filled.
            Order::Careful => 3.0,
            Order::Right | Order::Score => 1.0,
            Order::Fast(_) => 0.3,
        };
        let lesser = (1.0 + place.rank as f64).powf(0.3) * (1.0 + place.outdone_by as f64).sqrt();
        weights[index] += order / lesser / if place.is_stone { 2.0 } else { 1.0 };
    }
    for (weight, member) in weights.iter_mut().zip(members) {
        // A large program has more children, and each is less likely to matter. A parent that
        // has had much and given nothing is less likely to give anything yet.
        *weight /= (50.0 + in_bits(member.standing.size)) * (member.spent as f64 + 8.0).powf(0.2);
    }
    weights
}

/// Shares about `batches` among the members, and gives the new limit of each. A limit doubles
/// each time that it is raised, until it would outgrow the round.
pub fn raise_limits(
    members: &[Member],
    weights: &[f64],
    pace: Pace,
    batches: u64,
    rng: &mut impl Rng,
) -> Vec<u64> {
    let mut limits: Vec<_> = members.iter().map(|member| member.spent).collect();
    let step = |limit: u64| limit.min(batches / 4).max(pace.first);
    let mut given = 0;
    while given < batches {
        let chances =
            weights.iter().zip(&limits).map(|(weight, &limit)| weight / step(limit) as f64);
        let chosen = WeightedIndex::new(chances).expect("some member has weight").sample(rng);
        given += step(limits[chosen]);
        limits[chosen] += step(limits[chosen]);
    }
    limits
}

/// The work between each member's old limit and its new one.
pub fn tasks(space: &Space, members: &[Member], limits: &[u64], pace: Pace) -> Vec<Task> {
    let mut tasks = vec![];
    for (parent, (member, &limit)) in members.iter().zip(limits).enumerate() {
        let whole = Budget::new(member.stream, member.spent..limit);
        for (form, budget) in if pace.is_fine { whole.fine() } else { whole }.split(forms(space)) {
            tasks.extend(budget.divide(pace.task).map(|budget| Task { parent, form, budget }));
        }
    }
    tasks
}
