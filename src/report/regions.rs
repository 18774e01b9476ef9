//! Measurements of each segment.

use serde::Serialize;

use super::table::csv_text;
use crate::data::{Image, Labels};

/// One row of the table of segments. Coordinates count pixels from 0 at the top left, and the
/// bounding box includes all four of its sides.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Region {
    pub image: String,
    pub segment: usize,
    pub area: usize,
    pub centroid_x: f64,
    pub centroid_y: f64,
    pub left: usize,
    pub top: usize,
    pub right: usize,
    pub bottom: usize,
    /// Before smoothing, with white as 255.
    pub mean_intensity: f64,
}

/// Measures the segments of the image called `name`, in the order of their ids.
pub fn regions(name: &str, image: &Image, segments: &Labels) -> Vec<Region> {
    let blank = Region { image: csv_text(name), left: usize::MAX, ..Region::default() };
    let mut regions: Vec<_> =
        (0..segments.count).map(|segment| Region { segment, ..blank.clone() }).collect();
    for (y, row) in segments.ids.chunks_exact(segments.width).enumerate() {
        for (x, &id) in row.iter().enumerate() {
            let region = &mut regions[id as usize];
            if region.area == 0 {
                region.top = y;
            }
            region.area += 1;
            region.centroid_x += x as f64;
            region.centroid_y += y as f64;
            region.left = region.left.min(x);
            region.right = region.right.max(x);
            region.bottom = y;
            region.mean_intensity += f64::from(image.intensity(y * segments.width + x));
        }
    }
    for region in &mut regions {
        for sum in [&mut region.centroid_x, &mut region.centroid_y, &mut region.mean_intensity] {
            *sum /= region.area as f64;
        }
    }
    regions
}
