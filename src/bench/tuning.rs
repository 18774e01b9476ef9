//! The search for a rule's best scale.

use super::measure;
use crate::Result;
use crate::data::{Metric, Sample, Scores, each_in_parallel};
use crate::method::{Method, Overrides};
use crate::segment::Settings;

/// The coarse grid: the paper's scale times these powers of two, which is about 1 to 64,000.
const OCTAVES: std::ops::RangeInclusive<i32> = -10..=6;
/// Then steps of these many octaves to each side of the best so far.
const REFINEMENTS: [f64; 3] = [0.5, 0.25, 0.125];

/// The rule at the scale that does best on `samples`.
pub(super) fn tune_scale(
    rule: &Method,
    samples: &[Sample],
    metric: Metric,
    progress: impl Fn(usize, usize),
) -> Result<Method> {
    let at = |scale| rule.clone().with(&Overrides { scale: Some(scale), ..Overrides::default() });
    let (mut done, total) = (0, 1 + OCTAVES.count() + 2 * REFINEMENTS.len());
    at(best_scale(rule.settings().unwrap_or_default().scale, |scale| {
        done += 1;
        progress(done, total);
        let scores = |rule| each_in_parallel(samples, |sample| measure(&rule, sample).scores);
        at(scale).map_or(f64::NAN, |rule| metric.merit(metric.of(&Scores::mean(&scores(rule)))))
    }))
}

/// The scale with the greatest merit. A rule's `own` wins a tie.
pub(crate) fn best_scale(own: f64, mut merit: impl FnMut(f64) -> f64) -> f64 {
    let grid = OCTAVES.map(|octave| Settings::default().scale * f64::from(octave).exp2());
    let coarse = best_of((own, merit(own)), grid, &mut merit);
    refined(coarse, merit)
}

/// The same, among the scales near `own`.
pub(crate) fn refine_scale(own: f64, mut merit: impl FnMut(f64) -> f64) -> f64 {
    refined((rounded(own), merit(rounded(own))), merit)
}

fn refined(start: (f64, f64), mut merit: impl FnMut(f64) -> f64) -> f64 {
    let step = |best: (f64, f64), step: f64| {
        best_of(best, [-step, step].map(|octave| best.0 * octave.exp2()), &mut merit)
    };
    REFINEMENTS.into_iter().fold(start, step).0
}

/// The best scale with its merit. The `incumbent` wins a tie.
fn best_of(
    incumbent: (f64, f64),
    scales: impl IntoIterator<Item = f64>,
    mut merit: impl FnMut(f64) -> f64,
) -> (f64, f64) {
    let tried = scales.into_iter().map(rounded).map(|scale| (scale, merit(scale)));
    tried.fold(incumbent, |best, next| if next.1 > best.1 { next } else { best })
}

/// Whole hundredths are printed in full, so that `--scale` reproduces a result.
fn rounded(scale: f64) -> f64 {
    (scale * 100.0).round() / 100.0
}
