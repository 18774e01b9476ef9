//! A learned segmenter.

use std::borrow::Cow;

use rayon::prelude::*;

use super::affinity::{Affinities, scores};
use super::features::{Extractor, Features, RegionGraph, Standardiser};
use super::filters::PATCH_SIDE;
use super::graph::Graph;
use super::kruskal::{LabelCounts, Tree};
use super::options::Learner;
use super::roc::{RocPoint, roc_curve};
use crate::data::{Image, Labels, Reading, Sample, SampleId};
use crate::segment::Settings;

/// All that is needed to segment an image, and a record of how it was learnt.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(super) learner: Learner,
    pub(super) reading: Reading,
    pub(super) trained_on: Vec<SampleId>,
    pub(super) lambda: f64,
    pub(super) training_error: f64,
    pub(super) extractor: Extractor,
    pub(super) standardiser: Standardiser,
    pub(super) weights: Features,
    pub(super) threshold: f32,
}

impl Model {
    /// Segments an image, which is best read with [`Self::reading`]. One in the other colour mode
    /// is converted.
    pub fn segment(&self, image: &Image) -> Labels {
        let (mut labels, graph, affinities) = self.weighted_graph(image);
        let (segment_of, count) = graph.components(&affinities, self.threshold);
        labels.ids.iter_mut().for_each(|id| *id = segment_of[*id as usize]);
        Labels { count, ..labels }
    }

    /// The result of Algorithm 1 on a sample, which gives its Rand error at any threshold.
    pub fn tree(&self, sample: &Sample) -> Tree {
        let (regions, graph, affinities) = self.weighted_graph(&sample.image);
        Tree::new(&graph, &affinities, &LabelCounts::of_regions(&regions, &sample.truth))
    }

    /// The ROC curve over the pixel pairs of `samples`.
    pub fn roc_curve(&self, samples: &[Sample]) -> Vec<RocPoint> {
        roc_curve(&samples.par_iter().map(|sample| self.tree(sample)).collect::<Vec<_>>())
    }

    pub fn learner(&self) -> Learner {
        self.learner
    }

    /// The colour mode and the white level of the training images.
    pub fn reading(&self) -> Reading {
        self.reading
    }

    pub fn trained_on(&self) -> &[SampleId] {
        &self.trained_on
    }

    /// The regularisation that was set or chosen.
    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// The mean Rand error on the training images.
    pub fn training_error(&self) -> f64 {
        self.training_error
    }

    /// The weights of the standardised features.
    pub fn weights(&self) -> &Features {
        &self.weights
    }

    /// Edges with an affinity above this join their ends.
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    pub(super) fn planes(reading: Reading) -> usize {
        if reading.color { 3 } else { 1 }
    }

    /// Why the model cannot be used, if so.
    pub(super) fn fault(&self) -> Option<String> {
        let Self { extractor, standardiser, reading, .. } = self;
        let (sigma, white) = (extractor.sigma, reading.white);
        let taps = &extractor.filters.taps;
        let Standardiser { means, factors } = standardiser;
        let numbers =
            [taps.as_flattened(), means, factors, &self.weights, &[self.threshold]].concat();
        if let Err(fault) = (Settings { sigma, white, ..Settings::default() }).validate() {
            Some(fault.to_string())
        } else if taps.len() != Self::planes(*reading) * PATCH_SIDE * PATCH_SIDE {
            Some("the filters do not fit the colour mode".into())
        } else if !numbers.iter().all(|number| number.is_finite()) {
            Some("a parameter is not finite".into())
        } else {
            None
        }
    }

    /// The super-pixels, their graph, and the affinities of its edges.
    fn weighted_graph(&self, image: &Image) -> (Labels, Graph, Vec<f32>) {
        let RegionGraph { regions, graph, mut features } =
            self.extractor.region_graph(&self.in_own_color_mode(image));
        self.standardiser.apply(&mut features);
        let scores = scores(&features, &self.weights);
        let affinities = Affinities::new(self.learner.segmenter(), &graph, scores);
        (regions, graph, affinities.values)
    }

    fn in_own_color_mode<'a>(&self, image: &'a Image) -> Cow<'a, Image> {
        let planes = Self::planes(self.reading);
        if image.planes.len() == planes {
            return Cow::Borrowed(image);
        }
        let intensity = (0..image.width * image.height).map(|pixel| image.intensity(pixel));
        Cow::Owned(Image { planes: vec![intensity.collect(); planes], ..*image })
    }
}
