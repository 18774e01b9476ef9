//! `evoseg segment`

use std::path::PathBuf;

use evoseg::data::LabelFormat;
use evoseg::method::Method;
use evoseg::method::batch::{Batch, Outputs};
use evoseg::{Error, Result};

use super::flags::SettingsFlags;
use super::progress::Progress;

/// Segment images, and write their labels
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg segment cell.tif --out labels.png --boundaries look.png
  evoseg segment photos --out labels --method fh-adate --csv segments.csv")]
pub struct Args {
    /// PNG, JPEG, TIFF, BMP or PNM files, or folders of them
    #[arg(required = true, value_name = "IMAGE")]
    inputs: Vec<PathBuf>,
    /// A .png, .tif or .npy file for one image, or a folder for any number
    #[arg(short, long, value_name = "PATH")]
    out: PathBuf,
    /// A built-in rule, a program file, a run folder or a model file
    #[arg(short, long, default_value = "fh")]
    method: PathBuf,
    /// The format of the labels in a folder [default: png]
    #[arg(long, ignore_case = true)]
    format: Option<LabelFormat>,
    /// Also draw each segment in its own colour, to a .png file or a folder
    #[arg(long, value_name = "PATH")]
    picture: Option<PathBuf>,
    /// Also draw the boundaries over the image, to a .png file or a folder
    #[arg(long, value_name = "PATH")]
    boundaries: Option<PathBuf>,
    /// Also list each segment's area, centroid, bounding box and mean intensity
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsFlags,
}

pub fn run(args: Args) -> Result<()> {
    let Args { inputs, out, method, format, picture, boundaries, csv, settings } = args;
    let method = Method::resolve(&method)?.with(&settings.overrides())?;
    let outputs = Outputs { labels: out, format, picture, boundaries, csv };
    let batch = Batch::plan(&method, &inputs, &outputs)?;
    let total = batch.jobs().len();
    let progress = Progress::new();
    let results = batch.run(|done| progress.update("images", done, total))?;
    drop(progress);

    let (mut lines, mut errors) = (String::new(), Vec::new());
    for (job, result) in batch.jobs().iter().zip(results) {
        match result {
            Ok(1) => lines += &format!("{}: 1 segment\n", job.labels.display()),
            Ok(count) => lines += &format!("{}: {count} segments\n", job.labels.display()),
            Err(error) => errors.push(error),
        }
    }
    let printed = super::print(lines);
    if errors.len() <= 1 {
        return errors.pop().map_or(printed, Err);
    }
    errors.iter().for_each(super::report);
    let summary = format!("{} of {total} images failed", errors.len());
    Err(if errors.iter().all(Error::is_bad_input) {
        Error::Usage(summary)
    } else {
        Error::Other(summary)
    })
}
