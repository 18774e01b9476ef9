//! `evoseg bench`

use std::path::PathBuf;

use evoseg::Result;
use evoseg::bench::{Entrant, Part, Plan, Protocol, compare};
use evoseg::data::{Metric, check_outputs, write_output};
use evoseg::segment::maximin::Learner;

use super::flags::{DataFlags, SettingsFlags, SplitFlags};
use super::learn::LearningFlags;
use super::progress::Progress;

/// Compare segmenters on images with ground truth
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg bench fh fh-adate cc --html bench.html
  evoseg bench fh runs/first cc wc --data cells --tune-scale --csv scores.csv")]
pub struct Args {
    /// Built-in rules, program files, run folders, RUN@ID, model files, or cc, wc or iid to learn one
    #[arg(required = true, value_name = "METHOD")]
    methods: Vec<PathBuf>,
    /// The images to report on
    #[arg(long, default_value = "test")]
    split: Part,
    /// Give each rule the scale that scores best on the training images [default score: f]
    #[arg(long, value_name = "SCORE", num_args = 0..=1, default_missing_value = "f")]
    #[arg(require_equals = true, conflicts_with = "scale")]
    tune_scale: Option<Metric>,
    /// Shrink the images to a quarter of their area
    #[arg(long)]
    quarter: bool,
    /// Make each image in turn the only training image, and test on the others
    #[arg(long, conflicts_with_all = ["fold", "train"])]
    rotate: bool,
    /// Print JSON instead of the table
    #[arg(long)]
    json: bool,
    /// Also write each image's scores to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write a page with plots, ROC curves and a gallery to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    halves: SplitFlags,
    #[command(flatten)]
    settings: SettingsFlags,
    #[command(flatten)]
    learning: LearningFlags,
}

pub fn run(args: Args) -> Result<()> {
    let entrants: Vec<_> =
        args.methods.iter().map(|m| Entrant::resolve(m)).collect::<Result<_>>()?;
    let data = args.data.open()?;
    if args.csv.is_some() || args.html.is_some() {
        let saved = entrants.iter().filter_map(Entrant::method).flat_map(|method| &method.files);
        let outputs = args.csv.iter().chain(&args.html).map(PathBuf::as_path);
        check_outputs(data.files().chain(saved.map(PathBuf::as_path)), outputs)?;
    }
    let protocol = match args.halves.rule() {
        Some(rule) => Protocol::Split(rule),
        None if args.rotate => Protocol::Rotation,
        None => Protocol::Recorded,
    };
    let plan = Plan {
        protocol,
        part: args.split,
        overrides: args.settings.overrides(),
        tune_scale: args.tune_scale,
        quarter: args.quarter,
        learning: args.learning.options(Learner::Cc),
    };
    let progress = Progress::new();
    let comparison = compare(&data, &entrants, &plan, |message, done, total| {
        progress.update(message, done, total)
    })?;
    drop(progress);

    // The files are written even if standard output is closed.
    let printed =
        if args.json { super::print_json(&comparison) } else { super::print(&comparison) };
    if let Some(path) = &args.csv {
        write_output(path, &comparison.csv()?)?;
    }
    if let Some(path) = &args.html {
        write_output(path, comparison.page(&data, &plan)?.as_bytes())?;
    }
    printed
}
