//! Files as users bring them, through every command that reads images.

mod common;

use std::fs::{self, File};

use common::{Scratch, assert_mentions, deep, grey, rgb};

use image::{GrayImage, imageops};
use serde_json::{Value, json};
use tiff::encoder::colortype::{Gray8, Gray32, Gray32Float};

const WIDTH: u32 = 48;
const HEIGHT: u32 = 32;
const NAMES: [&str; 4] = ["a", "b", "caf\u{e9} noir", "d"];

const SEGMENT: &str = "segment data/images --out labels --scale 50";
/// The commands that read a data set.
const TRAINERS: [&str; 3] = [
    "bench fh --data data --scale 50 --split all --json",
    "learn cc --data data --iterations 5 --out model",
    "evolve fh --data data --evaluations 1 --out run",
];

/// The object is made of whole JPEG blocks, and has no symmetry that would hide a turn.
fn is_inside(x: u32, y: u32) -> bool {
    (8..24).contains(&x) && (0..16).contains(&y) || (24..32).contains(&x) && (8..16).contains(&y)
}

/// Each block is flat, so a JPEG holds it exactly.
fn value(index: usize, x: u32, y: u32) -> u8 {
    let shade = (x / 8 * 7 + y / 8 * 11 + index as u32 * 5) % 13 * 5;
    (shade + if is_inside(x, y) { 170 } else { 20 }) as u8
}

fn image(index: usize) -> GrayImage {
    grey(WIDTH, HEIGHT, |x, y| value(index, x, y))
}

fn mask(on: u8) -> GrayImage {
    grey(WIDTH, HEIGHT, |x, y| if is_inside(x, y) { on } else { 0 })
}

/// Saves the image or the truth with this index, given its path without an extension.
type Save = fn(&Scratch, &str, usize);

const PNG: Save = |dir, stem, index| dir.save(&format!("{stem}.png"), image(index));
const MASK: Save = |dir, stem, _| dir.save(&format!("{stem}.png"), mask(255));

fn data_set(image: Save, folder: &str, truth: Save) -> Scratch {
    let dir = Scratch::new();
    for (index, name) in NAMES.into_iter().enumerate() {
        image(&dir, &format!("data/images/{name}"), index);
        truth(&dir, &format!("data/{folder}/{name}"), index);
    }
    dir
}

/// What the four commands make of a data set.
fn results(dir: &Scratch) -> Value {
    dir.run(SEGMENT);
    let mut labels: Vec<_> =
        fs::read_dir(dir.path("labels")).unwrap().map(|f| f.unwrap().path()).collect();
    labels.sort_by_key(|path| path.to_string_lossy().to_lowercase());
    let labels = Vec::from_iter(labels.iter().map(|path| fs::read(path).unwrap()));
    let [bench, learn, _] = TRAINERS.map(|command| dir.run(command));
    let [bench, run] =
        [bench, dir.text("run/summary.json")].map(|text| text.parse::<Value>().unwrap());
    let mean = &bench["methods"][0]["mean"];
    json!([labels, mean["f"], mean["rand_error"], learn, run["start"], run["best"]])
}

#[test]
fn an_image_gives_the_same_results_however_it_is_saved() {
    let clean = results(&data_set(PNG, "masks", MASK));
    let ways: [(&str, Save); _] = [
        ("BMP", |dir, stem, i| dir.save(&format!("{stem}.bmp"), image(i))),
        ("RGB", |dir, stem, i| {
            dir.save(&format!("{stem}.ppm"), rgb(WIDTH, HEIGHT, |x, y| [value(i, x, y); 3]))
        }),
        ("16 bits", |dir, stem, i| {
            dir.save(
                &format!("{stem}.tif"),
                deep(WIDTH, HEIGHT, |x, y| 257 * u16::from(value(i, x, y))),
            )
        }),
        ("orientation 3", |dir, stem, i| {
            dir.save_jpeg(&format!("{stem}.jpg"), &imageops::rotate180(&image(i)), 3)
        }),
        ("orientation 6", |dir, stem, i| {
            dir.save_jpeg(&format!("{stem}.jpg"), &imageops::rotate270(&image(i)), 6)
        }),
        ("clutter", |dir, stem, i| {
            let name =
                stem.rsplit('/').next().unwrap().to_uppercase().replace('\u{c9}', "E\u{301}");
            dir.save(&format!("data/images/{name}.PNG"), image(i));
            for junk in [".DS_Store", "Thumbs.db", "._a.png"] {
                ["images", "masks"]
                    .iter()
                    .for_each(|f| dir.write(&format!("data/{f}/{junk}"), "junk"));
            }
        }),
    ];
    for (way, save) in ways {
        assert!(results(&data_set(save, "masks", MASK)) == clean, "{way}");
    }
}

#[test]
fn twelve_bits_and_floats_segment_as_well_as_eight_bits() {
    let clean = results(&data_set(PNG, "masks", MASK));
    let ways: [Save; _] = [
        |dir, stem, i| {
            dir.save(
                &format!("{stem}.png"),
                deep(WIDTH, HEIGHT, |x, y| 16 * u16::from(value(i, x, y))),
            )
        },
        |dir, stem, i| {
            let values = Vec::from_iter(image(i).iter().map(|&value| f32::from(value) / 255.0));
            dir.save_tiff::<Gray32Float>(&format!("{stem}.tif"), WIDTH, &[&values]);
        },
    ];
    for save in ways {
        // The values differ in their last digits, which may reorder equal weights.
        let found = results(&data_set(save, "masks", MASK));
        for pointer in ["/1", "/2", "/4/train", "/4/test"] {
            let [own, wanted] =
                [&found, &clean].map(|all| all.pointer(pointer).unwrap().as_f64().unwrap());
            assert!((own - wanted).abs() < 0.02, "{pointer}: {own}, and not {wanted}");
        }
    }
}

#[test]
fn a_mask_gives_the_same_results_however_it_is_saved() {
    let clean = results(&data_set(PNG, "masks", MASK));
    let ways: [Save; _] = [
        |dir, stem, _| dir.save(&format!("{stem}.jpg"), mask(255)),
        |dir, stem, _| dir.save(&format!("{stem}.tif"), mask(1)),
    ];
    for (index, save) in ways.into_iter().enumerate() {
        assert!(results(&data_set(PNG, "masks", save)) == clean, "way {index}");
    }
}

#[test]
fn two_labels_stay_two_however_they_are_saved() {
    fn ids() -> GrayImage {
        grey(WIDTH, HEIGHT, |x, y| u8::from(is_inside(x, y)) * (1 + u8::from(x >= 16)))
    }
    let labelled = |save| results(&data_set(PNG, "labels", save));
    let clean = labelled(|dir, stem, _| dir.save(&format!("{stem}.png"), ids()));
    assert!(clean != labelled(MASK));
    let ways: [Save; _] = [
        |dir, stem, _| {
            let wide = Vec::from_iter(ids().iter().map(|&id| [0, 256, 257][usize::from(id)]));
            dir.save_tiff::<Gray32>(&format!("{stem}.tif"), WIDTH, &[&wide]);
        },
        |dir, stem, _| {
            let file = File::create(dir.path(&format!("{stem}.png"))).unwrap();
            let mut encoder = png::Encoder::new(file, WIDTH, HEIGHT);
            encoder.set_color(png::ColorType::Indexed);
            encoder.set_palette(vec![0, 0, 0, 255, 0, 0, 76, 76, 76]);
            encoder.write_header().unwrap().write_image_data(&ids()).unwrap();
        },
    ];
    for (index, save) in ways.into_iter().enumerate() {
        assert!(labelled(save) == clean, "way {index}");
    }
}

/// Spoils the first file of a folder. Every command must then refuse, and write nothing.
#[track_caller]
fn assert_refused(folder: &str, spoil: impl Fn(&Scratch, &str), parts: &[&str]) -> Scratch {
    let dir = data_set(PNG, if folder == "labels" { folder } else { "masks" }, MASK);
    fs::remove_file(dir.path(&format!("data/{folder}/a.png"))).unwrap();
    spoil(&dir, &format!("data/{folder}/a"));
    TRAINERS.iter().for_each(|command| assert_mentions(dir.refusal(command), parts));
    assert!(!dir.path("model").exists() && !dir.path("run").exists());
    dir
}

#[test]
fn bad_truth_is_refused_by_every_command() {
    let save = |truth: GrayImage, extension| {
        move |dir: &Scratch, stem: &str| dir.save(&format!("{stem}.{extension}"), truth.clone())
    };
    assert_refused("masks", |_, _| {}, &["images/a.png", "masks"]);
    assert_refused("masks", save(mask(0), "png"), &["masks/a.png", "images/a.png", "empty"]);
    let small = grey(9, 9, |x, _| x as u8);
    assert_refused("masks", save(small, "png"), &["masks/a.png", "images/a.png", "9x9"]);
    assert_refused("labels", save(mask(255), "jpg"), &["labels/a.jpg", "lossy"]);
}

#[test]
fn a_bad_image_is_refused_by_every_command_and_stops_no_batch() {
    type Spoil = fn(&Scratch, &str);
    let faults: [(&str, Spoil); _] = [
        ("multi-page", |dir, path| dir.save_tiff::<Gray8>(path, WIDTH, &[&image(0), &image(1)])),
        ("empty", |dir, path| dir.write(path, "")),
        ("limit", |dir, path| dir.write(path, "P5 60000 60000 255 ")),
        ("NaN", |dir, path| dir.save_tiff::<Gray32Float>(path, 1, &[&[f32::NAN]])),
    ];
    for (cause, spoil) in faults {
        let parts = ["images/a.tif", cause];
        let dir = assert_refused("images", |dir, stem| spoil(dir, &format!("{stem}.tif")), &parts);
        assert_mentions(dir.refusal(SEGMENT), &parts);
        assert_eq!(fs::read_dir(dir.path("labels")).unwrap().count(), NAMES.len() - 1);
    }
}

#[test]
fn a_pixel_a_row_a_column_and_a_flat_image_are_data_like_any_other() {
    for (width, height) in [(1, 1), (6000, 1), (1, 6000), (4, 4)] {
        let dir = Scratch::new();
        for name in ["a", "b"] {
            dir.save(&format!("data/images/{name}.png"), grey(width, height, |_, _| 7));
            dir.save(
                &format!("data/masks/{name}.png"),
                grey(width, height, |x, y| u8::from(x + y < 9)),
            );
        }
        assert_mentions(dir.run(SEGMENT), &["a.png: 1 segment"]);
        assert_eq!(dir.json(TRAINERS[0])["methods"][0]["images"][0]["segments"], 1);
        TRAINERS[1..].iter().for_each(|command| drop(dir.run(command)));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn input_past_a_limit_is_refused_within_little_memory() {
    let dir = data_set(PNG, "masks", MASK);
    let sparse = |name, bytes| File::create(dir.path(name)).unwrap().set_len(bytes).unwrap();
    sparse("huge.png", 5 << 30);
    sparse("huge.toml", 1 << 30);
    sparse("huge.sml", 1 << 30);
    dir.write("wide.pgm", "P5 60000 60000 255 ");
    dir.write("deep.sml", format!("fun f (X : int) : int = {}X", "(".repeat(100_000)));
    dir.write("deep.toml", format!("program = {}", "[".repeat(100_000)));
    dir.write("endless.sml", "fun f (X : int) : int = f X");
    dir.write("rising.sml", "fun f (Xs : int list) : int list = 1 :: f (1 :: Xs)");
    let cases = [
        ("segment huge.png --out out.png", ["huge.png", "limit"]),
        ("segment wide.pgm --out out.png", ["wide.pgm", "limit"]),
        ("segment data/images --out out --sigma 1e9", ["sigma", "100"]),
        ("check huge.toml", ["huge.toml", "limit"]),
        ("check deep.toml", ["deep.toml", "line 1"]),
        ("inspect huge.sml", ["huge.sml", "limit"]),
        ("inspect deep.sml", ["deep.sml", "nest"]),
        ("apply endless.sml 1", ["endless.sml", "limit"]),
        ("apply rising.sml []", ["rising.sml", "limit"]),
    ];
    for (arguments, parts) in cases {
        let line = format!("ulimit -v 500000; exec \"$0\" {arguments} --threads 1");
        let mut command = assert_cmd::Command::new("sh");
        command.current_dir(dir.root()).args(["-c", &line, env!("CARGO_BIN_EXE_evoseg")]);
        let refused = command.assert().append_context("arguments", arguments).code(2);
        assert_mentions(String::from_utf8_lossy(&refused.get_output().stderr), &parts);
    }
}
