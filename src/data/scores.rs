//! How well a segmentation matches the ground truth.
//!
//! Every score is a function of the overlap counts alone. Neither their order nor the numbering
//! of the segments changes a bit of it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Labels;

/// Segments of this many pixels or fewer match no object.
pub const TINY_SEGMENT: u64 = 5;

/// The number of pixels that a segment shares with an object. Object 0 is the background.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap {
    pub segment: u32,
    pub object: u32,
    pub pixels: u64,
}

/// One image's scores, or their means over several images.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// Precision, recall and F are those of each object's best segment, averaged over the objects.
    pub precision: f64,
    pub recall: f64,
    pub f: f64,
    /// The share of pixel pairs on which truth and result disagree. Background is one segment.
    pub rand_error: f64,
    /// The F-score over same-segment pairs.
    pub rand_f: f64,
    /// `rand_f` over the objects' pixels only, which a large background cannot dominate.
    pub object_rand_f: f64,
}

/// An object's best segment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Match {
    /// `None` if only tiny segments touch the object.
    pub segment: Option<u32>,
    pub precision: f64,
    pub recall: f64,
    pub f: f64,
}

/// The F-score of a segment against an object, from their sizes and the pixels that they share.
/// An image's `f` is the sum of each object's greatest, in the objects' order, over their number.
#[inline]
pub fn f_score(shared: u64, segment: u64, object: u64) -> f64 {
    if segment <= TINY_SEGMENT { 0.0 } else { dice(shared, segment, object) }
}

#[inline]
fn dice(shared: u64, first: u64, second: u64) -> f64 {
    if first + second == 0 { 1.0 } else { (2 * shared) as f64 / (first + second) as f64 }
}

/// The overlaps that are not empty, in no particular order.
pub fn overlaps(segments: &Labels, truth: &Labels) -> Vec<Overlap> {
    assert_eq!((segments.width, segments.height), (truth.width, truth.height));
    let mut counts = FxHashMap::<(u32, u32), u64>::default();
    let mut pixels = segments.ids.iter().copied().zip(truth.ids.iter().copied()).peekable();
    while let Some(cell) = pixels.next() {
        let mut run = 1;
        while pixels.next_if_eq(&cell).is_some() {
            run += 1;
        }
        *counts.entry(cell).or_default() += run;
    }
    let overlap = |((segment, object), pixels)| Overlap { segment, object, pixels };
    counts.into_iter().map(overlap).collect()
}

/// The best segment of each object that has pixels, in the objects' order. Of two segments with
/// the same F, the one with the higher recall wins.
pub fn best_matches(overlaps: &[Overlap]) -> Vec<Match> {
    let segments = sizes(overlaps.iter(), |overlap| overlap.segment);
    let objects = sizes(overlaps.iter(), |overlap| overlap.object);
    let mut best = vec![Match::default(); objects.len()];
    for &Overlap { segment, object, pixels } in overlaps {
        let (segment_size, object_size) = (segments[segment as usize], objects[object as usize]);
        let f = f_score(pixels, segment_size, object_size);
        let recall = pixels as f64 / object_size as f64;
        let best = &mut best[object as usize];
        if f > 0.0 && (f, recall) > (best.f, best.recall) {
            let precision = pixels as f64 / segment_size as f64;
            *best = Match { segment: Some(segment), precision, recall, f };
        }
    }
    best.into_iter().zip(objects).skip(1).filter(|&(_, size)| size > 0).map(|m| m.0).collect()
}

impl Scores {
    /// Those of a rule that fails on an image.
    pub const WORST: Self = Self {
        precision: 0.0,
        recall: 0.0,
        f: 0.0,
        rand_error: 1.0,
        rand_f: 0.0,
        object_rand_f: 0.0,
    };

    pub fn of(segments: &Labels, truth: &Labels) -> Self {
        Self::from_overlaps(&overlaps(segments, truth))
    }

    /// The worst scores if there are no segments.
    pub fn of_attempt(segments: Option<&Labels>, truth: &Labels) -> Self {
        segments.map_or(Self::WORST, |segments| Self::of(segments, truth))
    }

    /// Scores a table that covers every pixel, the background's too, and has at most one entry for
    /// each segment and object.
    pub fn from_overlaps(overlaps: &[Overlap]) -> Self {
        let matches = best_matches(overlaps);
        let all = PairCounts::of(overlaps.iter());
        let objects = PairCounts::of(overlaps.iter().filter(|overlap| overlap.object != 0));
        let disagreements = all.same_segment + all.same_object - 2 * all.same_both;
        Self {
            precision: mean(&matches, |best| best.precision),
            recall: mean(&matches, |best| best.recall),
            f: mean(&matches, |best| best.f),
            rand_error: disagreements as f64 / all.total.max(1) as f64,
            rand_f: all.f(),
            object_rand_f: objects.f(),
        }
    }

    pub fn mean(images: &[Self]) -> Self {
        Self::from_fn(|score| mean(images, score))
    }

    /// Fills each field with `combine` of the function that reads that field.
    pub fn from_fn(combine: impl Fn(fn(&Self) -> f64) -> f64) -> Self {
        Self {
            precision: combine(|scores| scores.precision),
            recall: combine(|scores| scores.recall),
            f: combine(|scores| scores.f),
            rand_error: combine(|scores| scores.rand_error),
            rand_f: combine(|scores| scores.rand_f),
            object_rand_f: combine(|scores| scores.object_rand_f),
        }
    }
}

/// The mean of `value` over `items`, summed in their order, or 0 if there are none.
pub fn mean<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    items.iter().fold(0.0, |sum, item| sum + value(item)) / items.len().max(1) as f64
}

/// Numbers of pixel pairs, which are exact up to 2^32 pixels.
struct PairCounts {
    total: u64,
    same_segment: u64,
    same_object: u64,
    same_both: u64,
}

impl PairCounts {
    fn of<'a>(overlaps: impl Iterator<Item = &'a Overlap> + Clone) -> Self {
        let pairs = |pixels: u64| pixels * pixels.saturating_sub(1) / 2;
        let within = |id| sizes(overlaps.clone(), id).into_iter().map(pairs).sum();
        let cells = overlaps.clone().map(|overlap| overlap.pixels);
        Self {
            total: pairs(cells.clone().sum()),
            same_segment: within(|overlap| overlap.segment),
            same_object: within(|overlap| overlap.object),
            same_both: cells.map(pairs).sum(),
        }
    }

    fn f(&self) -> f64 {
        dice(self.same_both, self.same_segment, self.same_object)
    }
}

/// The number of pixels under each id.
fn sizes<'a>(overlaps: impl Iterator<Item = &'a Overlap>, id: fn(&Overlap) -> u32) -> Vec<u64> {
    let mut sizes = Vec::new();
    for overlap in overlaps {
        let id = id(overlap) as usize;
        if id >= sizes.len() {
            sizes.resize(id + 1, 0);
        }
        sizes[id] += overlap.pixels;
    }
    sizes
}
