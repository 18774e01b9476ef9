//! A segmenter that a user names: a built-in rule, a program file, a run or one of its programs,
//! or a model file.

pub mod batch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::data::{Dataset, Image, Labels, Reading, SampleId};
use crate::segment::maximin::{Learner, Model};
use crate::segment::{MergeRule, Settings};
use crate::spec::Source;
use crate::{Error, Result};

/// The winner, in a run folder.
pub const BEST_PROGRAM: &str = "best.sml";
/// The scores and the training images, in a run folder.
pub const SUMMARY: &str = "summary.json";

/// A segmenter with all that it needs to run.
#[derive(Clone)]
pub struct Method {
    /// As the user gave it.
    pub name: String,
    pub segmenter: Segmenter,
    /// The images that a run or a model learnt from. It is empty if there is no record.
    pub trained_on: Vec<SampleId>,
    /// The files that it was read from.
    pub files: Vec<PathBuf>,
}

#[derive(Clone)]
pub enum Segmenter {
    Rule(MergeRule),
    Model(Arc<Model>, Reading),
}

/// Settings that replace a method's own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Overrides {
    pub sigma: Option<f64>,
    pub scale: Option<f64>,
    pub min_size: Option<usize>,
    /// `false` leaves the method's own colour mode.
    pub color: bool,
    pub white: Option<f64>,
}

impl Overrides {
    pub fn apply(&self, own: Settings) -> Result<Settings> {
        let settings = Settings {
            sigma: self.sigma.unwrap_or(own.sigma),
            scale: self.scale.unwrap_or(own.scale),
            min_size: self.min_size.unwrap_or(own.min_size),
            color: self.color || own.color,
            white: self.white.or(own.white),
        };
        settings.validate()?;
        Ok(settings)
    }

    /// How to read the training images of a new model. Unless white is given, they decide it.
    pub fn reading_for(&self, data: &Dataset, train: &[usize]) -> Result<Reading> {
        let Settings { color, white, .. } = self.apply(Settings::default())?;
        Ok(Reading { color, white: if white.is_some() { white } else { data.white(train)? } })
    }
}

impl Method {
    /// A built-in name comes first, so a file called `fh` is reached as `./fh`.
    pub fn resolve(method: &Path) -> Result<Self> {
        let name = method.to_string_lossy().into_owned();
        let is_built_in = MergeRule::BUILT_IN.iter().any(|rule| rule.0 == name);
        if !is_built_in && Model::is_model_file(method) {
            let model = Model::load(method)?;
            return Ok(Self { files: vec![method.into()], ..Self::from_model(name, model) });
        }
        if name.parse::<Learner>().is_ok() && !method.exists() {
            let cause = format!("must be learnt first: run `evoseg learn {name} --out MODEL`");
            return Err(Error::input(method, cause));
        }
        let (source, origin) = Source::locate(method)?;
        let (trained_on, rule) = (origin.trained_on()?, source.rule()?);
        Ok(Self { trained_on, files: origin.files, ..Self::from_rule(name, rule) })
    }

    pub fn from_rule(name: String, rule: MergeRule) -> Self {
        Self { name, segmenter: Segmenter::Rule(rule), trained_on: Vec::new(), files: Vec::new() }
    }

    pub fn from_model(name: String, model: Model) -> Self {
        let (trained_on, reading) = (model.trained_on().to_vec(), model.reading());
        let segmenter = Segmenter::Model(Arc::new(model), reading);
        Self { name, segmenter, trained_on, files: Vec::new() }
    }

    /// Replaces settings. A model refuses all but white, since it was learnt with the others.
    pub fn with(mut self, overrides: &Overrides) -> Result<Self> {
        match &mut self.segmenter {
            Segmenter::Rule(rule) => {
                *rule = rule.clone().with_settings(overrides.apply(*rule.settings())?)?
            }
            Segmenter::Model(_, reading) => {
                let Overrides { sigma, scale, min_size, color, .. } = *overrides;
                if sigma.is_some() || scale.is_some() || min_size.is_some() {
                    let cause = "is a learned model; --sigma, --scale and --min-size are for rules";
                    return Err(Error::input(self.name, cause));
                }
                if color && !reading.color {
                    return Err(Error::input(self.name, "was learnt without --color"));
                }
                reading.white = overrides.apply(Settings::default())?.white.or(reading.white);
            }
        }
        Ok(self)
    }

    /// A rule's settings.
    pub fn settings(&self) -> Option<Settings> {
        match &self.segmenter {
            Segmenter::Rule(rule) => Some(*rule.settings()),
            Segmenter::Model(..) => None,
        }
    }

    /// How to read the images for [`Self::segment`].
    pub fn reading(&self) -> Reading {
        match &self.segmenter {
            Segmenter::Rule(rule) => {
                Reading { color: rule.settings().color, white: rule.settings().white }
            }
            Segmenter::Model(_, reading) => *reading,
        }
    }

    /// Fails only if a rule does, as on a hole or a step limit.
    pub fn segment(&self, image: &Image) -> Result<Labels> {
        match &self.segmenter {
            Segmenter::Rule(rule) => {
                rule.segment(image).map_err(|cause| Error::input(&self.name, cause))
            }
            Segmenter::Model(model, _) => Ok(model.segment(image)),
        }
    }
}
