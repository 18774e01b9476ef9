//! The choice of one score to evolve or to tune for.

use serde::{Deserialize, Serialize};

use super::Scores;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    #[default]
    F,
    #[serde(alias = "rand-f")]
    RandF,
    #[serde(alias = "rand-error")]
    RandError,
}

impl Metric {
    pub fn name(self) -> &'static str {
        match self {
            Self::F => "F",
            Self::RandF => "Rand F",
            Self::RandError => "Rand error",
        }
    }

    pub fn of(self, scores: &Scores) -> f64 {
        match self {
            Self::F => scores.f,
            Self::RandF => scores.rand_f,
            Self::RandError => scores.rand_error,
        }
    }

    pub fn lower_is_better(self) -> bool {
        self == Self::RandError
    }

    /// A score of this kind on a scale from 0, the worst, to 1.
    pub fn merit(self, score: f64) -> f64 {
        if self.lower_is_better() { 1.0 - score } else { score }
    }
}
