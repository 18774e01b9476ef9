//! One labelled image, and its geometric copies.

use serde::{Deserialize, Serialize};

use super::pixels::Pixels;
use super::raster::{Image, Labels, scan};

/// An image with its ground truth, which has at least one object.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// A copy keeps the id of its original.
    pub id: SampleId,
    pub image: Image,
    pub truth: Labels,
}

/// What a run or a model records of each image that it trained on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleId {
    pub name: String,
    /// Checksums of the decoded image and of its truth, joined by `-`. They do not depend on the
    /// path, the file format, the colour mode or the white level.
    pub fingerprint: String,
}

impl SampleId {
    pub(super) fn new(name: &str, pixels: &Pixels, truth: &Labels) -> Self {
        let checksum = |bytes: &[u8]| {
            let mut hasher = crc32fast::Hasher::new_with_initial(truth.width as u32);
            hasher.update(bytes);
            hasher.finalize()
        };
        let [image, truth] = [pixels.bytes(), bytemuck::cast_slice(&truth.ids)].map(checksum);
        Self { name: name.to_owned(), fingerprint: format!("{image:08x}-{truth:08x}") }
    }

    /// Whether both show the same scene: the same pixels under any name and with any truth, or the
    /// same name and truth with the pixels saved another way.
    pub fn same_scene(&self, other: &Self) -> bool {
        match (self.fingerprint.split_once('-'), other.fingerprint.split_once('-')) {
            (Some((image, truth)), Some((other_image, other_truth))) => {
                image == other_image || (truth == other_truth && self.name == other.name)
            }
            _ => self.name == other.name,
        }
    }
}

impl Sample {
    pub fn flipped_left_right(&self) -> Self {
        let Image { width, height, .. } = self.image;
        self.remapped(width, height, |x, y| (width - 1 - x, y))
    }

    pub fn flipped_top_bottom(&self) -> Self {
        let Image { width, height, .. } = self.image;
        self.remapped(width, height, |x, y| (x, height - 1 - y))
    }

    pub fn transposed(&self) -> Self {
        self.remapped(self.image.height, self.image.width, |x, y| (y, x))
    }

    /// The part inside this box, or `None` if no object is left there.
    pub fn cropped(&self, left: usize, top: usize, width: usize, height: usize) -> Option<Self> {
        let width = width.min(self.image.width.saturating_sub(left));
        let height = height.min(self.image.height.saturating_sub(top));
        self.remapped(width, height, |x, y| (left + x, top + y)).if_any_object()
    }

    /// Multiplies both sides by `factor`, averaging the image by area and taking the nearest
    /// truth. It is `None` if no object is left.
    pub fn rescaled(&self, factor: f64) -> Option<Self> {
        let Image { width: old_width, height: old_height, .. } = self.image;
        let [width, height] =
            [old_width, old_height].map(|side| ((side as f64 * factor).round() as usize).max(1));
        let nearest = |at: usize, old: usize, new: usize| (2 * at + 1) * old / (2 * new);
        let source = |x, y| (nearest(x, old_width, width), nearest(y, old_height, height));
        let mut copy = self.remapped(width, height, source);
        let (columns, rows) = (coverage(old_width, width), coverage(old_height, height));
        for (new, old) in copy.image.planes.iter_mut().zip(&self.image.planes) {
            for (value, (x, y)) in new.iter_mut().zip(scan(width, height)) {
                let row_sum = |row: usize| -> f64 {
                    let line = &old[row * old_width..];
                    columns[x].iter().map(|&(column, share)| share * f64::from(line[column])).sum()
                };
                *value =
                    rows[y].iter().map(|&(row, share)| share * row_sum(row)).sum::<f64>() as f32;
            }
        }
        copy.if_any_object()
    }

    /// A copy whose pixel (x, y) is this one's pixel `source(x, y)`, with the objects renumbered.
    fn remapped(
        &self,
        width: usize,
        height: usize,
        source: impl Fn(usize, usize) -> (usize, usize),
    ) -> Self {
        let sources = || {
            let places = scan(width, height).map(|(x, y)| source(x, y));
            places.map(|(x, y)| y * self.image.width + x)
        };
        let planes = self.image.planes.iter().map(|plane| sources().map(|i| plane[i]).collect());
        Self {
            id: self.id.clone(),
            image: Image { width, height, planes: planes.collect() },
            truth: Labels::from_keys(width, height, sources().map(|i| self.truth.ids[i])),
        }
    }

    fn if_any_object(self) -> Option<Self> {
        (self.truth.objects() > 0).then_some(self)
    }
}

/// For each of `new` cells along a line, the `old` cells that it covers and their shares of it.
fn coverage(old: usize, new: usize) -> Vec<Vec<(usize, f64)>> {
    let cell = |index: usize| {
        // In units that make an old cell `new` long and a new cell `old` long.
        let (start, end) = (index * old, (index + 1) * old);
        let share = |i: usize| (end.min((i + 1) * new) - start.max(i * new)) as f64 / old as f64;
        (start / new..end.div_ceil(new)).map(|i| (i, share(i))).collect()
    };
    (0..new).map(cell).collect()
}
