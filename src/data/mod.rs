//! Images, ground truth, splits and scores.

mod raster;

pub use raster::{Image, Labels};
