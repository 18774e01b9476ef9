//! The winner over time.

use crate::dsl::Program;

const MOST_MILESTONES: usize = 128;

/// A program, at the end of the round that made it the winner.
#[derive(Clone, Debug, PartialEq)]
pub struct Milestone {
    pub id: u64,
    pub evaluations: u64,
    pub seconds: f64,
    pub program: Program,
}

/// Oldest first. It always holds the starting program and the present winner.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History(pub Vec<Milestone>);

impl History {
    /// Adds a winner, and if that makes too many, forgets one where they lie closest.
    pub(super) fn push(&mut self, milestone: Milestone) {
        self.0.push(milestone);
        if self.0.len() > MOST_MILESTONES {
            // The root keeps more of the start, where a run changes fastest.
            let place = |index: usize| (self.0[index].evaluations as f64).sqrt();
            let gap = |index: &usize| place(index + 1) - place(index - 1);
            let crowded = (1..self.0.len() - 1).min_by(|a, b| gap(a).total_cmp(&gap(b)));
            self.0.remove(crowded.expect("there are more than two"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_keeps_its_ends_and_no_wide_gap() {
        let mut history = History::default();
        for id in 0..=5000 {
            history.push(Milestone {
                id,
                evaluations: id,
                seconds: 0.0,
                program: Program::default(),
            });
        }
        let ids: Vec<_> = history.0.iter().map(|milestone| milestone.id).collect();
        assert_eq!((ids.len(), ids[0], ids[ids.len() - 1]), (MOST_MILESTONES, 0, 5000));
        assert!(ids.windows(2).all(|pair| pair[1] - pair[0] < 200), "{ids:?}");
    }
}
