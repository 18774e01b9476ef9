//! The adjacency graph of an image's super-pixels, and the 22 features of each of its edges.

use rustc_hash::FxHashMap;

use super::filters::{FILTERS, FilterBank};
use super::graph::{Graph, Grid};
use super::superpixels::{gradient_magnitude, watershed_by_area};
use crate::data::{Image, Labels};

/// The number of features of an edge.
pub const FEATURES: usize = 6 + 2 * FILTERS;
/// The position of the mean gradient among the features.
pub(super) const MEAN_GRADIENT: usize = 2;

/// The minimum, maximum, mean and range of the gradient along a boundary; then the mean and the
/// absolute difference of the two regions' sizes, and of each of their pooled filter codes.
pub type Features = [f32; FEATURES];

/// All that turns an image into a [`RegionGraph`].
#[derive(Clone, Debug, PartialEq)]
pub struct Extractor {
    /// The smoothing before the gradient is taken.
    pub sigma: f64,
    /// The fewest pixels in a super-pixel.
    pub min_area: u32,
    pub filters: FilterBank,
}

/// Super-pixels, with an edge between each two that touch.
#[derive(Clone, Debug, PartialEq)]
pub struct RegionGraph {
    pub regions: Labels,
    pub graph: Graph,
    pub features: Vec<Features>,
}

/// What gives each feature a mean of 0 and a variance of 1 over the training edges.
#[derive(Clone, Debug, PartialEq)]
pub struct Standardiser {
    pub means: Features,
    pub factors: Features,
}

impl Extractor {
    pub fn region_graph(&self, image: &Image) -> RegionGraph {
        let gradient = gradient_magnitude(image, self.sigma);
        let regions = watershed_by_area(&gradient, image.width, image.height, self.min_area);
        let codes = self.filters.pooled_codes(image, &regions);
        let mut sizes = vec![0u32; regions.count];
        regions.ids.iter().for_each(|&id| sizes[id as usize] += 1);

        let (edges, boundaries) = boundaries(&regions, &gradient);
        let describe = |(ends, boundary): (&[u32; 2], Boundary)| {
            let [a, b] = ends.map(|end| end as usize);
            let compare = |a: f32, b: f32| [(a + b) / 2.0, (a - b).abs()];
            let Boundary { min, max, sum, length } = boundary;
            let mut features = [0.0; FEATURES];
            let (pairs, _) = features.as_chunks_mut();
            pairs[0] = [min, max];
            pairs[1] = [(sum / f64::from(length)) as f32, max - min];
            pairs[2] = compare(sizes[a] as f32, sizes[b] as f32);
            (0..FILTERS).for_each(|f| pairs[3 + f] = compare(codes[a][f], codes[b][f]));
            features
        };
        let features = edges.iter().zip(boundaries).map(describe).collect();
        RegionGraph { graph: Graph { vertices: regions.count, edges }, regions, features }
    }
}

impl Standardiser {
    pub fn fit<'a>(edges: impl Iterator<Item = &'a Features> + Clone) -> Self {
        let count = edges.clone().count().max(1) as f64;
        let mean_of = |term: &dyn Fn(usize, f64) -> f64| {
            let mut sums = [0.0; FEATURES];
            for features in edges.clone() {
                (0..FEATURES).for_each(|i| sums[i] += term(i, f64::from(features[i])));
            }
            sums.map(|sum| sum / count)
        };
        let means = mean_of(&|_, value| value);
        let variances = mean_of(&|i, value| (value - means[i]) * (value - means[i]));
        // A feature that never varied has taught nothing, and its rounding errors must not grow.
        let factor = |variance: f64| if variance > 1e-12 { variance.sqrt().recip() } else { 0.0 };
        Self { means: means.map(|mean| mean as f32), factors: variances.map(|v| factor(v) as f32) }
    }

    pub fn apply(&self, edges: &mut [Features]) {
        for features in edges {
            *features = std::array::from_fn(|i| (features[i] - self.means[i]) * self.factors[i]);
        }
    }
}

/// The gradient between the neighbouring pixels of two regions.
struct Boundary {
    min: f32,
    max: f32,
    sum: f64,
    length: u32,
}

/// The pairs of regions that touch, in scan order, and the boundary of each pair.
fn boundaries(regions: &Labels, gradient: &[f32]) -> (Vec<[u32; 2]>, Vec<Boundary>) {
    let (mut edges, mut boundaries) = (Vec::new(), Vec::new());
    let mut positions = FxHashMap::<(u32, u32), usize>::default();
    for pixels in Grid::new(regions.width, regions.height).edges() {
        let [p, q] = pixels.map(|pixel| pixel as usize);
        let (a, b) = (regions.ids[p].min(regions.ids[q]), regions.ids[p].max(regions.ids[q]));
        if a == b {
            continue;
        }
        let value = (gradient[p] + gradient[q]) / 2.0;
        let position = *positions.entry((a, b)).or_insert_with(|| {
            edges.push([a, b]);
            boundaries.push(Boundary { min: value, max: value, sum: 0.0, length: 0 });
            edges.len() - 1
        });
        let boundary = &mut boundaries[position];
        boundary.min = boundary.min.min(value);
        boundary.max = boundary.max.max(value);
        boundary.sum += f64::from(value);
        boundary.length += 1;
    }
    (edges, boundaries)
}
