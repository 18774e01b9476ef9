//! A comparison as a page: its table, each image's scores, ROC curves and a gallery.

use serde_json::{Value, json};

use super::{Comparison, ImageResult, MethodResult, Part, Plan};
use crate::Result;
use crate::data::{Dataset, in_parallel};
use crate::method::{Method, Segmenter};
use crate::report::gallery::{Row, Shown, scatter};
use crate::report::page::page;
use crate::report::plot::{Plot, Point, Series, Style, thinned};
use crate::segment::maximin::{RocPoint, roc_curve};

/// Rows of the gallery times methods.
const MOST_RESULTS: usize = 320;
const MOST_DOTS: usize = 1000;
const MOST_ROC_IMAGES: usize = 50;
/// A point of a ROC curve is drawn if it is this far from the one before.
const ROC_STEP: f64 = 0.002;

impl Comparison {
    /// One self-contained HTML file. `data` and `plan` are those that the comparison was made with.
    pub fn page(&self, data: &Dataset, plan: &Plan) -> Result<String> {
        let (first, others) = (&self.methods[0], &self.methods[1..]);
        let group = |method: &'_ MethodResult| {
            let pairs = first.images.iter().zip(&method.images);
            let dots = pairs.map(|(base, own)| (base.name.as_str(), [base.scores.f, own.scores.f]));
            (method.name.clone(), thinned(dots.collect(), MOST_DOTS))
        };
        let labels = [format!("F of {}", first.name), "F".into()];
        let names = Vec::from_iter(self.methods.iter().map(|method| method.name.as_str()));
        let context = json!({
            "title": names.join(", "),
            "methods": names,
            "table": self.rows(),
            "notes": self.notes(),
            "split": self.split,
            "scatter": (!others.is_empty()).then(|| scatter(labels, others.iter().map(group).collect()).layout()),
            "roc": self.roc_curves(data, plan)?,
            "rows": self.gallery(data, plan)?,
            "all_images": first.splits[&self.split].images,
        });
        Ok(page(include_str!("../report/templates/bench.html"), &context))
    }

    /// In a rotation, those of the first round.
    fn roc_curves(&self, data: &Dataset, plan: &Plan) -> Result<Option<Value>> {
        let mut series = vec![];
        for MethodResult { name, fitted, images, .. } in &self.methods {
            let Segmenter::Model(model, reading) = &fitted[round(data, &images[0])].segmenter
            else {
                continue;
            };
            let same_round = images.iter().filter(|image| image.trained_on == images[0].trained_on);
            let trees = in_parallel(&thinned(same_round.collect(), MOST_ROC_IMAGES), |image| {
                Ok(model.tree(&plan.sample(data, position(data, &image.name), *reading)?))
            })?;
            let point = |p: &RocPoint| Point {
                x: p.false_alarm_rate,
                y: p.detection_rate,
                title: String::new(),
                program: None,
            };
            let mut points: Vec<_> = roc_curve(&trees).iter().map(point).collect();
            points.dedup_by(|next, kept| next.x - kept.x + next.y - kept.y < ROC_STEP);
            series.push(Series { name: name.clone(), style: Style::Line, points });
        }
        let (x_label, y_label) = ("false alarm rate".into(), "detection rate".into());
        Ok((!series.is_empty())
            .then(|| Plot { x_label, y_label, is_square: true, series }.layout()))
    }

    /// Of too many images, it takes an even sample from the greatest loss to the greatest gain.
    fn gallery(&self, data: &Dataset, plan: &Plan) -> Result<Vec<Row>> {
        let (first, last) = (&self.methods[0].images, &self.methods[self.methods.len() - 1].images);
        let mut chosen = Vec::from_iter(0..first.len());
        // A rotation has an image once in each round, and one of its test rounds is shown.
        chosen.sort_by_key(|&index| (&first[index].name, first[index].split != Part::Test));
        chosen.dedup_by_key(|index| &first[*index].name);
        let gain = |index: usize| last[index].scores.f - first[index].scores.f;
        chosen.sort_by(|&a, &b| gain(a).total_cmp(&gain(b)));
        in_parallel(&thinned(chosen, (MOST_RESULTS / self.methods.len()).max(2)), |&index| {
            let image = &first[index];
            let read = |reading| plan.sample(data, position(data, &image.name), reading);
            let methods =
                Vec::from_iter(self.methods.iter().map(|m| &m.fitted[round(data, image)]));
            let (reading, sample) = (methods[0].reading(), read(methods[0].reading())?);
            let shown = |(method, results): (&&Method, &MethodResult)| {
                let own = method.reading();
                let other = (own != reading).then(|| read(own)).transpose()?;
                let segments = method.segment(&other.as_ref().unwrap_or(&sample).image).ok();
                Shown::new(segments.as_ref(), &sample.truth, results.images[index].scores.f)
            };
            let results = methods.iter().zip(&self.methods).map(shown).collect::<Result<_>>()?;
            Row::new(&sample, image.split.name(), results, 1.0)
        })
    }
}

/// The round in which an image got this result.
fn round(data: &Dataset, image: &ImageResult) -> usize {
    image.trained_on.as_ref().map_or(0, |name| position(data, name))
}

fn position(data: &Dataset, name: &str) -> usize {
    data.names().iter().position(|own| own == name).expect("the results are from this data set")
}
