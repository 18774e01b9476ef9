//! A file's own pixel values, and their scaling to an [`Image`].

use std::path::Path;

use image::metadata::Orientation;

use super::raster::{Image, scan};

/// How a file's values become an [`Image`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    /// Three planes of red, green and blue, instead of one of intensity.
    pub color: bool,
    /// The value of white in files of more than 8 bits. `None` takes it from each image.
    pub white: Option<f64>,
}

/// Interleaved channels in scan order: grey or RGB, then alpha if there is one.
#[derive(Debug)]
pub(super) struct Pixels {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub values: Values,
    /// Whether compression may have changed the values.
    pub lossy: bool,
}

#[derive(Debug)]
pub(super) enum Values {
    U8(Vec<u8>),
    U16(Vec<u16>),
    /// Signed integers, and those of more than 16 bits.
    Wide(Vec<i64>),
    Float(Vec<f32>),
}

/// Evaluates `$body` with `$values` bound to the vector inside, whatever its element type.
macro_rules! with_values {
    ($source:expr, $values:ident => $body:expr) => {
        match $source {
            Values::U8($values) => $body,
            Values::U16($values) => $body,
            Values::Wide($values) => $body,
            Values::Float($values) => $body,
        }
    };
}

/// Rec. 601 luma. Whole weights in double precision leave every grey exactly as it is.
pub(super) fn luma(rgb: [f32; 3]) -> f32 {
    let [red, green, blue] = rgb.map(f64::from);
    ((299.0 * red + 587.0 * green + 114.0 * blue) / 1000.0) as f32
}

impl Pixels {
    pub fn len(&self) -> usize {
        self.width * self.height
    }

    pub fn bytes(&self) -> &[u8] {
        with_values!(&self.values, values => bytemuck::cast_slice(values))
    }

    fn value(&self, index: usize) -> f64 {
        match &self.values {
            Values::U8(values) => values[index].into(),
            Values::U16(values) => values[index].into(),
            Values::Wide(values) => values[index] as f64,
            Values::Float(values) => values[index].into(),
        }
    }

    pub fn rgb(&self, pixel: usize) -> [f64; 3] {
        let step = usize::from(self.channels >= 3);
        [0, 1, 2].map(|channel| self.value(pixel * self.channels + channel * step))
    }

    pub fn alpha(&self, pixel: usize) -> Option<f64> {
        matches!(self.channels, 2 | 4).then(|| self.value((pixel + 1) * self.channels - 1))
    }

    /// The white that these values imply, or `None` in an 8-bit file, where it is always 255.
    pub fn own_white(&self) -> Option<f64> {
        let levels: &[f64] = match self.values {
            Values::U8(_) => return None,
            Values::U16(_) | Values::Wide(_) => &[1023.0, 4095.0, 16383.0, 65535.0],
            Values::Float(_) => &[1.0],
        };
        let brightest = (0..self.len()).flat_map(|pixel| self.rgb(pixel)).fold(0.0, f64::max);
        Some(levels.iter().copied().find(|&level| level >= brightest).unwrap_or(brightest))
    }

    /// `source` names the image in a warning.
    pub fn to_image(&self, source: &Path, reading: Reading) -> Image {
        let own = self.own_white().unwrap_or(255.0);
        let white = reading.white.unwrap_or(own);
        // Dark images span 10 to 16 bits. A wider gap means integers mixed up with floats.
        if !matches!(self.values, Values::U8(_)) && (white / own).max(own / white) > 65.0 {
            tracing::warn!(
                "{}: white is set to {white}, but its values suggest {own}; see --white",
                source.display()
            );
        }
        let scale = |value: f64| (value * 255.0 / white) as f32;
        let planes = match &self.values {
            Values::U8(values) => self.planes(values, reading, f32::from),
            Values::U16(values) => self.planes(values, reading, |value| scale(value.into())),
            Values::Wide(values) => self.planes(values, reading, |value| scale(value as f64)),
            Values::Float(values) => self.planes(values, reading, |value| scale(value.into())),
        };
        Image { width: self.width, height: self.height, planes }
    }

    fn planes<T: Copy>(
        &self,
        values: &[T],
        reading: Reading,
        scale: impl Fn(T) -> f32,
    ) -> Vec<Vec<f32>> {
        let pixels = || values.chunks_exact(self.channels);
        let plane = |channel: usize| pixels().map(|pixel| scale(pixel[channel])).collect();
        match (self.channels >= 3, reading.color) {
            (true, true) => vec![plane(0), plane(1), plane(2)],
            (true, false) => {
                vec![pixels().map(|rgb| luma([0, 1, 2].map(|c| scale(rgb[c])))).collect()]
            }
            (false, true) => vec![plane(0); 3],
            (false, false) => vec![plane(0)],
        }
    }

    /// Turns the pixels as a viewer would, given the file's orientation tag.
    pub fn upright(mut self, orientation: Orientation) -> Self {
        let (transpose, flip_x, flip_y) = match orientation {
            Orientation::NoTransforms => return self,
            Orientation::FlipHorizontal => (false, true, false),
            Orientation::FlipVertical => (false, false, true),
            Orientation::Rotate180 => (false, true, true),
            Orientation::Rotate90FlipH => (true, false, false),
            Orientation::Rotate90 => (true, false, true),
            Orientation::Rotate270 => (true, true, false),
            Orientation::Rotate270FlipH => (true, true, true),
        };
        let Self { width, height, channels, .. } = self;
        if transpose {
            (self.width, self.height) = (height, width);
        }
        let sources = scan(self.width, self.height).flat_map(|(x, y)| {
            let (x, y) = if transpose { (y, x) } else { (x, y) };
            let x = if flip_x { width - 1 - x } else { x };
            let y = if flip_y { height - 1 - y } else { y };
            let first = (y * width + x) * channels;
            first..first + channels
        });
        with_values!(&mut self.values, values => *values = sources.map(|i| values[i]).collect());
        self
    }
}
