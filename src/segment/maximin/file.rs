//! The model file. Its types are the format, so a change to them needs a new version.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::features::{Extractor, Standardiser};
use super::filters::FilterBank;
use super::model::Model;
use crate::data::{Reading, SampleId};
use crate::sealed::{Format, Unsealable};
use crate::{Error, Result};

const FORMAT: Format<{ 64 << 20 }> = Format { name: "model", magic: *b"\x89EVOSEGM", version: 1 };

#[derive(Serialize, Deserialize)]
struct ModelV1 {
    learner: String,
    color: bool,
    white: Option<f64>,
    /// Each training image's name and fingerprint.
    trained_on: Vec<(String, String)>,
    lambda: f64,
    training_error: f64,
    sigma: f64,
    min_area: u32,
    taps: Vec<[f32; 8]>,
    means: [f32; 22],
    factors: [f32; 22],
    weights: [f32; 22],
    threshold: f32,
}

impl Model {
    /// Whether the file at `path` starts as a model does. It may still be damaged.
    pub fn is_model_file(path: &Path) -> bool {
        FORMAT.recognises(path)
    }

    pub fn load(path: &Path) -> Result<Self> {
        FORMAT.read::<ModelV1>(path)?.into_model().map_err(|cause| Error::input(path, cause))
    }

    /// Replaces the file at `path`, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        FORMAT.write(path, &ModelV1::of(self))
    }
}

impl ModelV1 {
    fn of(model: &Model) -> Self {
        let ids = model.trained_on.iter().cloned();
        Self {
            learner: model.learner.name().into(),
            color: model.reading.color,
            white: model.reading.white,
            trained_on: ids.map(|id| (id.name, id.fingerprint)).collect(),
            lambda: model.lambda,
            training_error: model.training_error,
            sigma: model.extractor.sigma,
            min_area: model.extractor.min_area,
            taps: model.extractor.filters.taps.clone(),
            means: model.standardiser.means,
            factors: model.standardiser.factors,
            weights: model.weights,
            threshold: model.threshold,
        }
    }

    fn into_model(self) -> Result<Model, Unsealable> {
        let Self { color, white, sigma, min_area, taps, means, factors, .. } = self;
        let ids = self.trained_on.into_iter();
        let model = Model {
            learner: self.learner.parse().map_err(|cause| FORMAT.damaged(cause))?,
            reading: Reading { color, white },
            trained_on: ids.map(|(name, fingerprint)| SampleId { name, fingerprint }).collect(),
            lambda: self.lambda,
            training_error: self.training_error,
            extractor: Extractor { sigma, min_area, filters: FilterBank { taps } },
            standardiser: Standardiser { means, factors },
            weights: self.weights,
            threshold: self.threshold,
        };
        model.fault().map_or(Ok(model), |fault| Err(FORMAT.damaged(fault)))
    }
}
