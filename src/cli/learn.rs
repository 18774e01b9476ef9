//! `evoseg learn`

use std::fs;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use evoseg::data::check_outputs;
use evoseg::segment::maximin::{self, Learner, Options, Regularisation, Stage};
use evoseg::{Error, Result};

use super::flags::{DataFlags, ReadingFlags, SeedFlag, SplitFlags};
use super::progress::Progress;

/// Learn a segmenter from the training images, and save it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg learn cc --data cells --out cells.model
  evoseg learn wc --data grains --train 001 --lambda auto --out grains.model")]
pub struct Args {
    /// Connected Components or Watershed Cuts on the Rand loss, or an SVM on single edges
    #[arg(value_parser = PossibleValuesParser::new(Learner::ALL.map(Learner::name))
        .try_map(|name| name.parse::<Learner>()))]
    learner: Learner,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    halves: SplitFlags,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    learning: LearningFlags,
}

/// The defaults, which are the same for every learner.
fn defaults() -> Options {
    Options::new(Learner::Cc)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct LearningFlags {
    /// The regularisation, or `auto` to choose it on a part of the training images
    /// [default: the learner's own]
    #[arg(long, value_name = "VALUE", value_parser = parse_lambda)]
    lambda: Option<Regularisation>,
    /// The number of Pegasos steps
    #[arg(long, value_name = "N", default_value_t = defaults().iterations)]
    iterations: usize,
    /// The number of images in each step
    #[arg(long, value_name = "N", default_value_t = defaults().batch)]
    batch: usize,
    /// The smoothing before the gradient that makes super-pixels
    #[arg(long, value_name = "SIGMA", default_value_t = defaults().sigma)]
    gradient_sigma: f64,
    /// The fewest pixels in a super-pixel
    #[arg(long, value_name = "PIXELS", default_value_t = defaults().min_area)]
    min_area: u32,
    #[command(flatten)]
    seed: SeedFlag,
}

impl LearningFlags {
    pub fn options(&self, learner: Learner) -> Options {
        let Self { iterations, batch, min_area, .. } = *self;
        let regularisation = self.lambda.unwrap_or(defaults().regularisation);
        let (sigma, seed) = (self.gradient_sigma, self.seed.seed);
        Options { learner, regularisation, iterations, batch, sigma, min_area, seed }
    }
}

fn parse_lambda(text: &str) -> Result<Regularisation, &'static str> {
    match text {
        "auto" => Ok(Regularisation::Validated),
        _ => text.parse().map(Regularisation::Fixed).map_err(|_| "neither a number nor `auto`"),
    }
}

pub fn run(args: Args) -> Result<()> {
    let options = args.learning.options(args.learner);
    options.validate()?;
    let data = args.data.open()?;
    let train = data.split(&args.halves.rule().unwrap_or_default())?.train;
    check_outputs(data.files(), [&*args.out])?;
    let reading = args.reading.overrides().reading_for(&data, &train)?;
    let samples = data.load(&train, reading)?;
    // A folder that cannot be made is better found before the learning than after it.
    let folder = args.out.parent().unwrap_or(&args.out);
    fs::create_dir_all(folder).map_err(|cause| Error::write(&args.out, cause))?;

    tracing::info!(
        "learning {} from {} of {} images",
        args.learner,
        train.len(),
        data.names().len()
    );
    let progress = Progress::new();
    let model = maximin::learn(&samples, reading, &options, |step| {
        progress.update(&describe(step), step.done, step.total);
    })?;
    drop(progress);
    model.save(&args.out)?;
    let (path, lambda, error) = (args.out.display(), model.lambda(), model.training_error());
    super::print(format!(
        "{path}: {}, lambda {lambda}, training Rand error {error:.4}\n",
        args.learner
    ))
}

fn describe(step: maximin::Progress) -> String {
    let stage = match step.stage {
        Stage::Features => "computing features".into(),
        Stage::Validation { lambda } => format!("trying lambda {lambda}"),
        Stage::Training { .. } => "training".into(),
    };
    stage + &step.rand_error.map(|error| format!(", Rand error {error:.4}")).unwrap_or_default()
}
