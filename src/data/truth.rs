//! Ground truth from masks, label images and annotators' votes.

use std::path::{Path, PathBuf};

use super::decode::decode_like;
use super::pixels::{Pixels, luma};
use super::raster::{Labels, scan};
use crate::{Error, Result};

/// The files that hold one image's truth.
#[derive(Clone, Debug)]
pub(super) enum Truth {
    /// Two values, of which the brighter is one object.
    Mask(PathBuf),
    /// Each value or colour is an object, but for 0 or black.
    Labels(PathBuf),
    /// A Weizmann `human_seg` folder and its files, each with the object painted red.
    Votes(PathBuf, Vec<PathBuf>),
}

impl Truth {
    pub fn path(&self) -> &Path {
        let (Self::Mask(path) | Self::Labels(path) | Self::Votes(path, _)) = self;
        path
    }

    pub fn files(&self) -> &[PathBuf] {
        match self {
            Self::Mask(path) | Self::Labels(path) => std::slice::from_ref(path),
            Self::Votes(_, files) => files,
        }
    }

    /// Reads the truth of `image`, which was read from `image_path`.
    pub fn read(&self, image_path: &Path, image: &Pixels) -> Result<Labels> {
        let Pixels { width, height, .. } = *image;
        let read = |path: &Path| decode_like(path, image_path, image);
        let labels = match self {
            Self::Mask(path) => from_mask(path, &read(path)?)?,
            Self::Labels(path) => from_labels(path, &read(path)?)?,
            Self::Votes(_, files) => {
                let mut votes = vec![0u8; image.len()];
                for file in files {
                    let painted = read(file)?;
                    for (pixel, count) in votes.iter_mut().enumerate() {
                        let [red, green, _] = painted.rgb(pixel);
                        *count = count.saturating_add(u8::from(red == 255.0 && green == 0.0));
                    }
                }
                Labels::from_keys(width, height, votes.iter().map(|&count| count >= 2))
            }
        };
        if labels.objects() == 0 {
            let cause = format!("is empty: it marks no object in {}", image_path.display());
            return Err(Error::input(self.path(), cause));
        }
        Ok(labels)
    }
}

fn from_labels(path: &Path, pixels: &Pixels) -> Result<Labels> {
    if pixels.lossy {
        let cause = "JPEG is lossy and blurs labels into false objects; save labels as PNG or TIFF";
        return Err(Error::input(path, cause));
    }
    let key = |pixel| match pixels.alpha(pixel) {
        Some(0.0) => [0; 3],
        // Adding zero turns -0.0 into the background's 0.0.
        _ => pixels.rgb(pixel).map(|value| (value + 0.0).to_bits()),
    };
    Ok(Labels::from_keys(pixels.width, pixels.height, (0..pixels.len()).map(key)))
}

/// Cuts halfway between the darkest and the brightest value, which forgives JPEG noise and soft
/// edges.
fn from_mask(path: &Path, pixels: &Pixels) -> Result<Labels> {
    let Pixels { width, height, .. } = *pixels;
    let levels = mask_levels(pixels);
    let (low, high) = range(&levels);
    if low == high {
        return Ok(Labels::from_keys(width, height, levels.iter().map(|&level| level > 0.0)));
    }
    // Noise and soft edges leave no flat patch between the two values, but a third label does.
    let margin = (high - low) / if pixels.lossy { 3.0 } else { 8.0 };
    let third_value = scan(width, height).any(|(x, y)| {
        let level = |x: usize, y: usize| levels[y % height * width + x % width];
        (low + margin..high - margin).contains(&level(x, y))
            && [level(x + 1, y), level(x, y + 1), level(x + 1, y + 1)] == [level(x, y); 3]
    });
    if third_value {
        let cause = "a mask has two values, but this has more; if each is an object, \
                     name the folder `labels` or give it to --labels";
        return Err(Error::input(path, cause));
    }
    Ok(Labels::from_keys(width, height, levels.iter().map(|&level| level > low.midpoint(high))))
}

/// Brightness, or opacity where the mask is one colour painted on a transparent layer.
fn mask_levels(pixels: &Pixels) -> Vec<f32> {
    let all = || 0..pixels.len();
    let visible = |&pixel: &usize| pixels.alpha(pixel) != Some(0.0);
    let brightness = |pixel| luma(pixels.rgb(pixel).map(|value| value as f32));
    let opacity: Vec<f32> = all().filter_map(|pixel| Some(pixels.alpha(pixel)? as f32)).collect();
    let (clearest, densest) = range(&opacity);
    if clearest < densest {
        let (low, high) = range(&all().filter(visible).map(brightness).collect::<Vec<_>>());
        if low == high {
            return opacity;
        }
    }
    all().map(|pixel| if visible(&pixel) { brightness(pixel) } else { 0.0 }).collect()
}

fn range(values: &[f32]) -> (f32, f32) {
    values
        .iter()
        .fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)))
}
