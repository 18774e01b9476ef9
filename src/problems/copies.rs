//! Altered copies of training images.
//!
//! One image's score jumps with tiny changes to a rule, so a search soon fits the jumps. A flip or
//! a small crop changes the order of merges and so redraws them, while the scene stays the same.

use std::f32::consts::TAU;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::data::{Image, Sample};

/// The most pixels in an exact copy. A larger image gives windows, so cost and memory stay bounded.
/// A rule with a state for the whole image can do well on a window and badly on the whole.
pub(super) const MOST_PIXELS: usize = 1 << 20;
/// The most in a window that is made rough or watched. A larger copy counts as several.
pub(super) const USUAL_PIXELS: usize = 160_000;

/// A rough copy with fewer pixels would tell nothing.
const LEAST_PIXELS: f64 = 2500.0;
/// A rough copy is cut out of the image, and not shrunk, while that leaves this many objects.
const ENOUGH_OBJECTS: f64 = 8.0;

/// The random numbers of copy number `index` in sample number `sample`, and the image that it is
/// made from. Each image has a turn before any has two.
pub(super) fn turn(
    originals: &[Sample],
    seed: u64,
    sample: u64,
    index: usize,
) -> (&Sample, ChaCha8Rng) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(sample << 32);
    let mut turns: Vec<_> = originals.iter().collect();
    turns.shuffle(&mut rng);
    rng.set_stream((sample << 32) + 1 + index as u64);
    (turns[index % turns.len()], rng)
}

/// A copy that is turned over, and has another tone curve and another lighting.
pub(super) fn altered(mut copy: Sample, rng: &mut impl Rng) -> Sample {
    for turn in [Sample::flipped_left_right, Sample::flipped_top_bottom, Sample::transposed] {
        if rng.random() {
            copy = turn(&copy);
        }
    }
    // With one object, the score hangs on the weakest spot of one outline, and these changes move
    // that spot. Many objects need less of them.
    let strength = (copy.truth.objects() as f32).sqrt().recip();
    let Image { width, height, ref mut planes } = copy.image;
    let (tone, light) = (tone_curve(strength, rng), lighting(width, height, strength, rng));
    // Whole values make weights tie, which a rule may feel, so they stay whole.
    let is_whole = planes.iter().flatten().all(|value| value.fract() == 0.0);
    for (value, light) in planes.iter_mut().flat_map(|plane| plane.iter_mut().zip(&light)) {
        let new = tone(*value) * light;
        *value = if is_whole { new.round() } else { new };
    }
    copy
}

/// A rising line from black to white, with a random slope in each band.
fn tone_curve<R: Rng>(strength: f32, rng: &mut R) -> impl Fn(f32) -> f32 + use<R> {
    const BANDS: usize = 6;
    let rises = [(); BANDS].map(|()| (strength * rng.random_range(-0.6..=0.6f32)).exp());
    let (mut starts, total) = ([0.0; BANDS], rises.iter().sum::<f32>());
    (1..BANDS).for_each(|band| starts[band] = starts[band - 1] + rises[band - 1]);
    move |value| {
        let place = value * (BANDS as f32 / 255.0);
        let band = (place as usize).min(BANDS - 1);
        (starts[band] + rises[band] * (place - band as f32)) * (255.0 / total)
    }
}

/// A factor for each pixel: a gain, with two slow waves on it.
fn lighting(width: usize, height: usize, strength: f32, rng: &mut impl Rng) -> Vec<f32> {
    let gain = rng.random_range(-0.2..=0.2f32).exp();
    let mut wave = |length: usize| {
        let (turns, phase) = (rng.random_range(0.3..2.0f32), rng.random_range(0.0..1.0f32));
        let at = |place| (TAU * (phase + turns * place as f32 / length as f32)).cos();
        (0..length).map(at).collect::<Vec<_>>()
    };
    let (across, down) = ([wave(width), wave(width)], [wave(height), wave(height)]);
    let at = |x: usize, y: usize| across[0][x] * down[0][y] + across[1][x] * down[1][y];
    let row = |y| (0..width).map(move |x| gain * (1.0 + 0.28 * strength * at(x, y)));
    (0..height).flat_map(row).collect()
}

/// A copy whose sides are about `reduction` times shorter, and how wide its pixels are in `whole`.
pub(super) fn rough(whole: Sample, reduction: f64, rng: &mut impl Rng) -> (Sample, f64) {
    let (width, height) = (whole.image.width as f64, whole.image.height as f64);
    let reduction = reduction.min((width * height / LEAST_PIXELS).sqrt()).max(1.0);
    let cut = (whole.truth.objects() as f64 / ENOUGH_OBJECTS).sqrt().clamp(1.0, reduction);
    // Shrinking by less than this would blur the image and save little.
    let cut = if reduction / cut < 1.3 { reduction } else { cut };
    let part = around_object(&whole, [width, height].map(|side| (side / cut).ceil() as usize), rng);
    let shrunk = (cut < reduction).then(|| part.rescaled(cut / reduction)).flatten();
    shrunk.map_or((part, 1.0), |shrunk| (shrunk, reduction / cut))
}

/// Most of the image, or `most` of its pixels, with an object in it.
pub(super) fn window(sample: &Sample, most: usize, rng: &mut impl Rng) -> Sample {
    let (width, height) = (sample.image.width, sample.image.height);
    let kept_width = width.min((most / height).max(most.isqrt()));
    let kept = [kept_width, height.min(most / kept_width)];
    if kept != [width, height] {
        return around_object(sample, kept, rng);
    }
    // Half of the sides stay, since what lies on an image's true border is a part of the problem.
    let cut = |side: usize| if rng.random() { rng.random_range(0..=side / 20) } else { 0 };
    let [left, right, top, bottom] = [width, width, height, height].map(cut);
    let cropped = sample.cropped(left, top, width - left - right, height - top - bottom);
    cropped.unwrap_or_else(|| sample.clone())
}

fn around_object(sample: &Sample, [w, h]: [usize; 2], rng: &mut impl Rng) -> Sample {
    let (width, height) = (sample.image.width, sample.image.height);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Labels;

    /// A ramp of whole values, with this many square objects along each side.
    fn scene(side: usize, across: usize) -> Sample {
        let (cell, places) = (side / across, || (0..side * side).map(|i| (i % side, i / side)));
        let key = |(x, y): (usize, usize)| {
            if (x % cell).min(y % cell) < cell / 2 { 0 } else { 1 + x / cell + y / cell * across }
        };
        let planes = vec![places().map(|(x, _)| (255 * x / side) as f32).collect()];
        Sample {
            id: crate::data::SampleId { name: String::new(), fingerprint: String::new() },
            image: Image { width: side, height: side, planes },
            truth: Labels::from_keys(side, side, places().map(key)),
        }
    }

    #[test]
    fn one_object_is_shrunk_and_many_are_cut_out() {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let mut halved = |side, across| {
            let (copy, pitch) = rough(scene(side, across), 2.0, rng);
            (copy.image.width, pitch)
        };
        assert_eq!(halved(200, 1), (100, 2.0));
        assert_eq!(halved(200, 10), (100, 1.0));
        assert_eq!(halved(40, 1), (40, 1.0));
    }

    #[test]
    fn a_tone_curve_rises_from_black_to_white() {
        let tone = tone_curve(1.0, &mut ChaCha8Rng::seed_from_u64(0));
        assert!(tone(0.0) == 0.0 && (tone(255.0) - 255.0).abs() < 1e-3);
        assert!((-20..300).all(|value| tone(value as f32) < tone(value as f32 + 1.0)));
        assert!((0..255).any(|value| (tone(value as f32) - value as f32).abs() > 5.0));
    }

    #[test]
    fn an_altered_copy_keeps_whole_values_and_the_size_of_its_object() {
        let (original, rng) = (scene(60, 1), &mut ChaCha8Rng::seed_from_u64(0));
        let copy = altered(original.clone(), rng);
        assert!(copy.image != original.image);
        assert!(copy.image.planes[0].iter().all(|value| value.fract() == 0.0));
        assert_eq!(copy.truth.ids.iter().sum::<u32>(), 900);
    }
}
