//! The results of a comparison. As JSON, they are the output of `evoseg bench --json`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::statistics::margin;
use super::{Outcome, Part, Plan, Protocol};
use crate::data::scores::mean;
use crate::data::{Metric, Scores};
use crate::method::Method;
use crate::segment::Settings;

/// It displays as a table.
#[derive(Serialize)]
pub struct Comparison {
    /// The part that each method's `mean` and `images` cover.
    pub split: Part,
    pub rotation: bool,
    pub quarter: bool,
    pub tuned_for: Option<Metric>,
    pub methods: Vec<MethodResult>,
}

#[derive(Serialize)]
pub struct MethodResult {
    pub name: String,
    pub mean: Scores,
    /// Each part that was scored and has images.
    pub splits: BTreeMap<Part, Summary>,
    /// A rule's settings in each round. A model has none.
    pub settings: Vec<Settings>,
    pub images: Vec<ImageResult>,
    /// The method as it was learnt or tuned in each round, to draw its segments or its ROC curve.
    #[serde(skip)]
    pub fitted: Vec<Method>,
}

/// A method's results on one part of the data set.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub images: usize,
    pub mean: Scores,
    pub seconds_per_image: f64,
    /// From the first method, which itself has none.
    pub difference: Option<Difference>,
}

/// The mean of the differences image by image, and its paired confidence interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    pub mean: Scores,
    /// The interval is `mean` plus or minus this. One image gives none.
    pub margin: Option<Scores>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ImageResult {
    pub name: String,
    pub split: Part,
    /// In a rotation, this round's training image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trained_on: Option<String>,
    pub segments: usize,
    #[serde(flatten)]
    pub scores: Scores,
    /// The time to segment the image, without reading or scoring it.
    pub seconds: f64,
    /// Why the rule gave no segments, if so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl Comparison {
    pub(super) fn new(plan: &Plan, outcomes: Vec<Outcome>) -> Self {
        let scored = [Part::Train, Part::Test, Part::All];
        let scored = if plan.part == Part::Train { &scored[..1] } else { &scored };
        let result = |(position, Outcome { fitted, images }): (usize, &Outcome)| {
            let baseline = (position > 0).then_some(&outcomes[0].images[..]);
            let summary = |&part| Some((part, Summary::new(part, images, baseline)?));
            let splits: BTreeMap<_, _> = scored.iter().filter_map(summary).collect();
            warn_of_failures(&fitted[0].name, images);
            MethodResult {
                name: fitted[0].name.clone(),
                mean: splits[&plan.part].mean,
                splits,
                settings: fitted.iter().filter_map(Method::settings).collect(),
                images: in_part(images, plan.part).cloned().collect(),
                fitted: fitted.clone(),
            }
        };
        Self {
            split: plan.part,
            rotation: plan.protocol == Protocol::Rotation,
            quarter: plan.quarter,
            tuned_for: plan.tune_scale,
            methods: outcomes.iter().enumerate().map(result).collect(),
        }
    }
}

impl Summary {
    fn new(part: Part, images: &[ImageResult], baseline: Option<&[ImageResult]>) -> Option<Self> {
        let results: Vec<_> = in_part(images, part).collect();
        let by_image = mean_by_image(images, part);
        (!results.is_empty()).then(|| Self {
            images: by_image.len(),
            mean: Scores::from_fn(|score| mean(&results, |image| score(&image.scores))),
            seconds_per_image: mean(&results, |image| image.seconds),
            difference: baseline
                .map(|first| Difference::new(&by_image, &mean_by_image(first, part))),
        })
    }
}

impl Difference {
    fn new(method: &[Scores], baseline: &[Scores]) -> Self {
        let gaps = |score: fn(&Scores) -> f64| -> Vec<f64> {
            method.iter().zip(baseline).map(|(own, base)| score(own) - score(base)).collect()
        };
        Self {
            mean: Scores::from_fn(|score| mean(&gaps(score), |&gap| gap)),
            margin: (method.len() > 1).then(|| Scores::from_fn(|score| margin(&gaps(score)))),
        }
    }
}

fn in_part(images: &[ImageResult], part: Part) -> impl Iterator<Item = &ImageResult> {
    images.iter().filter(move |image| part.includes(image.split))
}

/// A rotation scores each image many times. Those scores are not independent, so they count once.
fn mean_by_image(images: &[ImageResult], part: Part) -> Vec<Scores> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    in_part(images, part)
        .for_each(|image| groups.entry(&image.name).or_default().push(image.scores));
    groups.values().map(|scores| Scores::mean(scores)).collect()
}

fn warn_of_failures(method: &str, images: &[ImageResult]) {
    let mut failures =
        images.iter().filter_map(|image| Some((&image.name, image.failure.as_ref()?)));
    if let Some((image, cause)) = failures.next() {
        let count = failures.count() + 1;
        tracing::warn!("{method} scores worst on {count} images, such as {image}: {cause}");
    }
}
