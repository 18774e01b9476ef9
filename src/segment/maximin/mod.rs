//! Connected Component and Watershed Cut segmenters, learnt on the Rand error.
//!
//! An image becomes a graph of super-pixels ([`Extractor`]), and a linear function scores its
//! edges. A [`Segmenter`] turns scores into [`Affinities`], and the segments are the components
//! that the edges above a threshold leave. To learn the function, Kruskal's algorithm finds which
//! edge decides each pair of pixels ([`Tree`]), and [`Pegasos`] descends the loss of those pairs.
//! Equation numbers are those of the maximin paper; `docs/learned.md` describes the method.
//!
//! ```
//! use evoseg::data::{Dataset, Reading, Scores};
//! use evoseg::segment::maximin::{Learner, Options, learn};
//!
//! let samples = Dataset::generated().load(&[0, 1], Reading::default())?;
//! let options = Options { iterations: 50, ..Options::new(Learner::Cc) };
//! let model = learn(&samples[..1], Reading::default(), &options, |_progress| {})?;
//! let segments = model.segment(&samples[1].image);
//! println!("Rand error {:.3}", Scores::of(&segments, &samples[1].truth).rand_error);
//! # Ok::<(), evoseg::Error>(())
//! ```

mod affinity;
mod features;
mod file;
mod filters;
mod graph;
mod kruskal;
mod learn;
mod model;
mod options;
mod pegasos;
mod roc;
mod superpixels;
mod svm;

pub use affinity::{Affinities, Segmenter, scores};
pub use features::{Extractor, FEATURES, Features, RegionGraph, Standardiser};
pub use filters::{Code, FILTERS, FilterBank, PATCH_SIDE};
pub use graph::Graph;
pub use kruskal::{LabelCounts, Pairs, Tree, TreeEdge};
pub use learn::{Progress, Stage, learn};
pub use model::Model;
pub use options::{Learner, Options, Regularisation};
pub use pegasos::{Example, Pegasos};
pub use roc::{RocPoint, best_threshold, roc_curve};
pub use superpixels::{gradient_magnitude, watershed_by_area};
pub use svm::linear_svm;
