//! Scratch folders, tiny images and the binary, for the tests that need them.

// Each test file uses its own part of this.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use evoseg::data::{Dataset, Folders, Image, Reading, Sample};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageBuffer, ImageEncoder, Luma, Rgb, RgbImage};
use tempfile::TempDir;
use tiff::encoder::{TiffEncoder, TiffValue, colortype::ColorType};

/// A folder that is removed when the test ends.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// The path of `name`, whose folder is made.
    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.root().join(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn save(&self, name: &str, image: impl Into<DynamicImage>) {
        image.into().save(self.path(name)).unwrap();
    }

    /// Saves a JPEG of the best quality, with this EXIF orientation.
    pub fn save_jpeg(&self, name: &str, stored: &GrayImage, orientation: u8) {
        let mut exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0".to_vec();
        exif.extend([orientation, 0, 0, 0, 0, 0, 0, 0]);
        let mut jpeg =
            JpegEncoder::new_with_quality(fs::File::create(self.path(name)).unwrap(), 100);
        jpeg.set_exif_metadata(exif).unwrap();
        jpeg.encode_image(stored).unwrap();
    }

    /// Saves a TIFF of any sample type, with one page for each slice.
    pub fn save_tiff<C: ColorType>(&self, name: &str, width: u32, pages: &[&[C::Inner]])
    where
        [C::Inner]: TiffValue,
    {
        let mut encoder = TiffEncoder::new(fs::File::create(self.path(name)).unwrap()).unwrap();
        for page in pages {
            let height = (page.len() / C::BITS_PER_SAMPLE.len()) as u32 / width;
            encoder.write_image::<C>(width, height, page).unwrap();
        }
    }

    pub fn image(&self, name: &str) -> evoseg::Result<Image> {
        Image::read(&self.path(name), Reading::default())
    }

    /// All the samples of the data set in this folder.
    pub fn samples(&self, reading: Reading) -> evoseg::Result<Vec<Sample>> {
        let data = Dataset::open(self.root(), &Folders::default())?;
        data.load(&Vec::from_iter(0..data.names().len()), reading)
    }

    /// The binary, in this folder, with arguments that are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_evoseg"));
        command.current_dir(self.root()).args(arguments.split_whitespace());
        command
    }

    /// The standard output of a command that must succeed.
    pub fn run(&self, arguments: &str) -> String {
        let done = self.command(arguments).assert().success();
        String::from_utf8_lossy(&done.get_output().stdout).into_owned()
    }

    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    /// The message of a command that must end with status 2.
    pub fn refusal(&self, arguments: &str) -> String {
        let done = self.command(arguments).assert().code(2);
        String::from_utf8_lossy(&done.get_output().stderr).into_owned()
    }
}

pub fn grey(width: u32, height: u32, value: impl Fn(u32, u32) -> u8) -> GrayImage {
    ImageBuffer::from_fn(width, height, |x, y| Luma([value(x, y)]))
}

pub fn deep(
    width: u32,
    height: u32,
    value: impl Fn(u32, u32) -> u16,
) -> ImageBuffer<Luma<u16>, Vec<u16>> {
    ImageBuffer::from_fn(width, height, |x, y| Luma([value(x, y)]))
}

pub fn rgb(width: u32, height: u32, value: impl Fn(u32, u32) -> [u8; 3]) -> RgbImage {
    ImageBuffer::from_fn(width, height, |x, y| Rgb(value(x, y)))
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is missing from: {message}");
    }
}

/// A real data set, in the folder that `EVOSEG_DATA` names.
pub fn real_data(name: &str) -> PathBuf {
    let root = std::env::var_os("EVOSEG_DATA").expect("EVOSEG_DATA names the data sets' folder");
    fs::canonicalize(Path::new(&root).join(name)).expect("the data set is in EVOSEG_DATA")
}

/// A folder whose `data` holds six noisy images, `0` to `5`, each of a bright square.
pub fn squares() -> Scratch {
    let dir = Scratch::new();
    for index in 0..6 {
        let inside = |x, y| (4 + index..24 + 2 * index).contains(&x) && (8..28).contains(&y);
        let noise = |x: u32, y: u32| (x * 7919 + y * y * 104_729 + index * x * y) % 23;
        let value = |x, y| (noise(x, y) + if inside(x, y) { 90 + 8 * index } else { 60 }) as u8;
        dir.save(&format!("data/images/{index}.png"), grey(40, 36, value));
        dir.save(&format!("data/masks/{index}.png"), grey(40, 36, |x, y| inside(x, y).into()));
    }
    dir
}

/// The names of the images in the first method's part of the output of `bench --json`.
pub fn image_names(output: &serde_json::Value) -> Vec<&str> {
    let images = output["methods"][0]["images"].as_array().unwrap();
    images.iter().map(|image| image["name"].as_str().unwrap()).collect()
}
