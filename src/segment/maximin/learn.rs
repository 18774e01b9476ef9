//! From labelled images to a model.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::affinity::Segmenter;
use super::features::{Extractor, Features, Standardiser};
use super::filters::FilterBank;
use super::kruskal::Tree;
use super::model::Model;
use super::options::{Learner, Options, Regularisation};
use super::pegasos::{Example, Pegasos};
use super::roc::{RocPoint, best_threshold};
use super::svm::linear_svm;
use crate::data::scores::mean;
use crate::data::{Reading, Sample};
use crate::{Error, Result};

/// Sums of squares of smaller values cannot overflow.
const MAX_VALUE: f32 = 1e15;

/// How far learning has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub stage: Stage,
    /// The steps of this stage that are done, out of `total`.
    pub done: usize,
    pub total: usize,
    /// The least Rand error so far on the images that this stage trains on.
    pub rand_error: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Learning the filter bank, and making each image's graph.
    Features,
    /// Training on a part of the images, to try this regularisation on the rest.
    Validation { lambda: f64 },
    /// Training on all the images.
    Training { lambda: f64 },
}

/// Learns a segmenter from `samples`, which were read with `reading`.
///
/// The result depends on the arguments alone, and not on the number of threads.
pub fn learn(
    samples: &[Sample],
    reading: Reading,
    options: &Options,
    mut progress: impl FnMut(Progress),
) -> Result<Model> {
    options.validate()?;
    check(samples, reading)?;

    let stage = Stage::Features;
    progress(Progress { stage, done: 0, total: 1, rand_error: None });
    let images: Vec<_> = samples.iter().map(|sample| &sample.image).collect();
    let filters = FilterBank::learn(&images, &mut stream(options, Stream::Filters));
    let extractor = Extractor { sigma: options.sigma, min_area: options.min_area, filters };
    let mut examples: Vec<_> = samples.par_iter().map(|s| Example::new(&extractor, s)).collect();
    let standardiser = Standardiser::fit(examples.iter().flat_map(|example| &example.features));
    examples.iter_mut().for_each(|example| standardiser.apply(&mut example.features));
    progress(Progress { stage, done: 1, total: 1, rand_error: None });

    let lambda = match (options.regularisation, samples) {
        (Regularisation::Fixed(lambda), _) => lambda,
        (Regularisation::Validated, [only]) => {
            let mut parts: Vec<_> = quarters(only)?.map(|s| Example::new(&extractor, &s)).collect();
            parts.iter_mut().for_each(|part| standardiser.apply(&mut part.features));
            validate(&parts, options, &mut progress)
        }
        (Regularisation::Validated, _) => validate(&examples, options, &mut progress),
    };
    let examples: Vec<_> = examples.iter().collect();
    let fit = train(&examples, options, Stage::Training { lambda }, lambda, &mut progress);

    let model = Model {
        learner: options.learner,
        reading,
        trained_on: samples.iter().map(|sample| sample.id.clone()).collect(),
        lambda,
        training_error: fit.rand_error,
        extractor,
        standardiser,
        weights: fit.weights,
        threshold: fit.threshold,
    };
    match model.fault() {
        None => Ok(model),
        Some(fault) => Err(Error::Usage(format!("these images give no usable model: {fault}"))),
    }
}

/// An edge classifier, and its mean Rand error on the images that it was trained on.
struct Fit {
    weights: Features,
    threshold: f32,
    rand_error: f64,
}

/// Each use of chance has its own stream, so that changing one leaves the others as they were.
enum Stream {
    Filters,
    Training,
}

fn stream(options: &Options, stream: Stream) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(options.seed);
    rng.set_stream(stream as u64);
    rng
}

fn check(samples: &[Sample], reading: Reading) -> Result<()> {
    if samples.is_empty() {
        return Err(Error::Usage("there are no images to learn from".into()));
    }
    for Sample { id, image, truth } in samples {
        let fault = if image.width * image.height == 0 {
            "it has no pixels"
        } else if (image.width, image.height) != (truth.width, truth.height) {
            "its truth has another size"
        } else if image.planes.len() != Model::planes(reading) {
            "it was read in another colour mode"
        } else if !image.planes.iter().flatten().all(|value| value.abs() < MAX_VALUE) {
            "a value is not finite, or far beyond white"
        } else {
            continue;
        };
        return Err(Error::Usage(format!("cannot learn from {}: {fault}", id.name)));
    }
    Ok(())
}

/// The quarters of an image that hold an object, of which there must be two.
fn quarters(sample: &Sample) -> Result<impl Iterator<Item = Sample>> {
    let (width, height) = (sample.image.width.div_ceil(2), sample.image.height.div_ceil(2));
    let corners = [(0, 0), (width, 0), (0, height), (width, height)].into_iter();
    let parts: Vec<_> = corners.filter_map(|(x, y)| sample.cropped(x, y, width, height)).collect();
    if parts.len() < 2 {
        let name = &sample.id.name;
        return Err(Error::Usage(format!(
            "{name} is the only training image, and has objects in only one of its quarters, \
             which leaves no part to validate on: set the regularisation"
        )));
    }
    Ok(parts.into_iter())
}

/// The regularisation with the least Rand error on every third example, once trained on the rest.
fn validate(examples: &[Example], options: &Options, progress: &mut impl FnMut(Progress)) -> f64 {
    let held_out: Vec<_> = examples.iter().skip(1).step_by(3).collect();
    let rest = examples.iter().enumerate().filter(|(position, _)| position % 3 != 1);
    let rest: Vec<_> = rest.map(|(_, example)| example).collect();
    let trials = Regularisation::CANDIDATES.map(|lambda| {
        let fit = train(&rest, options, Stage::Validation { lambda }, lambda, progress);
        let trees = trees(&held_out, options.learner.segmenter(), &fit.weights);
        (lambda, mean(&trees, |tree| tree.rand_error(fit.threshold)))
    });
    trials.into_iter().fold(trials[0], |best, trial| if trial.1 < best.1 { trial } else { best }).0
}

fn train(
    examples: &[&Example],
    options: &Options,
    stage: Stage,
    lambda: f64,
    progress: &mut impl FnMut(Progress),
) -> Fit {
    let mut rng = stream(options, Stream::Training);
    let descends = matches!(options.learner, Learner::Cc | Learner::Wc);
    let total = if descends { options.iterations } else { 1 };
    let mut report = |done, rand_error| progress(Progress { stage, done, total, rand_error });
    report(0, None);
    if descends {
        return descend(examples, options, lambda, &mut rng, |done, e| report(done, Some(e)));
    }
    let (weights, own_threshold) = linear_svm(examples, lambda, &mut rng);
    let trees = trees(examples, options.learner.segmenter(), &weights);
    let tuned = options.learner == Learner::Iid;
    let threshold = if tuned { best_threshold(&trees).threshold } else { own_threshold };
    let rand_error = mean(&trees, |tree| tree.rand_error(threshold));
    report(1, Some(rand_error));
    Fit { weights, threshold, rand_error }
}

/// Runs Pegasos, and keeps the iterate with the least Rand error on all the examples.
fn descend(
    examples: &[&Example],
    options: &Options,
    lambda: f64,
    rng: &mut ChaCha8Rng,
    mut report: impl FnMut(usize, f64),
) -> Fit {
    let segmenter = options.learner.segmenter();
    let fit =
        |weights, RocPoint { threshold, rand_error, .. }| Fit { weights, threshold, rand_error };
    let judge = |weights| fit(weights, best_threshold(&trees(examples, segmenter, &weights)));
    // Judging on all the examples this seldom adds a third to the time.
    let period = 3 * examples.len().div_ceil(options.batch);
    let mut pegasos = Pegasos::new(segmenter, lambda);
    let mut best = judge(pegasos.weights());
    for done in 1..=options.iterations {
        let weights = pegasos.weights();
        let candidate = if examples.len() <= options.batch {
            Some(fit(weights, pegasos.step(examples)))
        } else {
            pegasos.step(&examples.sample(rng, options.batch).copied().collect::<Vec<_>>());
            (done % period == 0 || done == options.iterations).then(|| judge(pegasos.weights()))
        };
        best = candidate.filter(|fit| fit.rand_error < best.rand_error).unwrap_or(best);
        report(done, best.rand_error);
    }
    best
}

fn trees(examples: &[&Example], segmenter: Segmenter, weights: &Features) -> Vec<Tree> {
    examples.par_iter().map(|example| example.tree(segmenter, weights).1).collect()
}
