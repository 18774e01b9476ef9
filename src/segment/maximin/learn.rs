//! From labelled images to a model.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::features::{Extractor, Features, Standardiser};
use super::filters::FilterBank;
use super::kruskal::Tree;
use super::model::Model;
use super::options::{Learner, Options, Regularisation};
use super::pegasos::{Example, Pegasos};
use super::roc::best_threshold;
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
    let copies = shrunk_copies(samples, options.batch);
    let all: Vec<_> = samples.iter().chain(&copies).collect();
    let images: Vec<_> = all.iter().map(|sample| &sample.image).collect();
    let filters = FilterBank::learn(&images, &mut stream(options, Stream::Filters));
    let extractor = Extractor { sigma: options.sigma, min_area: options.min_area, filters };
    let mut examples: Vec<_> = all.par_iter().map(|s| Example::new(&extractor, s)).collect();
    let standardiser = Standardiser::fit(examples.iter().flat_map(|example| &example.features));
    examples.iter_mut().for_each(|example| standardiser.apply(&mut example.features));
    progress(Progress { stage, done: 1, total: 1, rand_error: None });

    let lambda = match (options.regularisation, samples) {
        (Regularisation::Usual, _) => options.learner.usual_lambda(),
        (Regularisation::Fixed(lambda), _) => lambda,
        (Regularisation::Validated, [only]) => {
            let mut parts: Vec<_> = quarters(only)?.map(|s| Example::new(&extractor, &s)).collect();
            parts.iter_mut().for_each(|part| standardiser.apply(&mut part.features));
            validate(&parts, options, &mut progress)
        }
        (Regularisation::Validated, _) => {
            validate(&examples[..samples.len()], options, &mut progress)
        }
    };
    let examples: Vec<_> = examples.iter().collect();
    let classifier = train(&examples, options, Stage::Training { lambda }, lambda, &mut progress);

    let model = Model {
        learner: options.learner,
        reading,
        trained_on: samples.iter().map(|sample| sample.id.clone()).collect(),
        lambda,
        training_error: classifier.rand_error(&examples[..samples.len()], options),
        extractor,
        standardiser,
        weights: classifier.weights,
        threshold: classifier.threshold,
    };
    match model.fault() {
        None => Ok(model),
        Some(fault) => Err(Error::Usage(format!("these images give no usable model: {fault}"))),
    }
}

/// Decides which edges to keep.
struct Classifier {
    weights: Features,
    threshold: f32,
}

impl Classifier {
    fn rand_error(&self, examples: &[&Example], options: &Options) -> f64 {
        mean(&trees(examples, options, &self.weights), |tree| tree.rand_error(self.threshold))
    }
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

/// Copies that bring a very small training set up to four images, or to `batch` if that is fewer.
///
/// One image's Rand error hangs on a few edges, which the threshold and the choice of the best
/// iterate would fit too closely. A copy has other super-pixels, and so other such edges.
/// A set with the pixels of four usual images has enough of them already.
fn shrunk_copies(samples: &[Sample], batch: usize) -> Vec<Sample> {
    const FACTORS: [f64; 3] = [0.9, 0.8, 0.7];
    const ENOUGH_PIXELS: usize = 4 * 512 * 512;
    if samples.iter().map(|sample| sample.truth.ids.len()).sum::<usize>() >= ENOUGH_PIXELS {
        return vec![];
    }
    let missing = batch.min(1 + FACTORS.len()).saturating_sub(samples.len());
    let copies = samples.iter().cycle().zip(FACTORS).take(missing);
    copies.filter_map(|(sample, factor)| sample.rescaled(factor)).collect()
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
        let classifier = train(&rest, options, Stage::Validation { lambda }, lambda, progress);
        (lambda, classifier.rand_error(&held_out, options))
    });
    trials.into_iter().fold(trials[0], |best, trial| if trial.1 < best.1 { trial } else { best }).0
}

fn train(
    examples: &[&Example],
    options: &Options,
    stage: Stage,
    lambda: f64,
    progress: &mut impl FnMut(Progress),
) -> Classifier {
    let mut rng = stream(options, Stream::Training);
    let descends = matches!(options.learner, Learner::Cc | Learner::Wc);
    let total = if descends { options.iterations } else { 1 };
    let mut report = |done, rand_error| progress(Progress { stage, done, total, rand_error });
    report(0, None);
    if descends {
        return descend(examples, options, lambda, &mut rng, |done, e| report(done, Some(e)));
    }
    let (weights, mut threshold) = linear_svm(examples, lambda, &mut rng);
    if options.learner == Learner::Iid {
        threshold = best_threshold(&trees(examples, options, &weights)).threshold;
    }
    let classifier = Classifier { weights, threshold };
    report(1, Some(classifier.rand_error(examples, options)));
    classifier
}

/// Runs Pegasos, and keeps the iterate with the least Rand error on all the examples.
fn descend(
    examples: &[&Example],
    options: &Options,
    lambda: f64,
    rng: &mut ChaCha8Rng,
    mut report: impl FnMut(usize, f64),
) -> Classifier {
    let judge = |weights| (weights, best_threshold(&trees(examples, options, &weights)));
    // Judging on all the examples this seldom adds a third to the time.
    let period = 3 * examples.len().div_ceil(options.batch);
    let mut pegasos = Pegasos::new(options.learner.segmenter(), lambda);
    let mut best = judge(pegasos.weights());
    for done in 1..=options.iterations {
        let candidate = if examples.len() <= options.batch {
            Some((pegasos.weights(), pegasos.step(examples)))
        } else {
            pegasos.step(&examples.sample(rng, options.batch).copied().collect::<Vec<_>>());
            (done % period == 0 || done == options.iterations).then(|| judge(pegasos.weights()))
        };
        best = candidate.filter(|(_, point)| point.rand_error < best.1.rand_error).unwrap_or(best);
        report(done, best.1.rand_error);
    }
    Classifier { weights: best.0, threshold: best.1.threshold }
}

fn trees(examples: &[&Example], options: &Options, weights: &Features) -> Vec<Tree> {
    examples
        .par_iter()
        .map(|example| example.tree(options.learner.segmenter(), weights).1)
        .collect()
}
