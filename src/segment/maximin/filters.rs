//! The filter bank: exemplar patches found by k-means, and the triangle codes of an image.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::data::{Image, Labels};

/// The number of exemplars.
pub const FILTERS: usize = 8;
/// The side of a patch, in pixels.
pub const PATCH_SIDE: usize = 5;

const SAMPLED_PATCHES: usize = 20_000;
const MAX_LLOYD_STEPS: usize = 30;
/// Codes are made for this many rows at a time, so that a large image needs little memory.
const BAND_ROWS: usize = 64;

/// One value for each exemplar.
pub type Code = [f32; FILTERS];

/// Exemplar patches, interleaved so that a patch is compared with all of them at once.
#[derive(Clone, Debug, PartialEq)]
pub struct FilterBank {
    /// The exemplars' values at each place of a patch, by plane, then row, then column.
    pub taps: Vec<Code>,
}

impl FilterBank {
    /// Runs k-means on patches drawn from `images`, which have pixels and equally many planes.
    pub fn learn(images: &[&Image], rng: &mut ChaCha8Rng) -> Self {
        let patches: Vec<Vec<f32>> = (images.iter().cycle().take(SAMPLED_PATCHES))
            .map(|image| {
                patch(image, rng.random_range(0..image.width), rng.random_range(0..image.height))
            })
            .collect();
        let mut bank = Self::spread_over(&patches, rng);
        for _ in 0..MAX_LLOYD_STEPS {
            let moved = bank.lloyd_step(&patches);
            if moved == bank {
                break;
            }
            bank = moved;
        }
        bank
    }

    /// The triangle codes summed over each region, and scaled to a sum of 1 unless all are 0.
    pub fn pooled_codes(&self, image: &Image, regions: &Labels) -> Vec<Code> {
        let mut sums = vec![[0.0f64; FILTERS]; regions.count];
        let mut band = vec![[0.0; FILTERS]; image.width * BAND_ROWS.min(image.height)];
        for (number, ids) in regions.ids.chunks(band.len().max(1)).enumerate() {
            let rows = band[..ids.len()].par_chunks_mut(image.width).enumerate();
            rows.for_each(|(y, codes)| self.encode_row(image, number * BAND_ROWS + y, codes));
            for (&id, code) in ids.iter().zip(&band) {
                sums[id as usize].iter_mut().zip(code).for_each(|(sum, &c)| *sum += f64::from(c));
            }
        }
        let normalise = |sum: [f64; FILTERS]| {
            let total = sum.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            sum.map(|value| (value / total) as f32)
        };
        sums.into_iter().map(normalise).collect()
    }

    /// The k-means++ start: patches far from the exemplars so far are likelier to be the next.
    fn spread_over(patches: &[Vec<f32>], rng: &mut ChaCha8Rng) -> Self {
        let mut bank = Self { taps: patches[0].iter().map(|&value| [value; FILTERS]).collect() };
        for filter in 1..FILTERS {
            // The draw fails only if every patch is an exemplar already.
            if let Ok(far) = patches.choose_weighted(rng, |patch| f64::from(bank.nearest(patch).1))
            {
                bank.taps.iter_mut().zip(far).for_each(|(tap, &value)| tap[filter] = value);
            }
        }
        bank
    }

    fn lloyd_step(&self, patches: &[Vec<f32>]) -> Self {
        let mut sums = vec![[0.0f64; FILTERS]; self.taps.len()];
        let mut counts = [0u32; FILTERS];
        for patch in patches {
            let (filter, _) = self.nearest(patch);
            counts[filter] += 1;
            sums.iter_mut().zip(patch).for_each(|(sum, &value)| sum[filter] += f64::from(value));
        }
        let mut moved = self.clone();
        for (tap, sum) in moved.taps.iter_mut().zip(sums) {
            for filter in (0..FILTERS).filter(|&filter| counts[filter] > 0) {
                tap[filter] = (sum[filter] / f64::from(counts[filter])) as f32;
            }
        }
        moved
    }

    /// The exemplar nearest to `patch`, and its squared distance.
    fn nearest(&self, patch: &[f32]) -> (usize, f32) {
        let mut squares = [0.0; FILTERS];
        add_squared_differences(&mut squares, &self.taps, patch);
        squares
            .into_iter()
            .enumerate()
            .fold((0, f32::INFINITY), |a, b| if b.1 < a.1 { b } else { a })
    }

    fn encode_row(&self, image: &Image, y: usize, codes: &mut [Code]) {
        codes.fill([0.0; FILTERS]);
        let mut padded = Vec::new();
        for (row, taps) in patch_rows(image, y).zip(self.taps.as_chunks::<PATCH_SIDE>().0) {
            padded.clear();
            padded.extend([row[0]; PATCH_SIDE / 2]);
            padded.extend(row);
            padded.extend([row[row.len() - 1]; PATCH_SIDE / 2]);
            for (squares, window) in codes.iter_mut().zip(padded.array_windows::<PATCH_SIDE>()) {
                add_squared_differences(squares, taps, window);
            }
        }
        for code in codes {
            let distances = code.map(f32::sqrt);
            let mean = distances.iter().sum::<f32>() / FILTERS as f32;
            *code = distances.map(|distance| (mean - distance).max(0.0));
        }
    }
}

#[inline]
fn add_squared_differences(squares: &mut Code, taps: &[Code], values: &[f32]) {
    for (tap, value) in taps.iter().zip(values) {
        *squares = std::array::from_fn(|f| squares[f] + (tap[f] - value) * (tap[f] - value));
    }
}

/// The places of a patch around `centre` along one axis, with edge pixels repeated.
fn around(centre: usize, length: usize) -> impl Iterator<Item = usize> {
    (0..PATCH_SIDE).map(move |i| (centre + i).saturating_sub(PATCH_SIDE / 2).min(length - 1))
}

fn patch_rows(image: &Image, y: usize) -> impl Iterator<Item = &[f32]> {
    image.planes.iter().flat_map(move |plane| {
        around(y, image.height).map(|y| &plane[y * image.width..][..image.width])
    })
}

fn patch(image: &Image, x: usize, y: usize) -> Vec<f32> {
    patch_rows(image, y).flat_map(|row| around(x, image.width).map(|x| row[x])).collect()
}
