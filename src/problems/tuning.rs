//! Suits the starting rule's settings to the training images.

use crate::bench::{best_scale, refine_scale};
use crate::data::scores::mean;
use crate::segment::Settings;

/// The sigmas to try, while each does better than the one before.
const SIGMAS: [f64; 4] = [0.8, 1.3, 2.0, 3.2];
/// More smoothing lowers the weights, and so the best scale.
const SCALE_FACTORS: [f64; 4] = [1.0, 0.7, 0.5, 0.35];
const MIN_SIZES: [usize; 4] = [60, 180, 540, 1600];
/// A new sigma or minimum size must gain this many standard errors.
const SIGNIFICANT: f64 = 2.0;

/// Which settings may change besides the scale.
#[derive(Clone, Copy)]
pub(super) struct Free {
    pub sigma: bool,
    pub min_size: bool,
}

/// `scores` gives each case's score under some settings. Only a new sigma costs it a preparation.
pub(super) fn tune(
    own: Settings,
    free: Free,
    mut scores: impl FnMut(Settings) -> Vec<f64>,
) -> Settings {
    let merit = |scores: &[f64]| mean(scores, |&score| score);
    let scale = best_scale(own.scale, |scale| merit(&scores(Settings { scale, ..own })));
    let start = Settings { scale, ..own };
    let mut best = (start, scores(start));

    let (mut last, start_scores) = (best.clone(), best.1.clone());
    for sigma in SIGMAS.into_iter().filter(|&sigma| free.sigma && sigma > own.sigma) {
        let at = |factor| Settings { sigma, scale: last.0.scale * factor, ..own };
        let tried = SCALE_FACTORS.map(at).map(|settings| (settings, scores(settings)));
        let next = tried.into_iter().max_by(|a, b| merit(&a.1).total_cmp(&merit(&b.1)));
        let Some(next) = next.filter(|next| merit(&next.1) > merit(&last.1)) else { break };
        last = next;
        if beats(&last.1, &start_scores) {
            best = last.clone();
        }
    }
    for min_size in MIN_SIZES.into_iter().filter(|&size| free.min_size && size > own.min_size) {
        let settings = Settings { min_size, ..best.0 };
        let scores = scores(settings);
        if beats(&scores, &best.1) {
            best = (settings, scores);
        }
    }
    let (best, _) = best;
    if best == start {
        return start;
    }
    let scale = refine_scale(best.scale, |scale| merit(&scores(Settings { scale, ..best })));
    Settings { scale, ..best }
}

fn beats(new: &[f64], old: &[f64]) -> bool {
    let gains = || new.iter().zip(old).map(|(new, old)| new - old);
    gains().sum::<f64>() > SIGNIFICANT * gains().map(|gain| gain * gain).sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scores that peak at sigma 1.3, scale 250 and a minimum size of 180.
    fn peaked(Settings { sigma, scale, min_size, .. }: Settings) -> Vec<f64> {
        let misses = [sigma / 1.3, scale / 250.0, min_size as f64 / 180.0];
        vec![1.0 - misses.iter().map(|miss| miss.ln().powi(2)).sum::<f64>(); 9]
    }

    #[test]
    fn only_the_free_settings_move_to_the_peak() {
        let tuned = |sigma, min_size| {
            let tuned = tune(Settings::default(), Free { sigma, min_size }, peaked);
            (tuned.sigma, tuned.scale, tuned.min_size)
        };
        assert_eq!(tuned(true, true), (1.3, 250.0, 180));
        assert_eq!(tuned(false, true), (0.5, 250.0, 180));
        assert_eq!(tuned(true, false), (1.3, 250.0, 20));
    }

    #[test]
    fn a_gain_on_one_case_is_taken_for_luck() {
        let lucky = |s: Settings| vec![0.5, 0.5, 0.5, s.sigma + s.min_size as f64];
        let free = Free { sigma: true, min_size: true };
        assert_eq!(tune(Settings::default(), free, lucky), Settings::default());
    }
}
