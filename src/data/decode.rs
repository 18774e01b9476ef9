//! Image files to pixel values.

use std::fs;
use std::path::Path;

use image::codecs::png::PngDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

use super::decode_tiff::decode_tiff;
use super::pixels::{Pixels, Values};
use crate::{Error, Result};

/// The most pixels in one image.
pub const MAX_PIXELS: u64 = 250_000_000;
/// The largest image file.
pub const MAX_FILE_BYTES: u64 = 4 << 30;

/// Why a file cannot be read. [`decode`] adds the file's name.
pub(super) type Cause = Box<dyn std::error::Error>;

pub(super) fn decode(path: &Path) -> Result<Pixels> {
    decode_any(path).map_err(|cause| Error::input(path, cause))
}

/// Decodes a file that must have the size of `image`, which was read from `image_path`.
pub(super) fn decode_like(path: &Path, image_path: &Path, image: &Pixels) -> Result<Pixels> {
    let pixels = decode(path)?;
    let [size, wanted] = [&pixels, image].map(|p| format!("{}x{}", p.width, p.height));
    if size != wanted {
        let cause = format!("is {size}, but {} is {wanted}", image_path.display());
        return Err(Error::input(path, cause));
    }
    Ok(pixels)
}

fn decode_any(path: &Path) -> Result<Pixels, Cause> {
    match fs::metadata(path)?.len() {
        0 => return Err("the file is empty".into()),
        1..=MAX_FILE_BYTES => {}
        _ => return Err(format!("larger than the limit of {} GiB", MAX_FILE_BYTES >> 30).into()),
    }
    let reader = ImageReader::open(path)?.with_guessed_format()?;
    let format = reader.format().filter(ImageFormat::reading_enabled);
    let format = format.ok_or("not a PNG, JPEG, TIFF, BMP or PNM image")?;
    if format == ImageFormat::Tiff {
        return decode_tiff(path);
    }
    let mut decoder: Box<dyn ImageDecoder> = if format == ImageFormat::Png {
        let decoder = PngDecoder::with_limits(reader.into_inner(), Limits::default())?;
        if decoder.is_apng()? {
            return Err("an animated PNG (a stack); save each frame as a file of its own".into());
        }
        Box::new(decoder)
    } else {
        Box::new(reader.into_decoder()?)
    };
    let (width, height) = check_size(decoder.dimensions())?;
    let lossy = format == ImageFormat::Jpeg;
    if lossy && !jpeg_is_whole(&fs::read(path)?) {
        return Err("the JPEG data is cut short".into());
    }
    let orientation = decoder.orientation()?;
    let channels = decoder.color_type().channel_count().into();
    let values = match DynamicImage::from_decoder(decoder)? {
        DynamicImage::ImageLuma16(image) => Values::U16(image.into_raw()),
        DynamicImage::ImageLumaA16(image) => Values::U16(image.into_raw()),
        DynamicImage::ImageRgb16(image) => Values::U16(image.into_raw()),
        DynamicImage::ImageRgba16(image) => Values::U16(image.into_raw()),
        // Of the formats read here, only TIFF holds floats.
        image => Values::U8(image.into_bytes()),
    };
    Ok(Pixels { width, height, channels, values, lossy }.upright(orientation))
}

/// Refuses an image by its header, before any memory is taken for its pixels.
pub(super) fn check_size((width, height): (u32, u32)) -> Result<(usize, usize), Cause> {
    match u64::from(width) * u64::from(height) {
        0 => Err("the image has no pixels".into()),
        1..=MAX_PIXELS => Ok((width as usize, height as usize)),
        _ => {
            let limit = MAX_PIXELS / 1_000_000;
            Err(format!("{width}x{height} is past the limit of {limit} megapixels").into())
        }
    }
}

/// Whether the end marker follows the first scan. The decoder pads a cut file without a word.
fn jpeg_is_whole(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];
    // The headers are skipped by their lengths, since a thumbnail in one has an end marker too.
    let mut at = 2;
    while let Some(&[first, marker, high, low]) = bytes.get(at..at + 4) {
        at += match (first, marker) {
            (0xFF, START_OF_SCAN) => return bytes[at..].windows(2).any(|w| w == END_OF_IMAGE),
            (0xFF, 0xC0..=0xFE) => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => 1,
        };
    }
    false
}
