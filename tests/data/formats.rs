//! Every way of saving an image gives the same values, or a refusal with the reason.

use std::fs::File;

use evoseg::data::{Image, Reading};
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::common::{Scratch, assert_mentions, deep, grey, rgb};

fn ramp() -> GrayImage {
    grey(16, 16, |x, y| (16 * y + x) as u8)
}

fn values(image: &GrayImage) -> Vec<f32> {
    image.iter().map(|&value| value.into()).collect()
}

#[test]
fn every_format_depth_and_channel_count_gives_the_same_values() {
    let dir = Scratch::new();
    let image = DynamicImage::from(ramp());
    let twins: [(&str, DynamicImage); 8] = [
        ("png tif bmp pgm", image.clone()),
        ("png tif bmp ppm", image.to_rgb8().into()),
        ("png", image.to_luma_alpha8().into()),
        ("png tif bmp", image.to_rgba8().into()),
        ("png tif", image.to_luma16().into()),
        ("png", image.to_luma_alpha16().into()),
        ("png tif", image.to_rgb16().into()),
        ("png tif", image.to_rgba16().into()),
    ];
    for (extensions, twin) in twins {
        for name in extensions.split(' ').map(|extension| format!("a.{extension}")) {
            dir.save(&name, twin.clone());
            let read = dir.image(&name).unwrap();
            assert_eq!(read.planes, [values(&ramp())], "{name} as {:?}", twin.color());
        }
    }
    dir.write("misnamed.jpg", dir.read("a.png"));
    assert_eq!(dir.image("misnamed.jpg").unwrap().planes, [values(&ramp())]);
}

#[test]
fn intensity_is_rec_601_luma_and_color_keeps_the_channels() {
    let dir = Scratch::new();
    dir.save("a.png", rgb(1, 1, |_, _| [200, 100, 50]));
    assert_eq!(dir.image("a.png").unwrap().planes, [[124.2]]);
    let color = Image::read(&dir.path("a.png"), Reading { color: true, white: None }).unwrap();
    assert_eq!(color.planes, [[200.0], [100.0], [50.0]]);
    assert_eq!(color.intensity(0), 124.2);
}

#[test]
fn white_is_the_smallest_depth_that_holds_the_brightest_value() {
    let dir = Scratch::new();
    for (brightest, white) in [(3, 1023), (1023, 1023), (1024, 4095), (4096, 16383), (16384, 65535)]
    {
        dir.save("a.png", deep(1, 1, |_, _| brightest));
        let expected = (f64::from(brightest) * 255.0 / f64::from(white)) as f32;
        assert_eq!(dir.image("a.png").unwrap().planes, [[expected]]);
    }
    let given = Reading { color: false, white: Some(32768.0) };
    assert_eq!(Image::read(&dir.path("a.png"), given).unwrap().planes, [[127.5]]);
    dir.save("8-bit.png", grey(1, 1, |_, _| 9));
    assert_eq!(Image::read(&dir.path("8-bit.png"), given).unwrap().planes, [[9.0]]);
}

#[test]
fn a_float_white_is_one_or_the_brightest_value() {
    let dir = Scratch::new();
    dir.save_tiff::<colortype::Gray32Float>("a.tif", 2, &[&[0.25, 0.5]]);
    assert_eq!(dir.image("a.tif").unwrap().planes, [[63.75, 127.5]]);
    dir.save_tiff::<colortype::Gray64Float>("a.tif", 2, &[&[-2.0, 8.0]]);
    assert_eq!(dir.image("a.tif").unwrap().planes, [[-63.75, 255.0]]);
    dir.save_tiff::<colortype::Gray32Float>("a.tif", 2, &[&[0.0, f32::NAN]]);
    assert_mentions(dir.image("a.tif").unwrap_err(), &["a.tif", "NaN"]);
}

#[test]
fn a_palette_tiff_is_read_by_its_colours() {
    let dir = Scratch::new();
    let mut encoder = TiffEncoder::new(File::create(dir.path("a.tif")).unwrap()).unwrap();
    let mut page = encoder.new_image::<colortype::Gray8>(16, 16).unwrap();
    let inverted: Vec<u16> = (0..768).map(|index| (255 - index % 256) * 257).collect();
    page.encoder().write_tag(Tag::PhotometricInterpretation, 3u16).unwrap();
    page.encoder().write_tag(Tag::ColorMap, &inverted[..]).unwrap();
    page.write_data(&ramp()).unwrap();
    let expected: Vec<_> = values(&ramp()).iter().map(|value| 255.0 - value).collect();
    assert_eq!(dir.image("a.tif").unwrap().planes, [expected]);
}

#[test]
fn every_exif_orientation_is_turned_upright() {
    let dir = Scratch::new();
    let stored = grey(24, 16, |x, y| (x / 8 * 80 + y / 8 * 40) as u8);
    for code in 1..=8 {
        dir.save_jpeg("a.jpg", &stored, code);
        let mut tiff = TiffEncoder::new(File::create(dir.path("a.tif")).unwrap()).unwrap();
        let mut page = tiff.new_image::<colortype::Gray8>(24, 16).unwrap();
        page.encoder().write_tag(Tag::Orientation, u16::from(code)).unwrap();
        page.write_data(&stored).unwrap();

        let mut upright = DynamicImage::from(stored.clone());
        upright.apply_orientation(Orientation::from_exif(code).unwrap());
        for name in ["a.jpg", "a.tif"] {
            let read = dir.image(name).unwrap();
            assert_eq!(read.width, upright.width() as usize, "{name}, orientation {code}");
            assert_eq!(read.planes, [values(&upright.to_luma8())], "{name}, orientation {code}");
        }
    }
}

#[test]
fn a_stack_is_refused() {
    let dir = Scratch::new();
    dir.save_tiff::<colortype::Gray8>("a.tif", 2, &[&[1, 2], &[3, 4]]);
    assert_mentions(dir.image("a.tif").unwrap_err(), &["a.tif", "multi-page"]);

    let mut tiff = TiffEncoder::new(File::create(dir.path("imagej.tif")).unwrap()).unwrap();
    let mut page = tiff.new_image::<colortype::Gray8>(1, 1).unwrap();
    page.encoder().write_tag(Tag::ImageDescription, "ImageJ=1.54\nimages=5\n").unwrap();
    page.write_data(&[1]).unwrap();
    assert_mentions(dir.image("imagej.tif").unwrap_err(), &["multi-page"]);

    let mut encoder = png::Encoder::new(File::create(dir.path("a.png")).unwrap(), 1, 1);
    encoder.set_animated(2, 0).unwrap();
    let mut frames = encoder.write_header().unwrap();
    [[1], [2]].iter().for_each(|frame| frames.write_image_data(frame).unwrap());
    frames.finish().unwrap();
    assert_mentions(dir.image("a.png").unwrap_err(), &["a.png", "animated"]);
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let dir = Scratch::new();
    for name in ["a.png", "a.jpg", "a.bmp", "a.pgm", "a.tif"] {
        dir.save(name, grey(64, 64, |x, y| (x * y) as u8));
        let whole = dir.read(name);
        for length in [0, 1, 20, whole.len() / 2, whole.len() * 9 / 10] {
            dir.write(name, &whole[..length]);
            let error = dir.image(name).expect_err(name);
            assert!(error.is_bad_input());
            assert_mentions(error, &[name]);
        }
    }
}

#[test]
fn a_huge_image_is_refused_by_its_header() {
    let dir = Scratch::new();
    dir.write("a.pgm", "P5 60000 60000 255 ");
    assert_mentions(dir.image("a.pgm").unwrap_err(), &["a.pgm", "60000x60000", "limit"]);
}
