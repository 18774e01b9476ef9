//! Images, ground truth, splits and scores.
//!
//! ```
//! use evoseg::data::{Dataset, Reading, Scores, SplitRule};
//!
//! let data = Dataset::generated();
//! let split = data.split(&SplitRule::default())?;
//! let samples = data.load(&split.train[..2], Reading::default())?;
//! let truth = &samples[0].truth;
//! assert_eq!(Scores::of(truth, truth).f, 1.0);
//! # Ok::<(), evoseg::Error>(())
//! ```

mod dataset;
mod decode;
mod decode_tiff;
mod generate;
mod layout;
mod metric;
mod outputs;
mod parallel;
mod pixels;
mod raster;
mod sample;
pub mod scores;
mod split;
mod truth;
mod write;

pub use dataset::Dataset;
pub use decode::{MAX_FILE_BYTES, MAX_PIXELS};
pub use layout::{Folders, list_images};
pub use metric::Metric;
pub use outputs::{check_outputs, write_output};
pub use parallel::{each_in_parallel, in_parallel};
pub use pixels::Reading;
pub use raster::{Image, Labels};
pub use sample::{Sample, SampleId};
pub use scores::{Overlap, Scores};
pub use split::{Split, SplitRule};
pub use write::{LabelFormat, picture_png};
