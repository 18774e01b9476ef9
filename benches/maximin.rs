//! Times a training iteration beside Higra's tree, then learning and segmenting, on one thread.
//!
//! Run with `cargo bench --bench maximin`. `EVOSEG_PYTHON` names a Python that has higra.

#[path = "../tests/higra/mod.rs"]
mod higra;

use std::hint::black_box;
use std::time::Instant;

use evoseg::data::{Image, Labels, Reading, Sample, SampleId};
use evoseg::segment::maximin::{
    Example, Extractor, FilterBank, Learner, Options, Pegasos, Standardiser, learn,
};
use higra::Higra;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

const SIDE: usize = 512;
const ROUNDS: usize = 15;
const STEPS_PER_ROUND: usize = 20;

fn main() -> evoseg::Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("no pool is running yet");
    let mut higra = Higra::start();
    for grains in [100, 2000] {
        let example = example_of_5000_vertices(&mosaic(grains));
        let (vertices, edges) = (example.graph.vertices, example.graph.edges.len());
        println!("One iteration on {vertices} vertices, {edges} edges and {grains} objects");
        for learner in [Learner::Cc, Learner::Wc] {
            let [ours, theirs] = time_iteration(&mut higra, &example, learner).map(|s| s * 1e3);
            let ratio = ours / theirs;
            println!("  {learner:3} {ours:.3} ms, bpt_canonical {theirs:.3} ms, ratio {ratio:.2}");
        }
    }

    println!("One {SIDE}x{SIDE} image, features included");
    let samples = [mosaic(100)];
    for learner in [Learner::Cc, Learner::Wc, Learner::Iid] {
        let options = Options::new(learner);
        let (learning, model) =
            best_of(3, || learn(&samples, Reading::default(), &options, |_| {}));
        let model = model?;
        let segmenting = best_of(10, || model.segment(&samples[0].image)).0 * 1e3;
        println!("  {learner:3} learns in {learning:.2} s and segments in {segmenting:.0} ms");
    }
    Ok(())
}

/// The seconds for a step of a real descent, and for Higra's tree on the same affinities.
///
/// The two take turns, and each is given the least of its rounds' means. The weights change with
/// every step, so neither gains from a branch predictor that has learnt one order of the edges.
fn time_iteration(higra: &mut Higra, example: &Example, learner: Learner) -> [f64; 2] {
    let mut pegasos = Pegasos::new(learner.segmenter(), 0.01);
    let mut least = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        let (ours, iterates) = best_of(1, || {
            [(); STEPS_PER_ROUND].map(|()| (pegasos.weights(), pegasos.step(&[example])).0)
        });
        // Higra builds a minimum tree, and JSON has no infinity.
        let weights = iterates.map(|iterate| {
            let affinities = example.tree(learner.segmenter(), &iterate).0.values;
            affinities.into_iter().map(|affinity| -affinity.min(f32::MAX)).collect::<Vec<_>>()
        });
        let theirs: Vec<f64> =
            higra.ask(&example.graph, json!({"task": "time", "weights": weights}));
        least = [least[0].min(ours), least[1].min(theirs.iter().sum())];
    }
    least.map(|seconds| seconds / STEPS_PER_ROUND as f64)
}

/// The least seconds that `work` takes in some tries, and its result.
fn best_of<T>(tries: usize, mut work: impl FnMut() -> T) -> (f64, T) {
    let timed = |_| {
        let start = Instant::now();
        let result = black_box(work());
        (start.elapsed().as_secs_f64(), result)
    };
    (0..tries).map(timed).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a try")
}

/// The coarsest super-pixel graph with at least 5,000 vertices and 15,000 edges.
fn example_of_5000_vertices(sample: &Sample) -> Example {
    let filters = FilterBank::learn(&[&sample.image], &mut ChaCha8Rng::seed_from_u64(0));
    let extractor = |min_area| Extractor { sigma: 1.0, min_area, filters: filters.clone() };
    let mut example = (1..20)
        .rev()
        .map(|min_area| Example::new(&extractor(min_area), sample))
        .find(|example| example.graph.vertices >= 5000 && example.graph.edges.len() >= 15_000)
        .expect("noise makes enough super-pixels");
    Standardiser::fit(example.features.iter()).apply(&mut example.features);
    example
}

/// Voronoi cells of random brightness under noise, like the grains of a metal.
fn mosaic(grains: usize) -> Sample {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut place = || rng.random_range(0..SIDE);
    let centres: Vec<_> = (0..grains).map(|_| (place(), place())).collect();
    let nearest = |pixel: usize| {
        let (x, y) = (pixel % SIDE, pixel / SIDE);
        centres.iter().min_by_key(|c| c.0.abs_diff(x).pow(2) + c.1.abs_diff(y).pow(2))
    };
    let truth = Labels::from_keys(SIDE, SIDE, (0..SIDE * SIDE).map(nearest));
    let shades: Vec<f32> = (0..truth.count).map(|_| rng.random_range(30.0..225.0)).collect();
    let plane = truth.ids.iter().map(|&id| shades[id as usize] + rng.random_range(-25.0..25.0));
    let image = Image { width: SIDE, height: SIDE, planes: vec![plane.collect()] };
    Sample { id: SampleId { name: "mosaic".into(), fingerprint: String::new() }, image, truth }
}
