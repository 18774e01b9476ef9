//! Images and label images in memory.

use std::hash::Hash;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::decode::decode;
use super::pixels::{Reading, luma};
use crate::Result;

/// Pixels in scan order, scaled so that white is 255.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    /// One plane of intensity, or three of red, green and blue.
    pub planes: Vec<Vec<f32>>,
}

/// One id per pixel, in scan order. In ground truth, 0 is background and objects count from 1.
/// In a segmentation, segments count from 0 in the order of their first pixel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    pub width: usize,
    pub height: usize,
    pub ids: Vec<u32>,
    /// One more than the greatest id.
    pub count: usize,
}

impl Image {
    /// Reads a PNG, JPEG, TIFF, BMP or PNM file, upright.
    pub fn read(path: &Path, reading: Reading) -> Result<Self> {
        Ok(decode(path)?.to_image(path, reading))
    }

    /// The intensity of the pixel at this place in scan order.
    pub fn intensity(&self, pixel: usize) -> f32 {
        match &self.planes[..] {
            [red, green, blue] => luma([red[pixel], green[pixel], blue[pixel]]),
            planes => planes[0][pixel],
        }
    }
}

impl Labels {
    /// Ground truth from one key per pixel. The default key is background, and each other key is
    /// an object, numbered in the order of its first pixel.
    pub fn from_keys<K>(width: usize, height: usize, keys: impl IntoIterator<Item = K>) -> Self
    where
        K: Copy + Default + Eq + Hash,
    {
        let mut last = (K::default(), 0);
        let mut numbers = FxHashMap::from_iter([last]);
        let number = |key| {
            if key != last.0 {
                let next = numbers.len() as u32;
                last = (key, *numbers.entry(key).or_insert(next));
            }
            last.1
        };
        let ids = keys.into_iter().map(number).collect();
        Self { width, height, ids, count: numbers.len() }
    }

    /// The number of objects in ground truth.
    pub fn objects(&self) -> usize {
        self.count - 1
    }
}

/// The places of a `width` by `height` grid, as (x, y) in scan order.
pub(super) fn scan(width: usize, height: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..height).flat_map(move |y| (0..width).map(move |x| (x, y)))
}
