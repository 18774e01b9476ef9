//! Pictures of images and their segments. [`crate::data::picture_png`] encodes them.

use image::{Rgb, RgbImage};

use crate::data::{Image, Labels};

const BOUNDARY: [u8; 3] = [255, 220, 0];

/// The image as it was segmented.
pub fn plain(image: &Image) -> RgbImage {
    paint(image.width, image.height, |pixel| color_at(image, pixel))
}

/// Each id in a colour of its own.
pub fn colored(labels: &Labels) -> RgbImage {
    paint(labels.width, labels.height, |pixel| color_of(labels.ids[pixel]))
}

/// The image, with a line wherever two ids meet.
pub fn boundaries(image: &Image, labels: &Labels) -> RgbImage {
    let Labels { width, height, ref ids, .. } = *labels;
    paint(width, height, |pixel| {
        let differs = |other: usize| ids.get(other).is_some_and(|&id| id != ids[pixel]);
        let on_line = differs(pixel + width) || ((pixel + 1) % width != 0 && differs(pixel + 1));
        if on_line { BOUNDARY } else { color_at(image, pixel) }
    })
}

fn paint(width: usize, height: usize, color: impl Fn(usize) -> [u8; 3]) -> RgbImage {
    let pixel = |x, y| Rgb(color(y as usize * width + x as usize));
    RgbImage::from_fn(width as u32, height as u32, pixel)
}

fn color_at(image: &Image, pixel: usize) -> [u8; 3] {
    [0, 1, 2].map(|channel| image.planes[channel % image.planes.len()][pixel].round() as u8)
}

/// Multiplying by an odd number permutes the 24-bit colours, and sends near ids far apart.
fn color_of(id: u32) -> [u8; 3] {
    let [_, red, green, blue] = id.wrapping_add(1).wrapping_mul(0x4F_9E_D3).to_be_bytes();
    [red, green, blue]
}
