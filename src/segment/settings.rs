//! What a segmentation depends on besides the image and the rule.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The defaults are the paper's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The width of the Gaussian smoothing, in pixels. 0 means none.
    pub sigma: f64,
    /// What the rule's state starts from. In `fh`, a greater scale gives larger segments.
    pub scale: f64,
    /// A segment with fewer pixels is joined to a neighbour.
    #[serde(alias = "min_size")]
    pub min_size: usize,
    /// Whether edges weigh the distance in RGB, and not the difference in intensity.
    pub color: bool,
    /// The value in a 16-bit or float file that is scaled to 255. If absent, each image gives it.
    pub white: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { sigma: 0.5, scale: 1000.0, min_size: 20, color: false, white: None }
    }
}

impl Settings {
    /// Smoothing takes time in proportion to sigma.
    pub const MAX_SIGMA: f64 = 100.0;

    /// Refuses a sigma outside 0 to [`Self::MAX_SIGMA`], a negative scale, a white that is not
    /// positive, and anything that is not finite.
    pub fn validate(&self) -> Result<()> {
        let Self { sigma, scale, white, .. } = *self;
        let fault = if !(0.0..=Self::MAX_SIGMA).contains(&sigma) {
            format!("sigma must be from 0 to {}, but is {sigma}", Self::MAX_SIGMA)
        } else if !(0.0..f64::INFINITY).contains(&scale) {
            format!("scale must be finite and at least 0, but is {scale}")
        } else if let Some(white) = white.filter(|white| !(white.is_finite() && *white > 0.0)) {
            format!("white must be finite and above 0, but is {white}")
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault))
    }
}
