//! TIFF, read directly: `image` lacks grey floats, 32-bit labels and palettes, and would take the
//! first page of a stack for the whole.

use std::fs::{self, File};
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use image::metadata::Orientation;
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, CompressionMethod, PhotometricInterpretation, Tag};

use super::decode::{Cause, check_size};
use super::pixels::{Pixels, Values};

pub(super) fn decode_tiff(path: &Path) -> Result<Pixels, Cause> {
    let mut decoder = Decoder::new(BufReader::new(File::open(path)?))?;
    check_size(decoder.dimensions()?)?;
    refuse_stack(&mut decoder)?;
    let orientation = decoder.find_tag_unsigned(Tag::Orientation)?.and_then(Orientation::from_exif);
    let photometric = decoder.find_tag_unsigned(Tag::PhotometricInterpretation)?;
    let pixels = if photometric == Some(PhotometricInterpretation::RGBPalette.to_u16()) {
        read_palette_page(decoder, fs::read(path)?)?
    } else {
        read_page(decoder)?
    };
    Ok(pixels.upright(orientation.unwrap_or(Orientation::NoTransforms)))
}

/// Further pages may only be smaller copies of the first, such as a thumbnail.
fn refuse_stack(decoder: &mut Decoder<impl Read + Seek>) -> Result<(), Cause> {
    const REDUCED_COPY: u32 = 1;
    // ImageJ may write only the first page's directory, and count the pages in its description.
    let description = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let mut is_stack = description.starts_with("ImageJ=")
        && description.lines().any(|line| line.starts_with("images=") && line != "images=1");
    while !is_stack && decoder.more_images() {
        decoder.next_image()?;
        is_stack = decoder.find_tag_unsigned(Tag::NewSubfileType)?.unwrap_or(0) & REDUCED_COPY == 0;
    }
    if is_stack {
        return Err("a multi-page TIFF (a stack); save each page as a file of its own".into());
    }
    Ok(decoder.seek_to_image(0)?)
}

fn read_page(decoder: Decoder<impl Read + Seek>) -> Result<Pixels, Cause> {
    // The size and the channels are checked here, and they bound the memory.
    let mut decoder = decoder.with_limits(Limits::unlimited());
    let (width, height) = check_size(decoder.dimensions()?)?;
    let color = decoder.colortype()?;
    let (channels, bits) = match color {
        ColorType::Gray(bits @ (1 | 2 | 4 | 8 | 16 | 32 | 64)) => (1, bits),
        ColorType::RGB(bits @ (8 | 16 | 32 | 64)) => (3, bits),
        ColorType::RGBA(bits @ (8 | 16 | 32 | 64)) => (4, bits),
        ColorType::Multiband { bit_depth: bits @ (8 | 16 | 32 | 64), num_samples: 2 }
            if matches!(decoder.find_tag_unsigned(Tag::ExtraSamples)?, Some(1u16 | 2)) =>
        {
            (2, bits)
        }
        _ => {
            return Err(
                format!("TIFF colour type {color:?} is not read; save as grey or RGB").into()
            );
        }
    };
    let lossy = decoder.find_tag_unsigned(Tag::Compression)?
        == Some(CompressionMethod::ModernJPEG.to_u16());
    let mut buffer = DecodingResult::U8(Vec::new());
    let planes = decoder.read_image_to_buffer(&mut buffer)?.planes;
    let length = width * height * channels;
    let shape = Shape { length, planes };
    let values = match buffer {
        DecodingResult::U8(v) if bits < 8 => Values::U8(shape.check(unpack(&v, width, bits))?),
        DecodingResult::U8(v) => Values::U8(shape.check(v)?),
        DecodingResult::U16(v) => Values::U16(shape.check(v)?),
        DecodingResult::U32(v) => shape.wide(v, i64::from)?,
        DecodingResult::U64(v) => shape.wide(v, u64::cast_signed)?,
        DecodingResult::I8(v) => shape.wide(v, i64::from)?,
        DecodingResult::I16(v) => shape.wide(v, i64::from)?,
        DecodingResult::I32(v) => shape.wide(v, i64::from)?,
        DecodingResult::I64(v) => Values::Wide(shape.check(v)?),
        DecodingResult::F16(v) => shape.float(v, f32::from)?,
        DecodingResult::F32(v) => shape.float(v, |value| value)?,
        DecodingResult::F64(v) => shape.float(v, |value| value as f32)?,
    };
    Ok(Pixels { width, height, channels, values, lossy })
}

/// How many values a page should have, and in how many separate planes.
struct Shape {
    length: usize,
    planes: usize,
}

impl Shape {
    /// The values, interleaved.
    fn check<T: Copy>(&self, values: Vec<T>) -> Result<Vec<T>, Cause> {
        let Self { length, planes } = *self;
        if values.len() != length {
            return Err("the TIFF has channels beyond grey or RGB, and alpha".into());
        }
        if planes == 1 {
            return Ok(values);
        }
        Ok((0..length).map(|i| values[i % planes * (length / planes) + i / planes]).collect())
    }

    fn wide<T: Copy>(&self, values: Vec<T>, convert: fn(T) -> i64) -> Result<Values, Cause> {
        Ok(Values::Wide(self.check(values)?.into_iter().map(convert).collect()))
    }

    fn float<T: Copy>(&self, values: Vec<T>, convert: fn(T) -> f32) -> Result<Values, Cause> {
        let values: Vec<f32> = self.check(values)?.into_iter().map(convert).collect();
        if !values.iter().all(|value| value.is_finite()) {
            return Err("some pixels are NaN or infinite".into());
        }
        Ok(Values::Float(values))
    }
}

/// Stretches samples of 1, 2 or 4 bits to bytes. Each row starts on a byte.
fn unpack(bytes: &[u8], width: usize, bits: u8) -> Vec<u8> {
    let (top, bits) = ((1 << bits) - 1, usize::from(bits));
    let sample = move |row: &[u8], bit: usize| (row[bit / 8] >> (8 - bits - bit % 8)) & top;
    let rows = bytes.chunks_exact((width * bits).div_ceil(8));
    rows.flat_map(|row| (0..width).map(move |x| sample(row, x * bits) * (255 / top))).collect()
}

/// The `tiff` crate refuses palette pages, so a copy is marked as grey and its indices looked up.
fn read_palette_page(
    mut decoder: Decoder<impl Read + Seek>,
    mut file: Vec<u8>,
) -> Result<Pixels, Cause> {
    let palette = decoder.get_tag_u16_vec(Tag::ColorMap)?;
    let directory = decoder.ifd_pointer().ok_or("the TIFF has no pages")?.0 as usize;
    let short = match decoder.byte_order() {
        ByteOrder::LittleEndian => u16::to_le_bytes,
        ByteOrder::BigEndian => u16::to_be_bytes,
    };
    let big_tiff = file.get(2..4) == Some(&short(43));
    let (header, entry_size, value_at) = if big_tiff { (8, 20, 12) } else { (2, 12, 8) };
    let entries = file.get_mut(directory + header..).unwrap_or_default();
    let tag = short(Tag::PhotometricInterpretation.to_u16());
    let entry = entries.chunks_exact_mut(entry_size).find(|entry| entry[..2] == tag);
    entry.ok_or("the TIFF's directory is damaged")?[value_at..][..2]
        .copy_from_slice(&short(PhotometricInterpretation::BlackIsZero.to_u16()));

    let indices = read_page(Decoder::new(Cursor::new(file))?)?;
    let colors = palette.len() / 3;
    let (Values::U8(values), 1, 2..=256) = (&indices.values, indices.channels, colors) else {
        return Err("only TIFF palettes of up to 256 colours, without alpha, are read".into());
    };
    // `unpack` has stretched the indices to bytes.
    let color = |&value: &u8| {
        let index = usize::from(value) * (colors - 1) / 255;
        [0, 1, 2].map(|channel| (palette[channel * colors + index] >> 8) as u8)
    };
    let values = Values::U8(values.iter().flat_map(color).collect());
    Ok(Pixels { channels: 3, values, ..indices })
}
