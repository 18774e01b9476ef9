//! Gaussian smoothing, with the arithmetic of the original FH code.

use rayon::prelude::*;

/// Pixels that are worth a task of their own.
pub(super) const TASK_PIXELS: usize = 1 << 18;

/// Smooths a plane of `width` columns in `f32`, rows first, with edge pixels repeated. The radius
/// is `ceil(4 sigma)`, and a sigma of 0 changes nothing.
pub fn smooth(plane: &[f32], width: usize, sigma: f64) -> Vec<f32> {
    if sigma <= 0.0 || plane.is_empty() {
        return plane.to_vec();
    }
    let weights = half_kernel(sigma);
    let (radius, height) = (weights.len() - 1, plane.len() / width);
    // Each band smooths the rows of its margins again, so it has to be much taller than they are.
    let band_rows = (TASK_PIXELS / width).max(8 * radius);
    let mut smoothed = vec![0.0; plane.len()];
    smoothed.par_chunks_mut(band_rows * width).enumerate().for_each(|(band, out)| {
        let top = band * band_rows;
        let window = (2 * radius + 1).min(height);
        let mut recent = vec![0.0; window * width];
        let mut padded = vec![0.0; width + 2 * radius];
        let mut next = top.saturating_sub(radius);
        for (y, out) in (top..).zip(out.chunks_mut(width)) {
            while next < height.min(y + radius + 1) {
                let row = &plane[next * width..][..width];
                padded[..radius].fill(row[0]);
                padded[radius..][..width].copy_from_slice(row);
                padded[radius + width..].fill(row[width - 1]);
                let shifted = |by| &padded[radius.wrapping_add_signed(by)..];
                convolve(&mut recent[next % window * width..][..width], &weights, shifted);
                next += 1;
            }
            let row = |by| y.saturating_add_signed(by).min(height - 1);
            convolve(out, &weights, |by| &recent[row(by) % window * width..]);
        }
    });
    smoothed
}

/// The weights from the centre outward.
fn half_kernel(sigma: f64) -> Vec<f32> {
    let bell = |i| (-0.5 * (f64::from(i) / sigma).powi(2)).exp() as f32;
    let weights: Vec<f32> = (0..=(4.0 * sigma).ceil() as u32).map(bell).collect();
    let sum = 2.0 * weights[1..].iter().sum::<f32>() + weights[0];
    weights.iter().map(|weight| weight / sum).collect()
}

/// Sums whole lines, which vectorises. `line(i)` is the input at a distance of `i` from `out`.
fn convolve<'a>(out: &mut [f32], weights: &[f32], line: impl Fn(isize) -> &'a [f32]) {
    for (out, centre) in out.iter_mut().zip(line(0)) {
        *out = weights[0] * centre;
    }
    for (i, weight) in (1..).zip(&weights[1..]) {
        for ((out, before), after) in out.iter_mut().zip(line(-i)).zip(line(i)) {
            *out += weight * (before + after);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Smooths each row pixel by pixel, and transposes the result.
    fn plain_pass(plane: &[f32], width: usize, weights: &[f32]) -> Vec<f32> {
        let at = |row: &[f32], x: usize| {
            let pair = |i| row[x.saturating_sub(i)] + row[(x + i).min(width - 1)];
            (1..weights.len()).fold(weights[0] * row[x], |sum, i| sum + weights[i] * pair(i))
        };
        (0..width).flat_map(|x| plane.chunks(width).map(move |row| at(row, x))).collect()
    }

    #[test]
    fn equals_smoothing_pixel_by_pixel() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (width, height) in [(1, 1), (1, 9), (9, 1), (5, 4), (31, 40), (700, 800)] {
            for sigma in [1e-300, 0.5, 0.8, 3.0] {
                let plane: Vec<f32> =
                    (0..width * height).map(|_| rng.random_range(0.0..255.0)).collect();
                let weights = half_kernel(sigma);
                let plain = plain_pass(&plain_pass(&plane, width, &weights), height, &weights);
                assert!(smooth(&plane, width, sigma) == plain, "{width}x{height} at {sigma}");
            }
        }
    }

    #[test]
    fn spreads_a_point_into_a_gaussian() {
        let smoothed = smooth(&[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0], 7, 0.5);
        let expected = [0.0, 0.000264, 0.106451, 0.786571, 0.106451, 0.000264, 0.0];
        assert!(smoothed.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{smoothed:?}");
    }
}
