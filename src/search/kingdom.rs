//! The kingdom's rule: which programs are worth keeping.
//!
//! Each ordering of quality has a front. A program stays on it unless a few others are as small
//! and as good. On a few cases, code that memorises the answers beats a recursion that is half
//! finished, so a front only one program deep would lose the way.

use smallvec::SmallVec;

use super::size::Size;

/// A summed shortfall from the best score, in units that make the sum exact in any order.
pub type Loss = u64;

const LOSS_UNIT: f64 = (1u64 << 40) as f64;
/// The most that one case can lose. A score of NaN loses this.
pub const WORST_LOSS: Loss = 1 << 50;

pub fn loss_of(score: f64) -> Loss {
    if score.is_nan() { WORST_LOSS } else { (((1.0 - score) * LOSS_UNIT) as Loss).min(WORST_LOSS) }
}

/// What the kingdom knows of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Standing {
    pub size: Size,
    /// Cases that are neither right nor wrong reached a hole.
    pub right: u32,
    pub wrong: u32,
    pub loss: Loss,
    pub steps: u64,
    /// For a program that is right on all cases: how many ever larger inputs it copes with.
    pub reach: u32,
    /// And a hash of its outputs on the first of them, or 0.
    pub echo: u64,
    /// A hash of its outputs, and one of its steps on each case.
    pub behaviour: u64,
    pub trace: u64,
}

impl Standing {
    pub fn mean_score(&self, cases: usize) -> f64 {
        1.0 - self.loss as f64 / LOSS_UNIT / cases as f64
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// More cases right.
    Right,
    /// Fewer cases wrong, which favours partial programs that hold no mistake.
    Careful,
    Score,
    /// Fewer steps, among the programs that are right on this many cases.
    Fast(u32),
}

type Key = (i64, i64);

impl Order {
    /// Greater is better. A program with no key has no place in this order.
    #[inline]
    fn key(self, standing: &Standing) -> Option<Key> {
        let (right, wrong) = (i64::from(standing.right), i64::from(standing.wrong));
        match self {
            Order::Right => Some((right, standing.reach.into())),
            Order::Careful => Some((-wrong, right)),
            Order::Score => Some((-((standing.loss >> 1) as i64), 0)),
            // Steps count in bands of a fifth, or unrolled loops would fill the front.
            Order::Fast(cases) => (standing.right == cases).then(|| {
                (-i64::from((u128::from(standing.steps.min(1 << 31)).pow(4) + 1).ilog2()), 0)
            }),
        }
    }
}

/// An ordering, with the room on its front.
#[derive(Clone, Copy)]
pub struct Room {
    pub order: Order,
    /// A program is evicted once this many with other outputs outdo it.
    pub depth: usize,
    /// The most programs with the same outputs. All but the smallest are stepping stones.
    pub genus: usize,
}

/// Programs with the same outputs but other steps: ids and standings, smallest first.
#[derive(Clone)]
struct Genus {
    key: Key,
    members: SmallVec<[(u64, Standing); 1]>,
}

#[derive(Clone)]
struct Front {
    room: Room,
    /// Best first, and among equals smallest first.
    genera: Vec<Genus>,
}

#[derive(Clone)]
pub struct Fronts(Vec<Front>);

/// The least key that a program of some size needs in each order.
pub struct Bar(SmallVec<[(Order, Key); 4]>);

impl Bar {
    #[inline]
    pub fn is_met_by(&self, standing: &Standing) -> bool {
        self.0.iter().any(|(order, least)| order.key(standing).is_some_and(|key| key >= *least))
    }
}

/// Where a program stands on one front.
pub struct Place {
    pub id: u64,
    pub order: Order,
    /// How many genera are better, and how many outdo it.
    pub rank: usize,
    pub outdone_by: usize,
    pub is_stone: bool,
}

impl Genus {
    fn base(&self) -> &Standing {
        &self.members[0].1
    }

    /// Where a program with these outputs would go, if it adds something.
    fn seat(&self, new: &Standing, room: usize) -> Option<usize> {
        let seat =
            self.members.partition_point(|(_, old)| (old.size, old.steps) <= (new.size, new.steps));
        (seat < room && self.members[..seat].iter().all(|(_, old)| old.trace != new.trace))
            .then_some(seat)
    }
}

impl Front {
    /// The genera before `index` that are no larger than `size`.
    fn outdoing(&self, index: usize, size: Size) -> impl Iterator<Item = &Genus> {
        self.genera[..index].iter().filter(move |genus| genus.base().size <= size)
    }

    fn genus_of(&self, key: Key, standing: &Standing) -> Option<usize> {
        self.genera
            .iter()
            .position(|genus| genus.key == key && genus.base().behaviour == standing.behaviour)
    }

    fn index_for(&self, key: Key, size: Size) -> usize {
        self.genera.partition_point(|genus| {
            genus.key > key || genus.key == key && genus.base().size <= size
        })
    }

    fn admits(&self, standing: &Standing) -> bool {
        self.room.order.key(standing).is_some_and(|key| match self.genus_of(key, standing) {
            Some(own) => self.genera[own].seat(standing, self.room.genus).is_some(),
            None => {
                self.outdoing(self.index_for(key, standing.size), standing.size).count()
                    < self.room.depth
            }
        })
    }

    fn insert(&mut self, id: u64, standing: Standing) -> Option<()> {
        let key = self.room.order.key(&standing).filter(|_| self.admits(&standing))?;
        let own = self.genus_of(key, &standing).map(|own| self.genera.remove(own));
        let mut genus = own.unwrap_or(Genus { key, members: SmallVec::new() });
        genus.members.retain(|(_, old)| old.trace != standing.trace);
        genus.members.insert(genus.seat(&standing, self.room.genus)?, (id, standing));
        genus.members.truncate(self.room.genus);
        let first = self.index_for(key, genus.base().size);
        self.genera.insert(first, genus);
        for index in (first..self.genera.len()).rev() {
            if self.outdoing(index, self.genera[index].base().size).count() >= self.room.depth {
                self.genera.remove(index);
            }
        }
        Some(())
    }
}

impl Fronts {
    pub fn new(rooms: &[Room]) -> Self {
        Self(rooms.iter().map(|&room| Front { room, genera: vec![] }).collect())
    }

    pub fn bar(&self, size: Size) -> Bar {
        let least = |front: &Front| {
            let last_rival = front.outdoing(front.genera.len(), size).nth(front.room.depth - 1);
            (front.room.order, last_rival.map_or((i64::MIN, 0), |genus| genus.key))
        };
        Bar(self.0.iter().map(least).collect())
    }

    pub fn admits(&self, standing: &Standing) -> bool {
        self.0.iter().any(|front| front.admits(standing))
    }

    /// Adds a program wherever it has a place, and evicts what it outdoes.
    pub fn insert(&mut self, id: u64, standing: Standing) -> bool {
        self.0.iter_mut().filter_map(|front| front.insert(id, standing)).count() > 0
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.0.iter().flat_map(|front| {
            front.genera.iter().enumerate().flat_map(move |(rank, genus)| {
                let (order, outdone_by) =
                    (front.room.order, front.outdoing(rank, genus.base().size).count());
                let place = move |(i, &(id, _)): (usize, _)| Place {
                    id,
                    order,
                    rank,
                    outdone_by,
                    is_stone: i > 0,
                };
                genus.members.iter().enumerate().map(place)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(depth: usize, programs: &[(Size, f64, u64)]) -> Vec<u64> {
        let mut fronts = Fronts::new(&[Room { order: Order::Score, depth, genus: 1 }]);
        for (id, &(size, score, behaviour)) in (0..).zip(programs) {
            fronts.insert(
                id,
                Standing { size, loss: loss_of(score), behaviour, ..Standing::default() },
            );
        }
        fronts.places().map(|place| place.id).collect()
    }

    #[test]
    fn a_program_must_beat_all_smaller_ones() {
        assert_eq!(
            kept(1, &[(30, 0.5, 0), (10, 0.2, 1), (40, 0.4, 2), (50, 0.9, 3), (20, 0.6, 4)]),
            [3, 4, 1]
        );
    }

    #[test]
    fn equals_are_kept_only_if_they_behave_differently() {
        assert_eq!(kept(2, &[(10, 0.5, 7), (11, 0.5, 7), (13, 0.5, 8), (12, 0.5, 9)]), [0, 3]);
    }

    #[test]
    fn nan_never_wins() {
        let mut scores = [f64::NAN, 0.4, 0.9];
        for turn in 0..6 {
            scores.swap(turn % 2, 2);
            let winners = kept(1, &scores.map(|score| (10, score, score.to_bits())));
            assert_eq!(winners.iter().map(|&id| scores[id as usize]).collect::<Vec<_>>(), [0.9]);
        }
    }
}
