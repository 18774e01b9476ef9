//! Cost limits that deepen without redoing work.
//!
//! A parent's children form a tree of choices. Each choice gets a share of the limit that only
//! grows as the limit does, and keeps both the old share and the new. So a deeper expansion skips
//! every choice whose share is unchanged, and elsewhere tries only the expressions that are new.

use std::ops::Range;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::hash::mix;

/// Shares double up to this many batches, and then rise by it. Doubling keeps the visits to each
/// choice few, and the even steps keep a round short.
const LARGEST_STEP: u64 = 64;

#[derive(Clone, Debug)]
pub struct Budget {
    /// The batches of candidates that are due. Those below were tried in earlier rounds.
    pub batches: Range<u64>,
    stream: u64,
    /// The stretch of that work, from 0 to 1, that is this task's.
    window: Range<f64>,
    /// Whether tasks may share one choice. Each then repeats the set-up of that choice.
    is_fine: bool,
}

impl Budget {
    pub fn new(stream: u64, batches: Range<u64>) -> Self {
        Self { batches, stream, window: 0.0..1.0, is_fine: false }
    }

    /// Lets [`Self::divide`] cut through a choice, so that tasks come out even.
    pub fn fine(self) -> Self {
        Self { is_fine: true, ..self }
    }

    /// Divides the work among tasks of about `batches` each.
    pub fn divide(self, batches: u64) -> impl Iterator<Item = Self> {
        let parts = self.due().div_ceil(batches);
        let edge = move |part| part as f64 / parts as f64;
        (0..parts).map(move |part| Self { window: edge(part)..edge(part + 1), ..self.clone() })
    }

    pub fn due(&self) -> u64 {
        self.batches.end - self.batches.start
    }

    /// Whether this is the one visit that finds the choice untouched.
    pub fn is_first(&self) -> bool {
        self.batches.start == 0 && self.window.start == 0.0
    }

    /// This task's part of `count` candidates that are due.
    pub fn part_of(&self, count: usize) -> Range<usize> {
        (self.window.start * count as f64) as usize..(self.window.end * count as f64) as usize
    }

    /// As much as this again, from the start, for a program that this budget has just made.
    pub fn afresh(&self) -> Self {
        Self::new(mix(self.stream, self.batches.end), 0..self.due())
    }

    /// Random numbers that belong to this choice, whatever the limit.
    pub fn rng(&self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.stream)
    }

    /// The choices that have new work for this task, each with its share by weight.
    pub fn split<T>(&self, choices: Vec<(f64, T)>) -> Vec<(T, Self)> {
        let total: f64 = choices.iter().map(|choice| choice.0).sum();
        let share = |(index, (weight, choice)): (usize, (f64, T))| {
            let stream = mix(self.stream, index as u64);
            let luck = ((stream >> 11) + 1) as f64 / (1u64 << 53) as f64;
            let share = |limit: u64| rounded(limit as f64 * weight / total, luck);
            let batches = share(self.batches.start)..share(self.batches.end);
            (!batches.is_empty())
                .then(|| (choice, Self { is_fine: self.is_fine, ..Self::new(stream, batches) }))
        };
        let mut shares: Vec<_> = choices.into_iter().enumerate().filter_map(share).collect();
        let (due, mut before) = (shares.iter().map(|share| share.1.due()).sum::<u64>() as f64, 0.0);
        shares.retain_mut(|(_, budget)| {
            let own = budget.due() as f64;
            let within = |edge: f64| ((edge * due - before) / own).clamp(0.0, 1.0);
            let edge = |edge| if self.is_fine { within(edge) } else { within(edge).round() };
            budget.window = edge(self.window.start)..edge(self.window.end);
            before += own;
            !budget.window.is_empty()
        });
        shares
    }
}

/// Rounds a share to a step. With `luck` uniform in (0, 1], the mean stays close to `share`.
fn rounded(share: f64, luck: f64) -> u64 {
    if share >= LARGEST_STEP as f64 {
        (share / LARGEST_STEP as f64 + 1.0 - luck) as u64 * LARGEST_STEP
    } else if share >= 1.0 {
        1 << ((share * (2.0 - luck)) as u64).ilog2()
    } else {
        u64::from(share >= luck)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaves(budget: Budget, task: u64) -> Vec<(usize, usize, u64)> {
        let choices = || (0..9).map(|i| (1.0 / (i + 1) as f64, i)).collect();
        let mut leaves = vec![];
        for (i, budget) in budget.divide(task).flat_map(|task| task.split(choices())) {
            for (j, leaf) in budget.split(choices()) {
                let own = leaf.part_of(leaf.due() as usize);
                leaves.extend(own.map(|n| (i, j, leaf.batches.start + n as u64)));
            }
        }
        leaves
    }

    #[test]
    fn deepening_in_steps_and_tasks_tries_everything_once() {
        let step = |pair: &[u64]| {
            let budget = Budget::new(7, pair[0]..pair[1]);
            leaves(if pair[0].is_multiple_of(2) { budget.fine() } else { budget }, 7)
        };
        let mut stepped: Vec<_> = [0, 1, 3, 40, 41, 700, 5000].windows(2).flat_map(step).collect();
        let mut at_once = leaves(Budget::new(7, 0..5000), 5000);
        stepped.sort_unstable();
        at_once.sort_unstable();
        assert_eq!(stepped, at_once);
        assert!((4000..6500).contains(&at_once.len()), "{}", at_once.len());
    }
}
