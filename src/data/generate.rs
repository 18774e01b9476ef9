//! Labelled images made from a seed: textured objects on shaded, noisy backgrounds.
//!
//! Only exactly rounded arithmetic is used, so every machine makes the same pixels.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::pixels::{Pixels, Values};
use super::raster::{Labels, scan};

pub(super) const COUNT: usize = 40;

/// The image with this number, in colour, and its truth.
pub(super) fn scene(index: usize) -> (Pixels, Labels) {
    let rng = &mut ChaCha8Rng::seed_from_u64(index as u64);
    let (width, height) = (rng.random_range(144..=176), rng.random_range(108..=132));
    let backdrop = rng.random_range(70.0..185.0);
    let mut surfaces = vec![Surface::new(rng, backdrop)];
    let objects = rng.random_range(1..=2);
    let mut blobs = Vec::new();
    for slot in 0..objects {
        blobs.push(Blob::new(rng, (width as f32, height as f32), slot, objects));
        let contrast = rng.random_range(30.0..75.0) * if rng.random() { 1.0 } else { -1.0 };
        surfaces.push(Surface::new(rng, (backdrop + contrast).clamp(30.0, 225.0)));
    }
    let grain = rng.random_range(2.0..7.0);

    let mut values = Vec::with_capacity(3 * width * height);
    let mut ids = Vec::with_capacity(width * height);
    for (x, y) in scan(width, height) {
        let (x, y) = (x as f32, y as f32);
        let (mut id, mut color) = (0, surfaces[0].color(x, y));
        for (index, blob) in blobs.iter().enumerate() {
            let cover = blob.cover(x, y);
            if cover > 0.0 {
                let own = surfaces[index + 1].color(x, y);
                color = [0, 1, 2].map(|channel| blend(color[channel], own[channel], cover));
            }
            if cover >= 0.5 {
                id = index + 1;
            }
        }
        let noise = grain * (rng.random::<f32>() - rng.random::<f32>());
        values.extend(color.map(|value| (value + noise).round() as u8));
        ids.push(id);
    }
    let pixels = Pixels { width, height, channels: 3, values: Values::U8(values), lossy: false };
    (pixels, Labels::from_keys(width, height, ids))
}

/// An ellipse with a wavy outline that is blurred in places.
struct Blob {
    centre: (f32, f32),
    radii: (f32, f32),
    outline: Noise,
    blur: Noise,
}

impl Blob {
    /// A blob in strip `slot` of `slots` side by side, so that none hides another.
    fn new(rng: &mut ChaCha8Rng, (width, height): (f32, f32), slot: usize, slots: usize) -> Self {
        let strip = width / slots as f32;
        let x = strip * (slot as f32 + rng.random_range(0.4..0.6));
        Self {
            centre: (x, height * rng.random_range(0.35..0.65)),
            radii: (strip * rng.random_range(0.22..0.38), height * rng.random_range(0.2..0.36)),
            outline: Noise::new(rng, 22.0, 0.3),
            blur: Noise::new(rng, 30.0, 2.0),
        }
    }

    /// How much of this pixel the blob covers, from 0 to 1.
    fn cover(&self, x: f32, y: f32) -> f32 {
        let (u, v) = ((x - self.centre.0) / self.radii.0, (y - self.centre.1) / self.radii.1);
        let depth = 1.0 + self.outline.at(x, y) - (u * u + v * v).sqrt();
        let edge_width = (1.5 + self.blur.at(x, y)).max(1.0);
        (0.5 + depth * self.radii.0.min(self.radii.1) / edge_width).clamp(0.0, 1.0)
    }
}

/// A colour under broad shading, sharp-edged patches and fine texture.
struct Surface {
    color: [f32; 3],
    shading: Noise,
    patches: Noise,
    patch_contrast: f32,
    texture: Noise,
}

impl Surface {
    fn new(rng: &mut ChaCha8Rng, level: f32) -> Self {
        let mut noise = |cells: std::ops::Range<f32>, heights: std::ops::Range<f32>| {
            let (cell, height) = (rng.random_range(cells), rng.random_range(heights));
            Noise::new(rng, cell, height)
        };
        Self {
            shading: noise(50.0..90.0, 10.0..35.0),
            patches: noise(10.0..30.0, 0.5..1.0),
            texture: noise(2.0..6.0, 3.0..22.0),
            patch_contrast: rng.random_range(-25.0..25.0),
            color: [(); 3].map(|()| level + rng.random_range(-20.0..20.0)),
        }
    }

    fn color(&self, x: f32, y: f32) -> [f32; 3] {
        let patch = if self.patches.at(x, y) > 0.2 { self.patch_contrast } else { 0.0 };
        let light = self.shading.at(x, y) + patch + self.texture.at(x, y);
        self.color.map(|value| value + light)
    }
}

/// Value noise: random heights on a square lattice, smoothly interpolated.
struct Noise {
    cell: f32,
    heights: Vec<f32>,
}

impl Noise {
    /// The lattice repeats after this many cells.
    const PERIOD: usize = 48;

    fn new(rng: &mut ChaCha8Rng, cell: f32, height: f32) -> Self {
        let heights = (0..Self::PERIOD.pow(2)).map(|_| rng.random_range(-height..height));
        Self { cell, heights: heights.collect() }
    }

    fn at(&self, x: f32, y: f32) -> f32 {
        let [(column, across), (row, down)] = [x, y].map(|place| {
            let cell = (place / self.cell) as usize;
            let t = place / self.cell - cell as f32;
            (cell, t * t * (3.0 - 2.0 * t))
        });
        let along = |row: usize| {
            let line = &self.heights[row % Self::PERIOD * Self::PERIOD..];
            blend(line[column % Self::PERIOD], line[(column + 1) % Self::PERIOD], across)
        };
        blend(along(row), along(row + 1), down)
    }
}

fn blend(from: f32, to: f32, share: f32) -> f32 {
    from + (to - from) * share
}
