//! What to learn, and how.

use std::fmt;
use std::str::FromStr;

use super::affinity::Segmenter;
use crate::segment::Settings;
use crate::{Error, Result};

/// A learning method, with the segmenter that it trains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Learner {
    /// Connected Components, trained on the Rand loss.
    Cc,
    /// Watershed Cuts, trained on the Rand loss.
    Wc,
    /// Connected Components, with an SVM on single edges and the threshold of least Rand error.
    Iid,
    /// The same SVM, with its own threshold.
    IidUntuned,
}

/// The weight lambda of the term lambda / 2 |w|^2 in the loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Regularisation {
    /// The learner's [`Learner::usual_lambda`].
    Usual,
    Fixed(f64),
    /// The one of [`Self::CANDIDATES`] that does best on a held-out part of the training images.
    Validated,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    pub learner: Learner,
    pub regularisation: Regularisation,
    /// The number of Pegasos steps.
    pub iterations: usize,
    /// The number of images in each step. With fewer training images than this, and fewer than
    /// four, shrunk copies make up the number.
    pub batch: usize,
    /// The smoothing before the gradient is taken.
    pub sigma: f64,
    /// The fewest pixels in a super-pixel.
    pub min_area: u32,
    pub seed: u64,
}

impl Learner {
    pub const ALL: [Self; 4] = [Self::Cc, Self::Wc, Self::Iid, Self::IidUntuned];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cc => "cc",
            Self::Wc => "wc",
            Self::Iid => "iid",
            Self::IidUntuned => "iid-untuned",
        }
    }

    pub fn usual_lambda(self) -> f64 {
        if self == Self::Wc { 0.003 } else { 0.001 }
    }

    pub fn segmenter(self) -> Segmenter {
        match self {
            Self::Wc => Segmenter::WatershedCuts,
            Self::Cc | Self::Iid | Self::IidUntuned => Segmenter::ConnectedComponents,
        }
    }
}

impl fmt::Display for Learner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Learner {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|learner| learner.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::Usage(format!("there is no learner `{name}`: choose one of {names}"))
        })
    }
}

impl Regularisation {
    pub const CANDIDATES: [f64; 4] = [0.1, 0.01, 0.001, 0.0001];
}

impl Options {
    /// The default settings, chosen by cross-validation inside training images. They differ in
    /// `learner` only, so one set of options can serve several learners.
    pub fn new(learner: Learner) -> Self {
        Self {
            learner,
            regularisation: Regularisation::Usual,
            iterations: 1000,
            batch: 8,
            sigma: 1.0,
            min_area: 8,
            seed: 0,
        }
    }

    pub fn validate(&self) -> Result<()> {
        Settings { sigma: self.sigma, ..Settings::default() }.validate()?;
        if let Regularisation::Fixed(lambda) = self.regularisation
            && !(1e-12..=1e6).contains(&lambda)
        {
            return Err(Error::Usage(format!("lambda must be from 1e-12 to 1e6, but is {lambda}")));
        }
        if self.batch == 0 {
            return Err(Error::Usage("a batch must hold at least one image".into()));
        }
        Ok(())
    }
}
