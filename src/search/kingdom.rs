//! The kingdom's rule: which programs are worth keeping.
//!
//! Each ordering of quality has a front, on which every cell is better than all smaller programs.
//! A cell holds a few equally good programs that behave differently.

use super::size::Size;

/// A summed shortfall from the best score, in units that make the sum exact in any order.
pub type Loss = u64;

const LOSS_UNIT: f64 = (1u64 << 40) as f64;
/// The most that one case can lose. A score of NaN loses this.
pub const WORST_LOSS: Loss = 1 << 50;

pub fn loss_of(score: f64) -> Loss {
    if score.is_nan() { WORST_LOSS } else { (((1.0 - score) * LOSS_UNIT) as Loss).min(WORST_LOSS) }
}

/// Which functions call themselves: a bit for `f`, and one for each depth of local function.
/// Programs compete only within a niche. On a few cases, code that memorises the answers beats
/// a recursion that is half finished, and would leave no room for it.
pub type Niche = u8;

pub const NICHES: usize = 8;

/// The bit for a recursive call of the function that is this many deep in `f`.
pub fn recursion_at(depth: usize) -> Niche {
    1 << depth.min(2)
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
    /// A hash of its outputs, and one of its steps on each case.
    pub behaviour: u64,
    pub trace: u64,
    pub niche: Niche,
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

/// The most programs in a cell that give the same outputs. The others are stepping stones.
const LOOKALIKES: usize = 2;

#[derive(Clone)]
struct Cell {
    key: Key,
    /// Ids and standings, smallest first.
    genus: Vec<(u64, Standing)>,
}

#[derive(Clone)]
pub struct Fronts {
    /// For each niche, the cells of each order, worst and smallest first.
    niches: [Vec<(Order, Vec<Cell>)>; NICHES],
    genus: usize,
}

/// The least key that a program of some size needs in each order.
pub struct Bar(smallvec::SmallVec<[(Order, Key); 4]>);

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
    /// How many cells in any niche are better, and how many of those are no larger.
    pub rank: usize,
    pub outdone_by: usize,
    /// Whether it is the smallest in its cell.
    pub is_base: bool,
}

impl Cell {
    fn size(&self) -> Size {
        self.genus[0].1.size
    }

    /// Where an equally good program would go in the genus, if it deserves a place.
    fn place(&self, new: &Standing, genus: usize) -> Option<usize> {
        let place =
            self.genus.partition_point(|(_, old)| (old.size, old.steps) <= (new.size, new.steps));
        let alike = || self.genus[..place].iter().filter(|(_, old)| old.behaviour == new.behaviour);
        let adds_nothing =
            alike().count() >= LOOKALIKES || alike().any(|(_, old)| old.trace == new.trace);
        (place < genus && !adds_nothing).then_some(place)
    }
}

impl Fronts {
    pub fn new(orders: &[Order], genus: usize) -> Self {
        let fronts = |_| orders.iter().map(|&order| (order, vec![])).collect();
        Self { niches: std::array::from_fn(fronts), genus }
    }

    pub fn bar(&self, &Standing { size, niche, .. }: &Standing) -> Bar {
        let least = |cells: &[Cell]| match cells[..cells.partition_point(|c| c.size() <= size)]
            .last()
        {
            None => (i64::MIN, 0),
            Some(cell) => {
                let is_full = cell.genus.get(self.genus - 1).is_some_and(|last| last.1.size < size);
                (cell.key.0, cell.key.1 + i64::from(is_full))
            }
        };
        Bar(self.niches[usize::from(niche)]
            .iter()
            .map(|(order, cells)| (*order, least(cells)))
            .collect())
    }

    pub fn admits(&self, standing: &Standing) -> bool {
        self.niches[usize::from(standing.niche)]
            .iter()
            .any(|(order, cells)| seat(*order, cells, standing, self.genus).is_some())
    }

    /// Adds a program wherever it has a place, and evicts what it outdoes.
    pub fn insert(&mut self, id: u64, standing: Standing) -> bool {
        let mut admitted = false;
        for (order, cells) in &mut self.niches[usize::from(standing.niche)] {
            let Some((index, key)) = seat(*order, cells, &standing, self.genus) else { continue };
            admitted = true;
            if cells.get(index).is_none_or(|cell| cell.key != key) {
                cells.insert(index, Cell { key, genus: vec![] });
            }
            let mut all = std::mem::take(&mut cells[index].genus);
            all.push((id, standing));
            all.sort_by_key(|(_, member)| (member.size, member.steps));
            for member in all {
                if cells[index].place(&member.1, self.genus).is_some() {
                    cells[index].genus.push(member);
                }
            }
            for worse in &mut cells[..index] {
                worse.genus.retain(|(_, member)| member.size < standing.size);
            }
            cells.retain(|cell| !cell.genus.is_empty());
        }
        admitted
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.niches.iter().flat_map(|fronts| fronts.iter().enumerate()).flat_map(
            move |(front, (order, cells))| {
                cells.iter().rev().flat_map(move |cell| {
                    let rivals = self.niches.iter().flat_map(|fronts| &fronts[front].1);
                    let better = rivals.filter(|rival| rival.key > cell.key);
                    let outdone_by =
                        better.clone().filter(|rival| rival.size() <= cell.size()).count();
                    let (order, rank) = (*order, better.count());
                    let place = move |(i, &(id, _)): (usize, _)| Place {
                        id,
                        order,
                        rank,
                        outdone_by,
                        is_base: i == 0,
                    };
                    cell.genus.iter().enumerate().map(place)
                })
            },
        )
    }
}

/// The cell that a program would join or found on one front, and its key.
fn seat(order: Order, cells: &[Cell], standing: &Standing, genus: usize) -> Option<(usize, Key)> {
    let key = order.key(standing)?;
    let index = cells.partition_point(|cell| cell.key < key);
    let equal = cells.get(index).filter(|cell| cell.key == key);
    let better = cells.get(index + usize::from(equal.is_some()));
    let outdone = better.is_some_and(|cell| cell.size() <= standing.size);
    (!outdone && equal.is_none_or(|cell| cell.place(standing, genus).is_some()))
        .then_some((index, key))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(programs: &[(Size, f64, u64)]) -> Vec<u64> {
        let mut fronts = Fronts::new(&[Order::Score], 2);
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
            kept(&[(30, 0.5, 0), (10, 0.2, 1), (40, 0.4, 2), (50, 0.9, 3), (20, 0.6, 4)]),
            [3, 4, 1]
        );
    }

    #[test]
    fn equals_are_kept_only_if_they_behave_differently() {
        assert_eq!(kept(&[(10, 0.5, 7), (11, 0.5, 7), (13, 0.5, 8), (12, 0.5, 9)]), [0, 3]);
    }

    #[test]
    fn nan_never_wins() {
        let mut scores = [f64::NAN, 0.4, 0.9];
        for turn in 0..6 {
            scores.swap(turn % 2, 2);
            let winners = kept(&scores.map(|score| (10, score, 0)));
            assert_eq!(winners.iter().map(|&id| scores[id as usize]).collect::<Vec<_>>(), [0.9]);
        }
    }
}
