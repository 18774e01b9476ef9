//! Both watersheds against Higra's.

mod higra;

use evoseg::data::Labels;
use evoseg::segment::maximin::{Affinities, Graph, Segmenter, watershed_by_area};
use higra::Higra;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

/// Numbers the segments by their first vertex, so that equal partitions are equal lists.
fn renumbered(ids: Vec<u32>) -> Vec<u32> {
    Labels::from_keys(ids.len(), 1, ids.into_iter().map(Some)).ids
}

#[test]
#[ignore = "needs Python with higra, named by EVOSEG_PYTHON"]
fn basins_equal_labelisation_watershed() {
    let (mut higra, mut rng) = (Higra::start(), ChaCha8Rng::seed_from_u64(1));
    for _ in 0..300 {
        let vertices = rng.random_range(2..200u32);
        let tree_and_more = (1..vertices).cycle().take(rng.random_range(1..4) * vertices as usize);
        let edges = tree_and_more.map(|vertex| [rng.random_range(0..vertex), vertex]).collect();
        let graph = Graph { vertices: vertices as usize, edges };
        let mut weights: Vec<f32> = (0..graph.edges.len()).map(|i| i as f32 - 50.0).collect();
        weights.shuffle(&mut rng);

        let theirs = higra.ask(&graph, json!({"task": "basins", "weights": weights}));
        let affinities = Affinities::new(Segmenter::WatershedCuts, &graph, weights);
        assert_eq!(renumbered(graph.components(&affinities.values, 0.0).0), renumbered(theirs));
    }
}

#[test]
#[ignore = "needs Python with higra, named by EVOSEG_PYTHON"]
fn superpixels_equal_a_cut_of_watershed_hierarchy_by_area() {
    let (mut higra, mut rng) = (Higra::start(), ChaCha8Rng::seed_from_u64(2));
    for _ in 0..100 {
        let (width, height) = (rng.random_range(2..20), rng.random_range(1..20));
        let (graph, min_area) = (Graph::grid(width, height), rng.random_range(1..30));
        let relief: Vec<f32> = (0..graph.vertices).map(|_| rng.random()).collect();
        let weight = |&[a, b]: &[u32; 2]| relief[a as usize] + relief[b as usize];
        let weights: Vec<f32> = graph.edges.iter().map(weight).collect();

        let question = json!({"task": "area", "weights": weights, "min_area": min_area});
        let ours = watershed_by_area(&relief, width, height, min_area);
        assert_eq!(renumbered(ours.ids), renumbered(higra.ask(&graph, question)));
    }
}
