//! The ROC curve of the Rand error, and the line search for a threshold along it.

use super::graph::ascending;
use super::kruskal::{Pairs, Tree, TreeEdge};

/// How a threshold fares on the pixel pairs of some images, each image counting equally.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RocPoint {
    pub threshold: f32,
    /// The share of the pairs with the same true label that are joined.
    pub detection_rate: f64,
    /// The share of the pairs with different true labels that are joined.
    pub false_alarm_rate: f64,
    /// The mean Rand error of the images.
    pub rand_error: f64,
}

/// One point for each segmentation that a threshold can give, from the finest to the coarsest.
pub fn roc_curve(trees: &[Tree]) -> Vec<RocPoint> {
    let mut curve = Vec::new();
    let all = Shares::of_all(trees);
    sweep(trees, |gap, joined| curve.push(joined.point(all, gap)));
    curve
}

/// The point of the ROC curve with the least Rand error.
pub fn best_threshold(trees: &[Tree]) -> RocPoint {
    let mut best = (f64::INFINITY, [0.0; 2], Shares::default());
    sweep(trees, |gap, joined| {
        let cost = joined.different - joined.same;
        if cost < best.0 {
            best = (cost, gap, joined);
        }
    });
    best.2.point(Shares::of_all(trees), best.1)
}

/// Numbers of pairs as shares of their image's pairs, averaged over the images.
#[derive(Clone, Copy, Default)]
struct Shares {
    same: f64,
    different: f64,
}

impl Shares {
    fn of_all(trees: &[Tree]) -> Self {
        let mut all = Self::default();
        trees.iter().for_each(|tree| all.add(tree.total, pair_share(tree, trees)));
        all
    }

    fn add(&mut self, pairs: Pairs, share: f64) {
        // Counts are below 2^63, and processors convert signed integers faster.
        self.same += pairs.same as i64 as f64 * share;
        self.different += pairs.different as i64 as f64 * share;
    }

    fn point(self, all: Self, gap: [f32; 2]) -> RocPoint {
        let rate = |part: f64, whole: f64| if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 };
        RocPoint {
            threshold: threshold_within(gap),
            detection_rate: rate(self.same, all.same),
            false_alarm_rate: rate(self.different, all.different),
            rand_error: self.different + (all.same - self.same).max(0.0),
        }
    }
}

fn pair_share(tree: &Tree, trees: &[Tree]) -> f64 {
    1.0 / (tree.total.all().max(1) as f64 * trees.len() as f64)
}

/// Visits each gap `[low, high]` between the trees' affinities, with the pairs joined above it.
fn sweep(trees: &[Tree], mut visit: impl FnMut([f32; 2], Shares)) {
    let mut joined = Shares::default();
    trees.iter().for_each(|tree| joined.add(tree.inside, pair_share(tree, trees)));
    let edges = trees.iter().flat_map(|tree| {
        let share = pair_share(tree, trees);
        tree.edges.iter().map(move |edge| (edge, share))
    });
    // Starting at infinity leaves no gap above an edge that is always kept.
    let mut high = f32::INFINITY;
    let step = |(edge, share): (&TreeEdge, f64)| {
        if edge.affinity < high {
            visit([edge.affinity, high], joined);
            high = edge.affinity;
        }
        joined.add(edge.pairs, share);
    };
    if trees.len() == 1 {
        edges.for_each(step);
    } else {
        let edges: Vec<_> = edges.collect();
        ascending(edges.iter().map(|(edge, _)| -edge.affinity)).map(|i| edges[i]).for_each(step);
    }
    visit([f32::NEG_INFINITY, high], joined);
}

/// A finite threshold that `high` exceeds and `low` does not: half-way, or a margin from the end.
fn threshold_within([low, high]: [f32; 2]) -> f32 {
    let threshold = match (low.is_finite(), high.is_finite()) {
        (true, true) => low.midpoint(high),
        (true, false) => low + 1.0,
        (false, true) => high - 1.0,
        (false, false) => 0.0,
    };
    threshold.min(high.next_down())
}
