//! Masks, label images and votes.

use std::fs::File;

use evoseg::data::{Labels, Reading};
use image::{DynamicImage, Rgba, RgbaImage};
use tiff::encoder::colortype;

use crate::common::{Scratch, assert_mentions, deep, grey, rgb};

const SIDE: u32 = 24;

fn inside(x: u32, y: u32) -> bool {
    (5..18).contains(&x) && (3..14).contains(&y)
}

fn truth_in(dir: &Scratch) -> evoseg::Result<Labels> {
    dir.save("images/a.png", grey(SIDE, SIDE, |x, _| x as u8));
    Ok(dir.samples(Reading::default())?.remove(0).truth)
}

fn truth_of(name: &str, image: impl Into<DynamicImage>) -> evoseg::Result<Labels> {
    let dir = Scratch::new();
    dir.save(name, image);
    truth_in(&dir)
}

#[test]
fn faint_lossy_soft_coloured_and_transparent_masks_are_one_object() {
    let mask = |off, on| grey(SIDE, SIDE, move |x, y| if inside(x, y) { on } else { off });
    let layer =
        |off, on| RgbaImage::from_fn(SIDE, SIDE, |x, y| Rgba(if inside(x, y) { on } else { off }));
    let mut soft = mask(0, 255);
    (3..14).for_each(|y| soft.put_pixel(4, y, [100].into()));
    let expected: Vec<u32> = mask(0, 1).iter().map(|&id| id.into()).collect();
    let masks: [(&str, DynamicImage); 9] = [
        ("masks/a.png", mask(0, 255).into()),
        ("masks/a.png", mask(0, 1).into()),
        ("masks/a.png", mask(1, 2).into()),
        ("masks/a.jpg", mask(0, 255).into()),
        ("masks/a.png", soft.into()),
        ("masks/a.tif", deep(SIDE, SIDE, |x, y| inside(x, y).into()).into()),
        ("masks/a.png", layer([0, 0, 0, 255], [0, 0, 1, 255]).into()),
        ("masks/a.png", layer([0, 0, 0, 0], [0, 0, 0, 255]).into()),
        ("masks/a.png", layer([255, 255, 255, 0], [255, 0, 0, 128]).into()),
    ];
    for (case, (name, mask)) in masks.into_iter().enumerate() {
        assert_eq!(truth_of(name, mask).unwrap().ids, expected, "case {case}");
    }
}

#[test]
fn a_mask_in_several_parts_is_one_object() {
    let stripes = grey(SIDE, SIDE, |x, _| (x / 4 % 2 * 255) as u8);
    assert_eq!(truth_of("masks/a.png", stripes).unwrap().objects(), 1);
}

#[test]
fn labels_among_the_masks_are_refused() {
    let error = truth_of("masks/a.png", grey(SIDE, SIDE, |x, _| (x / 8) as u8)).unwrap_err();
    assert_mentions(error, &["a.png", "two values", "labels"]);
}

#[test]
fn deep_labels_keep_every_bit() {
    let truth = truth_of("labels/a.png", deep(SIDE, SIDE, |x, _| [0, 256, 257][x as usize / 8]));
    assert_eq!(truth.unwrap().objects(), 2);
    let dir = Scratch::new();
    let ids: Vec<_> = (0..SIDE * SIDE).map(|pixel| (1 << 31) + pixel % 3).collect();
    dir.save_tiff::<colortype::Gray32>("labels/a.tif", SIDE, &[&ids]);
    assert_eq!(truth_in(&dir).unwrap().objects(), 3);
}

#[test]
fn palette_colours_of_equal_brightness_are_two_objects() {
    let dir = Scratch::new();
    let mut encoder =
        png::Encoder::new(File::create(dir.path("labels/a.png")).unwrap(), SIDE, SIDE);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(vec![255, 0, 0, 76, 76, 76, 0, 0, 0]);
    let indices = grey(SIDE, SIDE, |x, _| (x % 3) as u8);
    encoder.write_header().unwrap().write_image_data(&indices).unwrap();
    let truth = truth_in(&dir).unwrap();
    assert_eq!((truth.objects(), &truth.ids[..3]), (2, &[1, 2, 0][..]));
}

#[test]
fn jpeg_labels_are_refused_under_any_name() {
    let dir = Scratch::new();
    dir.save("a.jpg", grey(SIDE, SIDE, |x, _| x as u8));
    dir.write("labels/a.png", dir.read("a.jpg"));
    assert_mentions(truth_in(&dir).unwrap_err(), &["a.png", "JPEG", "lossy"]);
}

#[test]
fn wrong_pairs_name_both_files() {
    for (name, truth, cause) in [
        ("masks/A.bmp", grey(SIDE, 9, |_, _| 255), "24x9"),
        ("masks/A.bmp", grey(SIDE, SIDE, |_, _| 0), "empty"),
        ("labels/A.bmp", grey(SIDE, SIDE, |_, _| 0), "empty"),
    ] {
        assert_mentions(truth_of(name, truth).unwrap_err(), &["A.bmp", "a.png", cause]);
    }
    let unpaired = truth_of("masks/b.png", grey(SIDE, SIDE, |_, _| 255)).unwrap_err();
    assert_mentions(unpaired, &["a.png", "masks"]);
}

#[test]
fn two_weizmann_votes_make_the_object_and_colour_keeps_the_fingerprint() {
    let dir = Scratch::new();
    dir.write("img_list.mat", "stray");
    dir.save("cat/src_bw/cat.png", rgb(4, 1, |_, _| [9; 3]));
    dir.save("cat/src_color/cat.png", rgb(4, 1, |_, _| [1, 2, 3]));
    for voter in 1..=3 {
        let painted = rgb(4, 1, |x, _| if x < voter { [255, 0, 0] } else { [255; 3] });
        dir.save(&format!("cat/human_seg/cat_{voter}.png"), painted);
    }
    let plain = dir.samples(Reading::default()).unwrap().remove(0);
    let color = dir.samples(Reading { color: true, white: None }).unwrap().remove(0);
    assert_eq!(plain.truth.ids, [1, 1, 0, 0]);
    assert_eq!(plain.image.planes, [[9.0; 4]]);
    assert_eq!(color.image.planes, [[1.0; 4], [2.0; 4], [3.0; 4]]);
    assert_eq!(plain.id, color.id);
}
