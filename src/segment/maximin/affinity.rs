//! From edge scores to affinities, for both segmenters, and the sub-gradient of the Rand loss.

use super::graph::{Graph, rank};
use super::kruskal::Tree;

/// How edge scores become segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segmenter {
    /// A score is an affinity, and edges above the threshold join their ends.
    ConnectedComponents,
    /// A score A is a dissimilarity, and the affinity is A* - A (Equation 9), where A* is the
    /// greater of the two lowest scores that the edge's ends have on their other edges.
    WatershedCuts,
}

/// The affinity of every edge of a graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Affinities {
    pub values: Vec<f32>,
    /// For Watershed Cuts, the edge whose score is each edge's A*.
    rivals: Option<Vec<u32>>,
}

/// The linear score of every edge (Equation 7).
pub fn scores<const N: usize>(features: &[[f32; N]], weights: &[f32; N]) -> Vec<f32> {
    features.iter().map(|features| dot(features, weights)).collect()
}

/// Sums in four lanes, which lets the compiler use vector instructions with the order fixed.
#[inline]
pub(super) fn dot<const N: usize>(a: &[f32; N], b: &[f32; N]) -> f32 {
    let mut lanes = [0.0; 4];
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    for (a, b) in a_fours.iter().zip(b_fours) {
        (0..4).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    lanes.iter().sum::<f32>() + rest
}

impl Affinities {
    pub fn new(segmenter: Segmenter, graph: &Graph, scores: Vec<f32>) -> Self {
        match segmenter {
            Segmenter::ConnectedComponents => Self { values: scores, rivals: None },
            Segmenter::WatershedCuts => Self::watershed(graph, &scores),
        }
    }

    /// The sub-gradient of the hinge loss on affinity - `threshold`, summed over pixel pairs.
    ///
    /// This is Equation 15, or 16 for Watershed Cuts, before the division by a number of pairs.
    pub fn subgradient<const N: usize>(
        &self,
        tree: &Tree,
        features: &[[f32; N]],
        threshold: f32,
    ) -> [f64; N] {
        let mut gradient = [0.0; N];
        let mut add = |edge: u32, factor: f64| {
            for (sum, &feature) in gradient.iter_mut().zip(&features[edge as usize]) {
                *sum += factor * f64::from(feature);
            }
        };
        for edge in tree.edges.iter().filter(|edge| edge.affinity.is_finite()) {
            let surplus = edge.pairs.same as i64 - edge.pairs.different as i64;
            if surplus.signum() as f32 * (edge.affinity - threshold) < 1.0 {
                match &self.rivals {
                    None => add(edge.edge, -surplus as f64),
                    Some(rivals) => {
                        add(rivals[edge.edge as usize], -surplus as f64);
                        add(edge.edge, surplus as f64);
                    }
                }
            }
        }
        gradient
    }

    fn watershed(graph: &Graph, scores: &[f32]) -> Self {
        const NO_EDGE: u64 = u64::MAX;
        let rank = |edge: usize| rank(scores[edge], edge);
        let mut two_lowest = vec![[NO_EDGE; 2]; graph.vertices];
        for (edge, ends) in graph.edges.iter().enumerate() {
            let rank = rank(edge);
            for &end in ends {
                let [first, second] = &mut two_lowest[end as usize];
                *second = rank.max(*first).min(*second);
                *first = rank.min(*first);
            }
        }
        let (values, rivals) = (graph.edges.iter().enumerate())
            .map(|(edge, &[a, b])| {
                let own = rank(edge);
                let lowest_other = |end: u32| {
                    let lowest = &two_lowest[end as usize];
                    lowest[usize::from(lowest[0] == own)]
                };
                let rival = lowest_other(a).max(lowest_other(b));
                let affinity = match scores.get(rival as u32 as usize) {
                    None => f32::INFINITY,
                    Some(&score) if score == scores[edge] && rival > own => f32::MIN_POSITIVE,
                    Some(&score) => score - scores[edge],
                };
                (affinity, rival as u32)
            })
            .unzip();
        Self { values, rivals: Some(rivals) }
    }
}
