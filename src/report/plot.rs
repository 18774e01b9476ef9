//! Plots, as the coordinates that the page's template draws in SVG.

use serde_json::{Value, json};

/// The area inside the axes, in a drawing of 440 by 300.
const ACROSS: [f64; 2] = [56.0, 424.0];
const UP: [f64; 2] = [256.0, 12.0];

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Dots,
    /// Dots, each of which holds until the next.
    Steps,
    Line,
}

pub struct Point {
    pub x: f64,
    pub y: f64,
    /// What hovering shows.
    pub title: String,
    /// The program that a click shows.
    pub program: Option<u64>,
}

pub struct Series {
    pub name: String,
    pub style: Style,
    pub points: Vec<Point>,
}

pub struct Plot {
    pub x_label: String,
    pub y_label: String,
    /// Whether both axes have one range, with the diagonal drawn.
    pub is_square: bool,
    pub series: Vec<Series>,
}

impl Plot {
    pub fn layout(&self) -> Value {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let [mut xs, mut ys] =
            [points().map(|p| p.x).collect::<Vec<_>>(), points().map(|p| p.y).collect()];
        if self.is_square {
            xs.append(&mut ys);
            ys.clone_from(&xs);
        }
        let (x, y) = (Axis::around(&xs, ACROSS), Axis::around(&ys, UP));
        let series = self.series.iter().map(|Series { name, style, points }| {
            let segment = |(index, point): (usize, &Point)| match (index, style) {
                (_, Style::Dots) => String::new(),
                (0, _) => format!("M{} {}", x.at(point.x), y.at(point.y)),
                (_, Style::Steps) => format!("H{}V{}", x.at(point.x), y.at(point.y)),
                (_, Style::Line) => format!("L{} {}", x.at(point.x), y.at(point.y)),
            };
            let mut path: String = points.iter().enumerate().map(segment).collect();
            if *style == Style::Steps && !points.is_empty() {
                path += &format!("H{}", ACROSS[1]);
            }
            let dot = |p: &Point| json!({"x": x.at(p.x), "y": y.at(p.y), "title": p.title, "program": p.program});
            let dots: Vec<_> = points.iter().filter(|_| *style != Style::Line).map(dot).collect();
            json!({"name": name, "path": path, "dots": dots, "is_empty": points.is_empty()})
        });
        json!({
            "x": x.layout(&self.x_label),
            "y": y.layout(&self.y_label),
            "is_square": self.is_square,
            "series": series.collect::<Vec<_>>(),
        })
    }
}

/// It runs from one multiple of `step` to another.
struct Axis {
    step: f64,
    multiples: [f64; 2],
    ends: [f64; 2],
}

impl Axis {
    fn around(values: &[f64], ends: [f64; 2]) -> Self {
        let low = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
        let high = values.iter().copied().fold(low, f64::max);
        let rough = if high - low > 1e-9 { (high - low) / 5.0 } else { 0.1 };
        let decade = 10f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|times| times * decade >= rough).unwrap_or(10.0)
                * decade;
        let first = (low / step).floor();
        Self { step, multiples: [first, (high / step).ceil().max(first + 1.0)], ends }
    }

    fn at(&self, value: f64) -> f64 {
        let ([first, last], [start, end]) = (self.multiples, self.ends);
        let share = (value / self.step - first) / (last - first);
        (10.0 * (start + share * (end - start))).round() / 10.0
    }

    fn layout(&self, label: &str) -> Value {
        let digits = (-self.step.log10()).ceil().max(0.0) as usize;
        let values =
            (self.multiples[0] as i64..=self.multiples[1] as i64).map(|i| i as f64 * self.step);
        let tick = |value: f64| json!({"at": self.at(value), "text": format!("{value:.digits$}")});
        json!({"label": label, "ends": self.ends, "ticks": values.map(tick).collect::<Vec<_>>()})
    }
}

/// At most `most` of the items, evenly spaced, with the first and the last.
pub fn thinned<T>(items: Vec<T>, most: usize) -> Vec<T> {
    let last = items.len().saturating_sub(1);
    let kept: Vec<_> = (0..most).map(|i| i * last / (most - 1).max(1)).collect();
    let is_kept = |(index, _): &(usize, T)| kept.binary_search(index).is_ok();
    items.into_iter().enumerate().filter(is_kept).map(|item| item.1).collect()
}
