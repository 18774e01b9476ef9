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

/// The rule at the scale that does best on `samples`.
pub(super) fn tune_scale(
    rule: &Method,
    samples: &[Sample],
    goal: Goal,
    progress: impl Fn(usize, usize),
) -> Result<Method> {
    let at = |scale| rule.clone().with(&Overrides { scale: Some(scale), ..Overrides::default() });
    let (mut done, total) = (0, 1 + OCTAVES.count() + 2 * REFINEMENTS.len());
    at(best_scale(rule.settings().unwrap_or_default().scale, |scale| {
        done += 1;
        progress(done, total);
        let scores = |rule| each_in_parallel(samples, |sample| measure(&rule, sample).scores);
        at(scale).map_or(f64::NAN, |rule| goal.merit(Scores::mean(&scores(rule))))
    }))
}

/// The scale with the greatest merit. A rule's `own` wins a tie.
pub(crate) fn best_scale(own: f64, mut merit: impl FnMut(f64) -> f64) -> f64 {
    let (mut best, mut best_merit) = (own, merit(own));
    let grid = (false, OCTAVES.map(f64::from).collect());
    let steps = REFINEMENTS.map(|step| (true, vec![-step, step]));
    for (around_best, octaves) in [grid].into_iter().chain(steps) {
        let centre = if around_best { best } else { Settings::default().scale };
        for octave in octaves {
            // Whole hundredths are printed in full, so that --scale reproduces the result.
            let scale = (centre * octave.exp2() * 100.0).round() / 100.0;
            let scale_merit = merit(scale);
            if scale_merit > best_merit {
                (best, best_merit) = (scale, scale_merit);
            }
        }
    }
    best
}
