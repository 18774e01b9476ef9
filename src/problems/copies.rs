//! Altered copies of training images.
//!
//! One image's score jumps with tiny changes to a rule, so a search soon fits the jumps. A flip or
//! a small crop changes the order of merges and so redraws them, while the scene stays the same.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::data::Sample;

/// The most pixels in a copy. A larger image gives windows, so cost and memory stay bounded.
pub(super) const MOST_PIXELS: usize = 160_000;

/// Copy number `index` in sample number `sample`. Each image has a turn before any has two.
pub(super) fn copy(originals: &[Sample], seed: u64, sample: u64, index: usize) -> Sample {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(sample << 32);
    let mut turns: Vec<_> = originals.iter().collect();
    turns.shuffle(&mut rng);
    rng.set_stream((sample << 32) + 1 + index as u64);
    let mut copy = window(turns[index % turns.len()], &mut rng);
    for turn in [Sample::flipped_left_right, Sample::flipped_top_bottom, Sample::transposed] {
        if rng.random() {
            copy = turn(&copy);
        }
    }
    let mut near_one = || rng.random_range(-0.2..=0.2f32).exp();
    copy.toned(near_one(), near_one())
}

/// Most of the image, or as much as a copy may hold, with an object in it.
pub(super) fn window(sample: &Sample, rng: &mut impl Rng) -> Sample {
    let (width, height) = (sample.image.width, sample.image.height);
    let kept_width = width.min((MOST_PIXELS / height).max(MOST_PIXELS.isqrt()));
    let kept = [kept_width, height.min(MOST_PIXELS / kept_width)];
    let [w, h] = kept.map(|side| side - rng.random_range(0..=side / 10));
    let anywhere =
        sample.cropped(rng.random_range(0..=width - w), rng.random_range(0..=height - h), w, h);
    anywhere.unwrap_or_else(|| {
        let objects: Vec<_> =
            (0..width * height).filter(|&pixel| sample.truth.ids[pixel] != 0).collect();
        let centre = objects[rng.random_range(0..objects.len())];
        let left = (centre % width).saturating_sub(w / 2).min(width - w);
        let top = (centre / width).saturating_sub(h / 2).min(height - h);
        sample.cropped(left, top, w, h).expect("the window holds a pixel of an object")
    })
}
