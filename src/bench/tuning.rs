//! The search for a rule's best scale.

use serde::Serialize;

use super::measure;
use crate::Result;
use crate::data::{Sample, Scores, each_in_parallel};
use crate::method::{Method, Overrides};
use crate::segment::Settings;

/// The score that a scale is tuned for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    F,
    RandError,
    RandF,
}

impl Goal {
    pub fn name(self) -> &'static str {
        match self {
            Self::F => "F",
            Self::RandError => "Rand error",
            Self::RandF => "Rand F",
        }
    }

    fn merit(self, scores: Scores) -> f64 {
        match self {
            Self::F => scores.f,
            Self::RandError => -scores.rand_error,
            Self::RandF => scores.rand_f,
        }
    }
}

/// The coarse grid: the paper's scale times these powers of two, which is about 1 to 64,000.
const OCTAVES: std::ops::RangeInclusive<i32> = -10..=6;
/// Then steps of these many octaves to each side of the best so far.
const REFINEMENTS: [f64; 3] = [0.5, 0.25, 0.125];

/// The rule at the scale that does best on `samples`. Its own scale wins a tie.
pub(super) fn tune_scale(
    rule: &Method,
    samples: &[Sample],
    goal: Goal,
    progress: impl Fn(usize, usize),
) -> Result<Method> {
    let merit = |method: &Method| {
        goal.merit(Scores::mean(&each_in_parallel(samples, |sample| {
            measure(method, sample).scores
        })))
    };
    let (mut best, mut best_merit) = (rule.clone(), merit(rule));
    let (mut done, total) = (0, OCTAVES.count() + 2 * REFINEMENTS.len());
    let grid = (false, OCTAVES.map(f64::from).collect());
    let steps = REFINEMENTS.map(|step| (true, vec![-step, step]));
    for (around_best, octaves) in [grid].into_iter().chain(steps) {
        let centre = best.settings().filter(|_| around_best).unwrap_or(Settings::default()).scale;
        for octave in octaves {
            // Whole hundredths are printed in full, so that --scale reproduces the result.
            let scale = Some((centre * octave.exp2() * 100.0).round() / 100.0);
            let trial = rule.clone().with(&Overrides { scale, ..Overrides::default() })?;
            let trial_merit = merit(&trial);
            if trial_merit > best_merit {
                (best, best_merit) = (trial, trial_merit);
            }
            done += 1;
            progress(done, total);
        }
    }
    Ok(best)
}
