//! Super-pixels: a cut of the watershed hierarchy by area of the image's gradient.

use super::graph::{DisjointSets, Grid, ascending};
use crate::data::{Image, Labels};
use crate::segment::smooth;

/// The magnitude of the gradient over all planes, by central differences after smoothing.
pub fn gradient_magnitude(image: &Image, sigma: f64) -> Vec<f32> {
    let Image { width, height, .. } = *image;
    let mut squares = vec![0.0f32; width * height];
    for plane in &image.planes {
        let smoothed = smooth(plane, width, sigma);
        let row = |y: usize| &smoothed[y * width..][..width];
        for y in 0..height {
            let (above, here) = (row(y.saturating_sub(1)), row(y));
            let below = row((y + 1).min(height - 1));
            for (x, square) in squares[y * width..][..width].iter_mut().enumerate() {
                let dx = here[(x + 1).min(width - 1)] - here[x.saturating_sub(1)];
                let dy = below[x] - above[x];
                *square += dx * dx + dy * dy;
            }
        }
    }
    squares.into_iter().map(|square| square.sqrt() / 2.0).collect()
}

/// Floods `relief`, and keeps two lakes apart where both cover `min_area` pixels when they meet.
pub fn watershed_by_area(relief: &[f32], width: usize, height: usize, min_area: u32) -> Labels {
    let grid = Grid::new(width, height);
    let level_of = |[a, b]: [u32; 2]| relief[a as usize] + relief[b as usize];
    let mut lakes = DisjointSets::new(relief.len());
    let mut floors = vec![f32::INFINITY; relief.len()];
    for edge in ascending(grid.edges().map(level_of)) {
        let ends = grid.ends(edge);
        let Some([large, small]) = lakes.distinct_roots(ends) else { continue };
        let level = level_of(ends);
        // Water with no depth lies on a plateau, which is no basin however wide it is.
        if lakes.size(small) < min_area || floors[large].max(floors[small]) >= level {
            lakes.union([large, small]);
            floors[large] = floors[large].min(floors[small]).min(level);
        }
    }
    let (ids, count) = lakes.into_ids();
    Labels { width, height, ids, count }
}
