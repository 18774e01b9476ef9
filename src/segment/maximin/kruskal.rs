//! Algorithm 1: the maximum spanning tree, with the pixel pairs that each of its edges joins.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::ops::AddAssign;

use rustc_hash::FxHashMap;

use super::graph::{DisjointSets, Graph, ascending};
use crate::data::scores::overlaps;
use crate::data::{Labels, Overlap};

/// Numbers of pixel pairs whose true labels are the same, and different.
///
/// They are exact: fewer than 2^32 pixels make fewer than 2^63 pairs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pairs {
    pub same: u64,
    pub different: u64,
}

/// The true labels of the pixels in each vertex of a graph.
#[derive(Clone, Debug)]
pub struct LabelCounts {
    histograms: Histograms,
    inside: Pairs,
    total: Pairs,
}

/// A maximum spanning forest, its edges by descending affinity.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub edges: Vec<TreeEdge>,
    /// The pairs that share a super-pixel, and so a segment at every threshold.
    pub inside: Pairs,
    /// All pairs of the image.
    pub total: Pairs,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TreeEdge {
    /// The edge's position in the graph.
    pub edge: u32,
    pub affinity: f32,
    /// The pairs whose maximin edge this is.
    pub pairs: Pairs,
}

impl Pairs {
    pub fn all(self) -> u64 {
        self.same + self.different
    }

    /// All pairs among some pixels, from the number of pixels that carry each label.
    fn among(counts: impl Iterator<Item = u64>) -> Self {
        let pairs = |n: u64| n * n.saturating_sub(1) / 2;
        let (pixels, same) = counts.fold((0, 0), |(p, s), n| (p + n, s + pairs(n)));
        Self { same, different: pairs(pixels) - same }
    }
}

impl AddAssign for Pairs {
    fn add_assign(&mut self, other: Self) {
        self.same += other.same;
        self.different += other.different;
    }
}

impl LabelCounts {
    /// Takes the vertices as segments, with one entry for each label that a vertex holds.
    /// There must be fewer than 2^32 pixels in all.
    pub fn new(vertices: usize, mut overlaps: Vec<Overlap>) -> Self {
        overlaps.sort_unstable_by_key(|o| (o.segment, Reverse(o.pixels), o.object));
        let mut histograms = Histograms::new(vertices);
        let mut inside = Pairs::default();
        let mut label_sizes = FxHashMap::<u32, u64>::default();
        for of_vertex in overlaps.chunk_by(|a, b| a.segment == b.segment) {
            let vertex = of_vertex[0].segment as usize;
            histograms.sets[vertex].first.label = of_vertex[0].object;
            for overlap in of_vertex {
                histograms.add(vertex, overlap.object, overlap.pixels as u32);
                *label_sizes.entry(overlap.object).or_default() += overlap.pixels;
            }
            inside += Pairs::among(of_vertex.iter().map(|overlap| overlap.pixels));
        }
        Self { histograms, inside, total: Pairs::among(label_sizes.into_values()) }
    }

    /// Counts the labels of `truth` in each region.
    pub fn of_regions(regions: &Labels, truth: &Labels) -> Self {
        Self::new(regions.count, overlaps(regions, truth))
    }

    /// The commonest label among a vertex's pixels.
    pub fn majority(&self, vertex: u32) -> u32 {
        self.histograms.sets[vertex as usize].first.label
    }
}

impl Tree {
    /// Runs Algorithm 1. Edges of equal affinity are taken in the graph's order.
    pub fn new(graph: &Graph, affinities: &[f32], labels: &LabelCounts) -> Self {
        let mut sets = DisjointSets::new(graph.vertices);
        let mut histograms = labels.histograms.clone();
        let mut edges = Vec::with_capacity(graph.vertices);
        for edge in ascending(affinities.iter().map(|affinity| -affinity)) {
            if let Some(roots) = sets.distinct_roots(graph.edges[edge]) {
                sets.union(roots);
                let pairs = histograms.merge(roots);
                edges.push(TreeEdge { edge: edge as u32, affinity: affinities[edge], pairs });
                if edges.len() + 1 == graph.vertices {
                    break;
                }
            }
        }
        Self { edges, inside: labels.inside, total: labels.total }
    }

    /// The Rand error of the segmentation that keeps the edges above `threshold` (Equation 12).
    pub fn rand_error(&self, threshold: f32) -> f64 {
        let mut joined = self.inside;
        self.edges.iter().take_while(|e| e.affinity > threshold).for_each(|e| joined += e.pairs);
        let wrong = joined.different + (self.total.same - joined.same);
        wrong as f64 / self.total.all().max(1) as f64
    }
}

/// A sparse histogram of labels for each set, in three allocations that are quick to copy.
///
/// Most sets hold one label, which lies in the set itself. Further labels form a linked list to
/// walk when the set is the smaller in a merge, with an index to search when it is the larger.
/// A label thus moves at most log2(vertices) times, however many labels there are.
#[derive(Clone, Debug)]
struct Histograms {
    sets: Vec<Histogram>,
    bins: Vec<Bin>,
    bin_of: FxHashMap<(u32, u32), u32>,
}

#[derive(Clone, Copy, Debug)]
struct Histogram {
    pixels: u32,
    first: Bin,
}

#[derive(Clone, Copy, Debug)]
struct Bin {
    label: u32,
    count: u32,
    next: u32,
}

const END_OF_LIST: u32 = u32::MAX;

impl Histograms {
    fn new(count: usize) -> Self {
        let empty = Histogram { pixels: 0, first: Bin { label: 0, count: 0, next: END_OF_LIST } };
        Self { sets: vec![empty; count], bins: Vec::new(), bin_of: FxHashMap::default() }
    }

    /// Adds the second histogram to the first, and counts the pairs with a pixel in each.
    #[inline]
    fn merge(&mut self, [large, small]: [usize; 2]) -> Pairs {
        let all = u64::from(self.sets[large].pixels) * u64::from(self.sets[small].pixels);
        let mut same = 0;
        let mut next = Some(self.sets[small].first);
        while let Some(bin) = next {
            same += u64::from(self.add(large, bin.label, bin.count)) * u64::from(bin.count);
            next = self.bins.get(bin.next as usize).copied();
        }
        Pairs { same, different: all - same }
    }

    /// Adds pixels of one label to a set, and returns how many of that label it had.
    #[inline]
    fn add(&mut self, set: usize, label: u32, count: u32) -> u32 {
        let Histogram { pixels, first } = &mut self.sets[set];
        *pixels += count;
        let bin = if first.label == label {
            first
        } else {
            match self.bin_of.entry((set as u32, label)) {
                Entry::Occupied(known) => &mut self.bins[*known.get() as usize],
                Entry::Vacant(unknown) => {
                    let position = *unknown.insert(self.bins.len() as u32);
                    let next = std::mem::replace(&mut first.next, position);
                    self.bins.push(Bin { label, count, next });
                    return 0;
                }
            }
        };
        bin.count += count;
        bin.count - count
    }
}
