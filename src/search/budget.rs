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
    /// One task takes each `parts`th choice of the next split, from `part` on.
    part: usize,
    parts: usize,
}

impl Budget {
    pub fn new(stream: u64, batches: Range<u64>) -> Self {
        Self { batches, stream, part: 0, parts: 1 }
    }

    /// Divides the next split among `parts` tasks.
    pub fn divide(self, parts: usize) -> impl Iterator<Item = Self> {
        (0..parts).map(move |part| Self { part, parts, ..self.clone() })
    }

    /// As much as this again, from the start, for a program that this budget has just made.
    pub fn afresh(&self) -> Self {
        Self::new(mix(self.stream, self.batches.end), 0..self.batches.end - self.batches.start)
    }

    /// Random numbers that belong to this choice, whatever the limit.
    pub fn rng(&self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.stream)
    }

    /// The choices that have new work, each with its share by weight.
    pub fn split<T>(&self, choices: Vec<(f64, T)>) -> impl Iterator<Item = (T, Self)> + use<T> {
        let total: f64 = choices.iter().map(|choice| choice.0).sum();
        let Self { batches, stream, part, parts } = self.clone();
        choices.into_iter().enumerate().filter_map(move |(index, (weight, choice))| {
            let stream = mix(stream, index as u64);
            let luck = ((stream >> 11) + 1) as f64 / (1u64 << 53) as f64;
            let share = |limit: u64| rounded(limit as f64 * weight / total, luck);
            let batches = share(batches.start)..share(batches.end);
            (index % parts == part && !batches.is_empty())
                .then(|| (choice, Self::new(stream, batches)))
        })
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

    fn leaves(batches: Range<u64>) -> Vec<(usize, usize, u64)> {
        let choices = || (0..9).map(|i| (1.0 / (i + 1) as f64, i)).collect();
        let tasks = Budget::new(7, batches).divide(3);
        let below = |(i, budget): (usize, Budget)| {
            budget.split(choices()).flat_map(move |(j, leaf)| leaf.batches.map(move |n| (i, j, n)))
        };
        tasks.flat_map(|task| task.split(choices())).flat_map(below).collect()
    }

    #[test]
    fn deepening_in_steps_tries_everything_once() {
        let limits = [0, 1, 3, 40, 41, 700, 5000];
        let mut stepped: Vec<_> =
            limits.windows(2).flat_map(|pair| leaves(pair[0]..pair[1])).collect();
        let mut at_once = leaves(0..5000);
        stepped.sort_unstable();
        at_once.sort_unstable();
        assert_eq!(stepped, at_once);
        assert!((4000..6500).contains(&at_once.len()), "{}", at_once.len());
    }
}
