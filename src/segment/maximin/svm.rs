//! The IID baseline: a linear SVM that classifies each edge on its own (Equation 11).

use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::affinity::dot;
use super::features::{FEATURES, Features};
use super::pegasos::Example;

const MAX_EPOCHS: usize = 100;
/// The descent stops once the projected gradient's spread over an epoch is below this.
const TOLERANCE: f32 = 0.01;

/// The weights and the threshold that tell the edges inside an object from the others.
///
/// Minimises lambda / 2 |w|^2 + the mean hinge loss by dual coordinate descent, as LIBLINEAR does,
/// with the threshold as the weight of one more, constant, feature.
pub fn linear_svm(examples: &[&Example], lambda: f64, rng: &mut ChaCha8Rng) -> (Features, f32) {
    let mut edges: Vec<Edge> = (examples.iter())
        .flat_map(|example| {
            example.graph.edges.iter().zip(&example.features).map(|(&[a, b], features)| {
                let same = example.labels.majority(a) == example.labels.majority(b);
                Edge { features, class: if same { 1.0 } else { -1.0 }, dual: 0.0 }
            })
        })
        .collect();
    let cost = (lambda * edges.len() as f64).recip() as f32;
    let (mut weights, mut threshold) = ([0.0; FEATURES], 0.0);
    for _ in 0..MAX_EPOCHS {
        edges.shuffle(rng);
        let (mut lowest, mut highest) = (0.0f32, 0.0f32);
        for Edge { features, class, dual } in &mut edges {
            let slope = *class * (dot(features, &weights) - threshold) - 1.0;
            if (*dual == 0.0 && slope >= 0.0) || (*dual == cost && slope <= 0.0) {
                continue;
            }
            (lowest, highest) = (lowest.min(slope), highest.max(slope));
            let moved = (*dual - slope / (dot(features, features) + 1.0)).clamp(0.0, cost);
            let change = *class * (moved - std::mem::replace(dual, moved));
            weights.iter_mut().zip(*features).for_each(|(weight, f)| *weight += change * f);
            threshold -= change;
        }
        if highest - lowest < TOLERANCE {
            break;
        }
    }
    (weights, threshold)
}

struct Edge<'a> {
    features: &'a Features,
    class: f32,
    dual: f32,
}
