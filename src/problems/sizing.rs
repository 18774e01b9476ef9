//! How many images and copies a run on images holds, within its memory.

use super::copies::{MOST_PIXELS, USUAL_PIXELS};
use crate::data::{Dataset, Reading, Sample};
use crate::{Error, Result};

/// The most memory for the prepared cases, and the most for the images and their truth.
const MOST_BYTES: usize = 8 << 30;
const CASE_BYTES_A_PIXEL: usize = 90;
/// The settings are tuned on about this many pixels.
const TUNING_PIXELS: usize = 4 << 20;

/// Loads a half, and refuses as soon as the images so far show that it would not fit.
pub(super) fn load(data: &Dataset, indices: &[usize], reading: Reading) -> Result<Vec<Sample>> {
    let (mut samples, mut bytes) = (vec![], 0);
    for some in indices.chunks(16) {
        let loaded = data.load(some, reading)?;
        bytes += loaded
            .iter()
            .map(|s| 4 * s.truth.ids.len() * (1 + s.image.planes.len()))
            .sum::<usize>();
        samples.extend(loaded);
        let needed = bytes / samples.len() * indices.len();
        if 2 * needed > MOST_BYTES {
            let (count, needed, most) = (indices.len(), needed >> 30, MOST_BYTES >> 31);
            return Err(Error::Usage(format!(
                "{count} images would need about {needed} GiB, and the limit is {most} for each half: evolve on a part of them"
            )));
        }
    }
    Ok(samples)
}

/// The cases in a sample, given the `copies` that a spec asks for. Large copies count as several,
/// but a fifth as many always remain.
pub(super) fn case_count(copies: usize, train: &[Sample]) -> Result<usize, String> {
    let count = (copies * USUAL_PIXELS / copy_pixels(train)).clamp(copies.div_ceil(5), copies);
    let (count, total) = match count {
        0 => (train.len(), train.iter().map(|sample| sample.truth.ids.len()).sum()),
        _ => (count, count * copy_pixels(train)),
    };
    if total * CASE_BYTES_A_PIXEL > MOST_BYTES {
        let (needed, most) = ((total * CASE_BYTES_A_PIXEL) >> 30, MOST_BYTES >> 30);
        return Err(format!(
            "the cases would need {needed} GiB, and the limit is {most}: set `copies` to a few hundred"
        ));
    }
    Ok(count)
}

/// The cases to tune the settings on. Fewer than six could show no significant gain.
pub(super) fn tuning_count(train: &[Sample]) -> usize {
    (TUNING_PIXELS / copy_pixels(train)).clamp(6, 50)
}

fn copy_pixels(train: &[Sample]) -> usize {
    train.iter().map(|sample| sample.truth.ids.len().min(MOST_PIXELS)).sum::<usize>() / train.len()
}
