//! Flags that several commands share. A command takes them with `#[command(flatten)]`.

use std::path::PathBuf;
use std::time::Duration;

use evoseg::Result;
use evoseg::data::{Dataset, Folders, Metric, SplitRule};
use evoseg::method::Overrides;
use evoseg::spec::{Source, Spec};

/// A run records its flags in its spec, and TOML holds no greater integer.
pub const MAX_TOML_INTEGER: u64 = i64::MAX as u64;

const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub fn parse_time(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(time) if time > CENTURY => Err("more than a century".into()),
        parsed => parsed.map_err(|cause| cause.to_string()),
    }
}

/// A spec, and the flags that replace its keys.
#[derive(clap::Args)]
pub struct SpecFlags {
    /// A TOML file, or one of fh, fh-cues, sort, reverse, intersection and bst-delete
    spec: PathBuf,
    /// Start from this program file, run folder or built-in rule [default: the spec's]
    #[arg(long, value_name = "PROGRAM")]
    from: Option<PathBuf>,
    /// The seed of every random choice [default: the spec's, or 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=MAX_TOML_INTEGER))]
    seed: Option<u64>,
    /// Multiplies the size of a round, to keep many cores busy; changes the result
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=evoseg::spec::MAX_BREADTH))]
    breadth: Option<u64>,
    /// The score that a merge rule is evolved for [default: the spec's, or f]
    #[arg(long)]
    score: Option<Metric>,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    halves: SplitFlags,
    #[command(flatten)]
    settings: SettingsFlags,
}

impl SpecFlags {
    pub fn load(&self) -> Result<Spec> {
        let mut spec = Spec::load(&self.spec)?;
        if let Some(program) = &self.from {
            spec.program = Source::program(program)?;
        }
        let search = &mut spec.keys.search;
        search.seed = self.seed.unwrap_or(search.seed);
        search.breadth = self.breadth.unwrap_or(search.breadth);

        let (data, split, settings) = (&self.data, self.halves.rule(), self.settings.overrides());
        let Some(keys) = &mut spec.keys.images else {
            if data.data.is_some()
                || self.score.is_some()
                || split.is_some()
                || settings != Overrides::default()
            {
                return Err(spec
                    .source
                    .error("has no images, so the flags for images have no use"));
            }
            return Ok(spec);
        };
        keys.data = data.data.clone().or(keys.data.take());
        keys.images = data.images.clone().or(keys.images.take());
        if data.masks.is_some() || data.labels.is_some() {
            (keys.masks, keys.labels) = (data.masks.clone(), data.labels.clone());
        }
        if let Some(SplitRule { fold, train }) = split {
            (keys.fold, keys.train) = (fold, train);
        }
        keys.score = self.score.unwrap_or(keys.score);
        keys.sigma = settings.sigma.or(keys.sigma);
        keys.scale = settings.scale.or(keys.scale);
        keys.min_size = settings.min_size.or(keys.min_size);
        keys.color |= settings.color;
        keys.white = settings.white.or(keys.white);
        Ok(spec)
    }
}

#[derive(clap::Args)]
pub struct DataFlags {
    /// A folder of images with ground truth [default: generated images]
    #[arg(long, value_name = "DIR", help_heading = "Data")]
    pub data: Option<PathBuf>,
    /// The folder of images inside DIR, if it is not `images`
    #[arg(long, value_name = "NAME", requires = "data", help_heading = "Data")]
    images: Option<PathBuf>,
    /// The folder of two-valued masks inside DIR, if it is not `masks`
    #[arg(long, value_name = "NAME", requires = "data", help_heading = "Data")]
    masks: Option<PathBuf>,
    /// The folder of label images inside DIR, if it is not `labels`
    #[arg(long, value_name = "NAME", requires = "data", help_heading = "Data")]
    #[arg(conflicts_with = "masks")]
    labels: Option<PathBuf>,
}

impl DataFlags {
    pub fn folders(&self) -> Folders {
        let Self { images, masks, labels, .. } = self;
        Folders { images: images.clone(), masks: masks.clone(), labels: labels.clone() }
    }

    pub fn open(&self) -> Result<Dataset> {
        match &self.data {
            Some(root) => Dataset::open(root, &self.folders()),
            None => Ok(Dataset::generated()),
        }
    }
}

#[derive(clap::Args)]
pub struct SplitFlags {
    /// 0 trains on the 1st, 3rd, 5th... image by name; 1 swaps the halves [default: 0]
    #[arg(long, value_name = "0|1", help_heading = "Data")]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=1))]
    fold: Option<u8>,
    /// Train on the images whose names, without extension, match; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Data")]
    train: Vec<String>,
}

impl SplitFlags {
    /// `None` if neither flag was given.
    pub fn rule(&self) -> Option<SplitRule> {
        let given = self.fold.is_some() || !self.train.is_empty();
        given.then(|| SplitRule { fold: self.fold.unwrap_or(0), train: self.train.clone() })
    }
}

#[derive(clap::Args)]
pub struct SeedFlag {
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(clap::Args)]
pub struct ReadingFlags {
    /// Use red, green and blue instead of intensity
    #[arg(long, alias = "colour", help_heading = "Settings")]
    color: bool,
    /// The value of white in 16-bit and float files [default: from the brightest value]
    #[arg(long, value_name = "VALUE", help_heading = "Settings")]
    white: Option<f64>,
}

impl ReadingFlags {
    pub fn overrides(&self) -> Overrides {
        Overrides { color: self.color, white: self.white, ..Overrides::default() }
    }
}

#[derive(clap::Args)]
pub struct SettingsFlags {
    /// The width of the Gaussian smoothing, in pixels [default: the rule's; 0.5 in fh]
    #[arg(long, allow_negative_numbers = true, help_heading = "Settings")]
    sigma: Option<f64>,
    /// A greater scale gives larger segments [default: the rule's; 1000 in fh]
    #[arg(long, allow_negative_numbers = true, help_heading = "Settings")]
    scale: Option<f64>,
    /// Smaller segments are joined to a neighbour [default: the rule's; 20 in fh]
    #[arg(long, value_name = "PIXELS", help_heading = "Settings")]
    min_size: Option<usize>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl SettingsFlags {
    pub fn overrides(&self) -> Overrides {
        let Self { sigma, scale, min_size, .. } = *self;
        Overrides { sigma, scale, min_size, ..self.reading.overrides() }
    }
}
