//! A comparison as a table of text, and as CSV.

use std::fmt;

use serde::Serialize;

use super::{CONFIDENCE, Comparison, Difference, MethodResult, Part, Summary};
use crate::Result;
use crate::data::Scores;
use crate::report::table::{aligned, csv, csv_text};

const SCORES: [&str; 10] = [
    "split",
    "method",
    "images",
    "precision",
    "recall",
    "F",
    "Rand error",
    "Rand F",
    "object Rand F",
    "ms/image",
];
const DIFFERENCES: [&str; 2] = ["F difference", "Rand error difference"];

impl Comparison {
    /// One row for each method and image.
    pub fn csv(&self) -> Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Key {
            image: String,
            method: String,
            split: Part,
            #[serde(skip_serializing_if = "Option::is_none")]
            trained_on: Option<String>,
            segments: usize,
            seconds: f64,
        }
        csv(self.methods.iter().flat_map(|method| {
            method.images.iter().map(|image| {
                let key = Key {
                    image: csv_text(&image.name),
                    method: csv_text(&method.name),
                    split: image.split,
                    trained_on: image.trained_on.as_deref().map(csv_text),
                    segments: image.segments,
                    seconds: image.seconds,
                };
                (key, image.scores)
            })
        }))
    }

    /// The table's cells, with the headings first.
    pub(super) fn rows(&self) -> Vec<Vec<String>> {
        let differences = if self.methods.len() > 1 { &DIFFERENCES[..] } else { &[] };
        let mut rows = vec![SCORES.iter().chain(differences).map(|&name| name.into()).collect()];
        let mut parts = [Part::Train, Part::Test, Part::All];
        parts.sort_by_key(|&part| part != self.split);
        for part in parts {
            let row =
                |method: &MethodResult| Some(row(part, &method.name, method.splits.get(&part)?));
            rows.extend(self.methods.iter().filter_map(row));
        }
        rows
    }

    /// The sentences under the table.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = vec![];
        if let [first, _, ..] = &self.methods[..] {
            let (name, level) = (&first.name, 100.0 * CONFIDENCE);
            notes.push(format!(
                "Differences are from {name}, with paired {level}% confidence intervals."
            ));
        }
        notes.extend(
            self.rotation.then(|| "Each image in turn was the only training image.".into()),
        );
        notes.extend(
            self.quarter.then(|| "The images were shrunk to a quarter of their area.".into()),
        );
        if let Some(metric) = self.tuned_for {
            for method in self.methods.iter().filter(|method| !method.settings.is_empty()) {
                let scales: Vec<_> = method.settings.iter().map(|s| s.scale.to_string()).collect();
                let (name, score, scales) = (&method.name, metric.name(), scales.join(", "));
                notes.push(format!("{name} has the best training {score} at scale {scales}."));
            }
        }
        notes
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&aligned(&self.rows(), 2))?;
        if self.methods.len() > 1 {
            writeln!(f)?;
        }
        self.notes().iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}

fn row(part: Part, method: &str, summary: &Summary) -> Vec<String> {
    let Summary { images, mean, seconds_per_image, difference } = summary;
    let mut cells = vec![part.name().into(), method.into(), images.to_string()];
    cells.extend([mean.precision, mean.recall, mean.f].map(|score| format!("{score:.3}")));
    cells.push(format!("{:.4}", mean.rand_error));
    cells.extend([mean.rand_f, mean.object_rand_f].map(|score| format!("{score:.3}")));
    cells.push(format!("{:.1}", 1000.0 * seconds_per_image));
    if let Some(difference) = difference {
        cells.push(interval(difference, |scores| scores.f, 3));
        cells.push(interval(difference, |scores| scores.rand_error, 4));
    }
    cells
}

fn interval(difference: &Difference, score: fn(&Scores) -> f64, digits: usize) -> String {
    let margin = difference.margin.map(|margin| format!(" ± {:.digits$}", score(&margin)));
    format!("{:+.digits$}{}", score(&difference.mean), margin.unwrap_or_default())
}
