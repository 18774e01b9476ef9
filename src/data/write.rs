//! Label images and pictures as files.

use std::io::{self, Cursor};
use std::path::Path;

use image::RgbImage;
use png::{BitDepth, ColorType};
use tiff::encoder::{Compression, DeflateLevel, TiffEncoder, colortype};

use super::{Labels, write_output};
use crate::{Error, Result};

/// A file format for label images. Each holds the ids as they are, counting from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum LabelFormat {
    /// 16-bit grey, for up to 65,536 segments
    #[default]
    Png,
    /// 32-bit unsigned
    #[value(alias = "tif")]
    Tiff,
    /// A NumPy array of uint32
    Npy,
}

impl LabelFormat {
    /// The format that this path's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Tiff => "tif",
            Self::Npy => "npy",
        }
    }

    /// Writes `labels` to `path`, or refuses if this format cannot hold them.
    pub fn write(self, path: &Path, labels: &Labels) -> Result<()> {
        let bytes = match self {
            Self::Png if labels.count > 1 << 16 => {
                let cause = format!(
                    "{} segments do not fit in a PNG, which holds 65536; write .tif or .npy (for a folder, with --format)",
                    labels.count
                );
                return Err(Error::input(path, cause));
            }
            Self::Png => labels_png(labels),
            Self::Tiff => labels_tiff(labels).map_err(io::Error::other),
            Self::Npy => Ok(labels_npy(labels)),
        };
        write_output(path, &bytes.map_err(|cause| Error::write(path, cause))?)
    }
}

/// A picture as the bytes of a PNG file.
pub fn picture_png(picture: &RgbImage) -> Result<Vec<u8>> {
    let size = (picture.width(), picture.height());
    png(size, ColorType::Rgb, BitDepth::Eight, png::Compression::Balanced, picture)
        .map_err(|cause| Error::Other(format!("cannot encode a picture: {cause}")))
}

fn labels_png(labels: &Labels) -> io::Result<Vec<u8>> {
    let samples: Vec<_> = labels.ids.iter().map(|&id| (id as u16).to_be_bytes()).collect();
    let size = (labels.width as u32, labels.height as u32);
    // This setting subtracts the row above, which leaves labels as little but runs of zeros.
    let compression = png::Compression::Fastest;
    png(size, ColorType::Grayscale, BitDepth::Sixteen, compression, samples.as_flattened())
}

fn png(
    (width, height): (u32, u32),
    color: ColorType,
    depth: BitDepth,
    compression: png::Compression,
    samples: &[u8],
) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(color);
    encoder.set_depth(depth);
    encoder.set_compression(compression);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(samples)?;
    writer.finish()?;
    Ok(bytes)
}

fn labels_tiff(labels: &Labels) -> tiff::TiffResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    TiffEncoder::new(&mut bytes)?
        .with_compression(Compression::Deflate(DeflateLevel::Fast))
        .write_image::<colortype::Gray32>(labels.width as u32, labels.height as u32, &labels.ids)?;
    Ok(bytes.into_inner())
}

/// Version 1.0 of NumPy's format, whose header is padded to a multiple of 64 bytes.
fn labels_npy(labels: &Labels) -> Vec<u8> {
    const HEADER: usize = 128 - 10;
    let Labels { width, height, .. } = labels;
    let fields =
        format!("{{'descr': '<u4', 'fortran_order': False, 'shape': ({height}, {width})}}");
    let mut bytes = b"\x93NUMPY\x01\x00".to_vec();
    bytes.extend((HEADER as u16).to_le_bytes());
    bytes.extend(format!("{fields:<0$}\n", HEADER - 1).bytes());
    bytes.extend(labels.ids.iter().flat_map(|id| id.to_le_bytes()));
    bytes
}
