//! The keys of a spec file.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::data::{Folders, Metric, SplitRule};
use crate::dsl;
use crate::method::Overrides;
use crate::search::Strategy;
use crate::segment::Settings;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Keys {
    /// The `.sml` file whose `f` is the starting point.
    pub program: String,
    /// The constructors, constants and functions that the search may use.
    pub functions: Vec<String>,
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub search: SearchKeys,
    pub images: Option<Images>,
    pub cases: Option<Cases>,
}

/// A run ends at the first of these that it meets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Budget {
    #[serde(default, with = "humantime_serde")]
    pub time: Option<Duration>,
    pub evaluations: Option<u64>,
    /// A training score that is good enough.
    pub target: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SearchKeys {
    pub seed: u64,
    pub breadth: u64,
    pub bit_cost: f64,
    /// Expressions over the parameters of `f` that cost as little as a variable.
    pub phrases: Vec<String>,
}

impl Default for SearchKeys {
    fn default() -> Self {
        let Strategy { seed, breadth, bit_cost } = Strategy::default();
        Self { seed, breadth, bit_cost, phrases: vec![] }
    }
}

impl SearchKeys {
    pub fn strategy(&self) -> Strategy {
        Strategy { seed: self.seed, breadth: self.breadth, bit_cost: self.bit_cost }
    }
}

/// A merge rule, scored on labelled images.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Images {
    /// Without it, the images are generated.
    pub data: Option<PathBuf>,
    pub images: Option<PathBuf>,
    pub masks: Option<PathBuf>,
    pub labels: Option<PathBuf>,
    pub fold: u8,
    pub train: Vec<String>,
    pub score: Metric,
    /// Parameters to add to the rule: `Mean` adds `MeanA` and `MeanB`.
    pub cues: Vec<String>,
    /// These five replace the settings in the program's own header.
    pub sigma: Option<f64>,
    pub scale: Option<f64>,
    pub min_size: Option<usize>,
    pub color: bool,
    pub white: Option<f64>,
    /// Whether the search starts from the settings that suit the training images. A sigma or a
    /// minimum size that is given above stays.
    pub tune: bool,
    /// Those settings. A run records them here, in its own copy of the spec.
    pub tuned: Option<Tuned>,
    /// How many altered copies of training images select programs. With 0, the images do.
    pub copies: usize,
}

impl Default for Images {
    fn default() -> Self {
        Self {
            data: None,
            images: None,
            masks: None,
            labels: None,
            fold: 0,
            train: vec![],
            score: Metric::F,
            cues: vec![],
            sigma: None,
            scale: None,
            min_size: None,
            color: false,
            white: None,
            tune: true,
            tuned: None,
            copies: 200,
        }
    }
}

impl Images {
    pub fn folders(&self) -> Folders {
        Folders {
            images: self.images.clone(),
            masks: self.masks.clone(),
            labels: self.labels.clone(),
        }
    }

    pub fn split_rule(&self) -> SplitRule {
        SplitRule { fold: self.fold, train: self.train.clone() }
    }

    pub fn overrides(&self) -> Overrides {
        let Self { sigma, scale, min_size, color, white, .. } = *self;
        Overrides { sigma, scale, min_size, color, white }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Tuned {
    pub sigma: f64,
    pub scale: f64,
    pub min_size: usize,
}

impl Tuned {
    pub fn of(Settings { sigma, scale, min_size, .. }: Settings) -> Self {
        Self { sigma, scale, min_size }
    }

    pub fn applied_to(self, settings: Settings) -> Settings {
        Settings { sigma: self.sigma, scale: self.scale, min_size: self.min_size, ..settings }
    }
}

/// A function, scored on examples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Cases {
    /// A function of the program that grades an output, in place of comparing it.
    pub judge: Option<String>,
    /// The column of a table that holds the outputs.
    pub output: Option<String>,
    /// How far a real may be from the expected one, and still be right.
    pub tolerance: Option<f64>,
    pub recursion: Option<bool>,
    pub max_steps: Option<u64>,
    pub max_heap: Option<u64>,
    pub max_depth: Option<u64>,
    #[serde(default)]
    pub train: Vec<Case>,
    #[serde(default)]
    pub test: Vec<Case>,
    /// CSV files of further cases.
    pub train_table: Option<String>,
    pub test_table: Option<String>,
}

impl Cases {
    pub fn limits(&self) -> dsl::Limits {
        let usual = dsl::Limits::default();
        dsl::Limits {
            steps: self.max_steps.unwrap_or(usual.steps),
            heap: self.max_heap.unwrap_or(usual.heap),
            depth: self.max_depth.unwrap_or(usual.depth),
        }
    }
}

/// Values of the language, as strings. TOML's own numbers, bools and arrays read as they print.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub input: toml::Value,
    pub output: Option<toml::Value>,
}
