//! Rows of small pictures, as in Figure 1 of the FH paper, and each image's scores as a plot.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage, imageops};
use serde::Serialize;

use super::picture::{colored, plain};
use super::plot::{Plot, Point, Series, Style};
use crate::data::scores::{best_matches, overlaps};
use crate::data::{Labels, Sample, picture_png};
use crate::{Error, Result};

/// The longer side of a picture, in pixels.
const SIDE: usize = 180;

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub half: &'static str,
    /// How much better the last method is than the first.
    pub gain: f64,
    /// Data URIs, like all the pictures.
    image: String,
    truth: String,
    pub results: Vec<Shown>,
}

/// What one method made of the image. A rule that failed has no pictures.
#[derive(Serialize)]
pub struct Shown {
    pub score: f64,
    count: usize,
    segments: Option<String>,
    best: Option<String>,
}

impl Row {
    /// `sign` is -1 if lower scores are better.
    pub fn new(
        sample: &Sample,
        half: &'static str,
        results: Vec<Shown>,
        sign: f64,
    ) -> Result<Self> {
        let truth = shrunk(&sample.truth);
        let small =
            imageops::thumbnail(&plain(&sample.image), truth.width as u32, truth.height as u32);
        let mut jpeg = vec![];
        let encoded = JpegEncoder::new_with_quality(&mut jpeg, 75).encode_image(&small);
        encoded.map_err(|cause| Error::Other(format!("cannot make a JPEG: {cause}")))?;
        Ok(Self {
            name: sample.id.name.clone(),
            half,
            gain: sign * results[results.len() - 1].score - sign * results[0].score,
            image: data_uri("jpeg", &jpeg),
            truth: png(&highlighted(&truth, &Vec::from_iter(1..truth.count as u32)))?,
            results,
        })
    }
}

impl Shown {
    pub fn new(segments: Option<&Labels>, truth: &Labels, score: f64) -> Result<Self> {
        let Some(segments) = segments else {
            return Ok(Self { score, count: 0, segments: None, best: None });
        };
        let matches = best_matches(&overlaps(segments, truth));
        let best: Vec<_> = matches.iter().filter_map(|best| best.segment).collect();
        let small = shrunk(segments);
        Ok(Self {
            score,
            count: segments.count,
            segments: Some(png(&colored(&small))?),
            best: Some(png(&highlighted(&small, &best))?),
        })
    }
}

/// An image's name and two scores.
type Dot<'a> = (&'a str, [f64; 2]);

/// One score against the other, for named groups of images.
pub fn scatter(labels: [String; 2], groups: Vec<(String, Vec<Dot>)>) -> Plot {
    let point = |(name, [x, y]): Dot| Point {
        x,
        y,
        title: format!("{name}: {x:.3} to {y:.3}"),
        program: None,
    };
    let series = groups.into_iter().map(|(name, images)| Series {
        name,
        style: Style::Dots,
        points: images.into_iter().map(point).collect(),
    });
    let [x_label, y_label] = labels;
    Plot { x_label, y_label, is_square: true, series: series.collect() }
}

fn shrunk(labels: &Labels) -> Labels {
    let longer = labels.width.max(labels.height).max(SIDE);
    let [width, height] = [labels.width, labels.height].map(|side| (side * SIDE / longer).max(1));
    let id = |pixel: usize| {
        let (x, y) = (pixel % width * labels.width / width, pixel / width * labels.height / height);
        labels.ids[y * labels.width + x]
    };
    Labels { width, height, ids: (0..width * height).map(id).collect(), count: labels.count }
}

/// The `chosen` ids on black: white if there is one, and else each in its colour.
fn highlighted(labels: &Labels, chosen: &[u32]) -> RgbImage {
    let (mut picture, mut is_chosen) = (colored(labels), vec![false; labels.count]);
    chosen.iter().for_each(|&id| is_chosen[id as usize] = true);
    for (pixel, &id) in picture.pixels_mut().zip(&labels.ids) {
        if !is_chosen[id as usize] {
            *pixel = Rgb([0; 3]);
        } else if chosen.len() == 1 {
            *pixel = Rgb([255; 3]);
        }
    }
    picture
}

fn png(picture: &RgbImage) -> Result<String> {
    Ok(data_uri("png", &picture_png(picture)?))
}

fn data_uri(format: &str, bytes: &[u8]) -> String {
    format!("data:image/{format};base64,{}", STANDARD.encode(bytes))
}
