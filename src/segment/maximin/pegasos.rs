//! Mini-batch Pegasos on the Rand loss.

use rayon::prelude::*;

use super::affinity::{Affinities, Segmenter, scores};
use super::features::{Extractor, FEATURES, Features, MEAN_GRADIENT, RegionGraph};
use super::graph::Graph;
use super::kruskal::{LabelCounts, Tree};
use super::roc::{RocPoint, best_threshold};
use crate::data::Sample;

/// A graph to learn from: the standardised features of its edges, and the truth of its vertices.
#[derive(Clone, Debug)]
pub struct Example {
    pub graph: Graph,
    pub features: Vec<Features>,
    pub labels: LabelCounts,
}

/// The state of a descent.
#[derive(Clone, Debug)]
pub struct Pegasos {
    segmenter: Segmenter,
    lambda: f64,
    steps: u64,
    weights: [f64; FEATURES],
}

impl Example {
    /// A sample's super-pixel graph, with its features not yet standardised.
    pub fn new(extractor: &Extractor, sample: &Sample) -> Self {
        let RegionGraph { regions, graph, features } = extractor.region_graph(&sample.image);
        Self { graph, features, labels: LabelCounts::of_regions(&regions, &sample.truth) }
    }

    /// Scores the edges and runs Algorithm 1.
    pub fn tree(&self, segmenter: Segmenter, weights: &Features) -> (Affinities, Tree) {
        let affinities = Affinities::new(segmenter, &self.graph, scores(&self.features, weights));
        let tree = Tree::new(&self.graph, &affinities.values, &self.labels);
        (affinities, tree)
    }
}

impl Pegasos {
    /// Starts from the mean gradient alone, since the loss is not convex and random starts vary.
    pub fn new(segmenter: Segmenter, lambda: f64) -> Self {
        let mut weights = [0.0; FEATURES];
        weights[MEAN_GRADIENT] = match segmenter {
            Segmenter::ConnectedComponents => -1.0,
            Segmenter::WatershedCuts => 1.0,
        };
        Self { segmenter, lambda, steps: 0, weights }
    }

    pub fn weights(&self) -> Features {
        self.weights.map(|weight| weight as f32)
    }

    /// Takes one step, and returns how the weights before it did on `batch` at their best threshold.
    pub fn step(&mut self, batch: &[&Example]) -> RocPoint {
        let weights = self.weights();
        let (affinities, trees): (Vec<_>, Vec<_>) =
            batch.par_iter().map(|example| example.tree(self.segmenter, &weights)).unzip();
        let best = best_threshold(&trees);
        let gradients: Vec<_> = (batch, &affinities, &trees)
            .into_par_iter()
            .map(|(example, affinities, tree)| {
                // Dividing by all pairs would make the loss vanish as objects grow in number.
                let pairs = tree.total.same.max(1) as f64 * batch.len() as f64;
                affinities.subgradient(tree, &example.features, best.threshold).map(|g| g / pairs)
            })
            .collect();

        self.steps += 1;
        // The usual rate, 1 / (lambda t), would wipe out the starting weights in the first step.
        let rate = 1.0 / (self.lambda * self.steps as f64 + 1.0);
        for (i, weight) in self.weights.iter_mut().enumerate() {
            let gradient: f64 = gradients.iter().map(|gradient| gradient[i]).sum();
            *weight -= rate * (self.lambda * *weight + gradient);
        }
        // The optimum lies within a ball of radius 1 / sqrt(lambda).
        let excess = (self.lambda * self.weights.iter().map(|w| w * w).sum::<f64>()).sqrt();
        self.weights = self.weights.map(|weight| weight / excess.max(1.0));
        best
    }
}
