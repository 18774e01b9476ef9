//! Algorithm 1, the ROC curve and the sub-gradients, against brute force and worked cases.

use std::collections::BTreeMap;

use evoseg::data::Overlap;
use evoseg::segment::maximin::{
    Affinities, Graph, LabelCounts, Pairs, Segmenter, Tree, best_threshold, roc_curve, scores,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A graph of super-pixels, with the vertex and the true label of each pixel.
struct Case {
    graph: Graph,
    affinities: Vec<f32>,
    pixels: Vec<(u32, u32)>,
}

impl Case {
    /// It may have ties, both zeros, parallel edges and several components.
    fn random(rng: &mut ChaCha8Rng) -> Self {
        let (vertices, labels) = (rng.random_range(1..12u32), rng.random_range(1..8));
        let mut edges: Vec<[u32; 2]> = (0..rng.random_range(0..25))
            .map(|_| [(); 2].map(|()| rng.random_range(0..vertices)))
            .collect();
        edges.retain(|[a, b]| a != b);
        let mut affinity = || match rng.random_range(0..4) {
            0 => [-1.0, -0.0, 0.0, 1.0, 1f32.next_up()][rng.random_range(0..5)],
            _ => rng.random_range(-3.0..3.0),
        };
        let affinities = edges.iter().map(|_| affinity()).collect();
        let mut owners: Vec<u32> = (0..vertices).collect();
        owners.extend((0..rng.random_range(0..3) * 10).map(|_| rng.random_range(0..vertices)));
        let pixels = owners.into_iter().map(|v| (v, rng.random_range(0..labels))).collect();
        Self { graph: Graph { vertices: vertices as usize, edges }, affinities, pixels }
    }

    fn tree(&self) -> Tree {
        Tree::new(&self.graph, &self.affinities, &label_counts(self.graph.vertices, &self.pixels))
    }

    /// The pairs of pixels that the edges for which `kept` holds connect, counted one by one.
    fn joined(&self, kept: impl Fn(usize) -> bool) -> Pairs {
        let mut component: Vec<usize> = (0..self.graph.vertices).collect();
        for (_, ends) in self.graph.edges.iter().enumerate().filter(|&(edge, _)| kept(edge)) {
            let [from, to] = ends.map(|end| component[end as usize]);
            component.iter_mut().filter(|id| **id == from).for_each(|id| *id = to);
        }
        self.pairs(|a, b| component[a as usize] == component[b as usize])
    }

    fn pairs(&self, together: impl Fn(u32, u32) -> bool) -> Pairs {
        let mut pairs = Pairs::default();
        for (i, a) in self.pixels.iter().enumerate() {
            for b in self.pixels[..i].iter().filter(|b| together(a.0, b.0)) {
                pairs += Pairs { same: u64::from(a.1 == b.1), different: u64::from(a.1 != b.1) };
            }
        }
        pairs
    }

    /// The shares of all pairs that are detected, that are false alarms, and that are missed.
    fn shares(&self, threshold: f32) -> [f64; 3] {
        let joined = self.joined(|edge| self.affinities[edge] > threshold);
        let all = self.pairs(|_, _| true);
        let share = |pairs: u64| pairs as f64 / all.all().max(1) as f64;
        [joined.same, joined.different, all.same - joined.same].map(share)
    }

    fn rand_error(&self, threshold: f32) -> f64 {
        self.shares(threshold)[1..].iter().sum()
    }
}

fn label_counts(vertices: usize, pixels: &[(u32, u32)]) -> LabelCounts {
    let mut counts = BTreeMap::new();
    pixels.iter().for_each(|&pixel| *counts.entry(pixel).or_default() += 1);
    let overlap = |((segment, object), pixels)| Overlap { segment, object, pixels };
    LabelCounts::new(vertices, counts.into_iter().map(overlap).collect())
}

fn one_pixel_each(labels: &[u32]) -> LabelCounts {
    label_counts(labels.len(), &(0..).zip(labels.iter().copied()).collect::<Vec<_>>())
}

/// Each edge has a feature of its own, so a gradient shows what every edge contributes.
fn indicators<const N: usize>() -> [[f32; N]; N] {
    std::array::from_fn(|edge| std::array::from_fn(|feature| f32::from(edge == feature)))
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
}

#[test]
fn counts_and_rand_error_equal_brute_force() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..1000 {
        let case = Case::random(&mut rng);
        let (tree, affinities) = (case.tree(), &case.affinities);
        assert_eq!(tree.total, case.pairs(|_, _| true));
        let mut joined = tree.inside;
        assert_eq!(joined, case.joined(|_| false));
        for edge in &tree.edges {
            let (last, level) = (edge.edge as usize, affinities[edge.edge as usize]);
            joined += edge.pairs;
            let so_far = |e: usize| affinities[e] > level || (affinities[e] == level && e <= last);
            assert_eq!(joined, case.joined(so_far));
        }
        assert_eq!(joined, case.joined(|_| true));
        for &threshold in affinities.iter().chain(&[-9.0, 0.5, 9.0]) {
            assert_close(tree.rand_error(threshold), case.rand_error(threshold));
            let (ids, _) = case.graph.components(affinities, threshold);
            let together = case.pairs(|a, b| ids[a as usize] == ids[b as usize]);
            assert_eq!(together, case.joined(|edge| affinities[edge] > threshold));
        }
    }
}

#[test]
fn pooled_roc_curve_and_line_search_equal_brute_force() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for round in 0..300 {
        let cases: Vec<_> = (0..1 + round % 3).map(|_| Case::random(&mut rng)).collect();
        let trees: Vec<_> = cases.iter().map(Case::tree).collect();
        let sum = |i: usize, threshold| cases.iter().map(|c| c.shares(threshold)[i]).sum::<f64>();
        let error = |threshold| (sum(1, threshold) + sum(2, threshold)) / cases.len() as f64;
        let different: f64 =
            trees.iter().map(|t| t.total.different as f64 / t.total.all().max(1) as f64).sum();
        let curve = roc_curve(&trees);
        assert!(curve.is_sorted_by(|a, b| a.threshold > b.threshold));
        for point in curve {
            let [detected, false_alarms, missed] = [0, 1, 2].map(|i| sum(i, point.threshold));
            assert_close(point.rand_error, error(point.threshold));
            assert_close(point.detection_rate * (detected + missed), detected);
            assert_close(point.false_alarm_rate * different, false_alarms);
        }
        let thresholds = cases.iter().flat_map(|case| case.affinities.iter().copied());
        let least = thresholds.map(error).fold(error(-9.0), f64::min);
        let best = best_threshold(&trees);
        assert_close(best.rand_error, least);
        assert_close(error(best.threshold), least);
    }
}

#[test]
fn counts_are_exact_for_four_billion_pixels() {
    let overlap = |(segment, object, pixels)| Overlap { segment, object, pixels };
    let overlaps = [(0, 1, 2_000_000_001), (1, 1, 1_999_999_999), (1, 2, 3)].map(overlap);
    let tree = Tree::new(&Graph::grid(2, 1), &[1.0], &LabelCounts::new(2, overlaps.into()));
    let joined = Pairs { same: 3_999_999_999_999_999_999, different: 6_000_000_003 };
    assert_eq!(tree.edges[0].pairs, joined);
    assert_eq!(tree.total, Pairs { same: 7_999_999_998_000_000_003, different: 12_000_000_000 });
}

#[test]
fn runs_on_pixels_with_a_hundred_thousand_objects() {
    let graph = Graph::grid(500, 400);
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let affinities: Vec<f32> = graph.edges.iter().map(|_| rng.random()).collect();
    let labels: Vec<u32> = (0..200_000).map(|pixel| pixel % 100_000).collect();
    let tree = Tree::new(&graph, &affinities, &one_pixel_each(&labels));
    let mut joined = Pairs::default();
    tree.edges.iter().for_each(|edge| joined += edge.pairs);
    assert_eq!((joined.same, joined.all()), (100_000, 200_000 * 199_999 / 2));
}

#[test]
fn equation_15_on_a_chain() {
    let (graph, features) = (Graph::grid(4, 1), indicators());
    let scores = scores(&features, &[0.9, 0.2, 0.8]);
    let affinities = Affinities::new(Segmenter::ConnectedComponents, &graph, scores);
    let tree = Tree::new(&graph, &affinities.values, &one_pixel_each(&[1, 1, 2, 2]));
    let counts = tree.edges.iter().map(|e| (e.edge, e.pairs.same, e.pairs.different));
    assert_eq!(counts.collect::<Vec<_>>(), [(0, 1, 0), (2, 1, 0), (1, 0, 4)]);
    let best = best_threshold(std::slice::from_ref(&tree));
    assert_eq!(best.threshold, 0.5);
    assert_close(best.rand_error, 0.0);

    // At 0 every edge is inside the margin. At -0.15 the first has left it, and at 1.5 the second.
    assert_eq!(affinities.subgradient(&tree, &features, 0.0), [-1.0, 4.0, -1.0]);
    assert_eq!(affinities.subgradient(&tree, &features, -0.15), [0.0, 4.0, -1.0]);
    assert_eq!(affinities.subgradient(&tree, &features, 1.5), [-1.0, 0.0, -1.0]);
}

/// a-b-c over d-e-f, with g beyond f.
#[test]
fn equations_9_and_16_on_a_ladder() {
    let [a, b, c, d, e, f, g] = [0, 1, 2, 3, 4, 5, 6];
    let edges = vec![[a, b], [b, c], [d, e], [e, f], [a, d], [b, e], [c, f], [f, g]];
    let (graph, features) = (Graph { vertices: 7, edges }, indicators());
    let scores = scores(&features, &[1.0, 5.0, 4.0, 6.0, 3.0, 7.0, 2.0, 9.0]);
    let affinities = Affinities::new(Segmenter::WatershedCuts, &graph, scores);
    assert_eq!(affinities.values, [4.0, -3.0, 2.0, -2.0, 1.0, -3.0, 4.0, f32::INFINITY]);
    assert_eq!(graph.components(&affinities.values, 0.0), (vec![0, 0, 1, 0, 0, 1, 1], 2));

    // The truth is {a, b} and the rest. The tree is fg, ab, cf, de, ad, ef, whose surpluses of
    // same pairs are 1, 1, 2, 1, -4, 0. The A* of ab is bc; of cf and de it is ef; of ad it is de.
    let tree = Tree::new(&graph, &affinities.values, &one_pixel_each(&[1, 1, 2, 2, 2, 2, 2]));
    let gradient = |threshold| affinities.subgradient(&tree, &features, threshold);
    // At 0 only ad is on the wrong side of the margin: 4 (de - ad).
    assert_eq!(gradient(0.0), [0.0, 0.0, 4.0, 0.0, -4.0, 0.0, 0.0, 0.0]);
    // At 3.5 it is ab, cf and de: -(bc - ab) - 2 (ef - cf) - (ef - de).
    assert_eq!(gradient(3.5), [1.0, -1.0, 1.0, -3.0, 0.0, 0.0, 2.0, 0.0]);
    // fg is kept at every threshold, so the curve starts with its one pair of the 11 same ones.
    let first = roc_curve(&[tree])[0];
    assert_eq!(first.threshold, 5.0);
    assert_close(first.detection_rate, 1.0 / 11.0);
}

#[test]
fn watershed_with_ties_keeps_the_first_lowest_edge_of_each_vertex() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for _ in 0..1000 {
        let Case { graph, affinities: scores, .. } = Case::random(&mut rng);
        let lowest = |vertex: &u32| {
            let edges = (0..scores.len()).filter(|&edge| graph.edges[edge].contains(vertex));
            edges.min_by(|&a, &b| scores[a].partial_cmp(&scores[b]).unwrap())
        };
        let affinities = Affinities::new(Segmenter::WatershedCuts, &graph, scores.clone());
        for (edge, ends) in graph.edges.iter().enumerate() {
            let kept = ends.iter().any(|end| lowest(end) == Some(edge));
            assert_eq!(affinities.values[edge] > 0.0, kept, "{graph:?} {scores:?}");
        }
    }
}
