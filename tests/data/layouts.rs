//! Pairing, splitting and fingerprints.

use evoseg::data::{Dataset, Folders, Reading, SplitRule};

use crate::common::{Scratch, assert_mentions, deep, grey};

fn add(dir: &Scratch, image: &str, mask: &str, shade: u8) {
    dir.save(image, grey(4, 4, |x, _| shade + x as u8));
    dir.save(mask, grey(4, 4, |x, _| (x / 2 * 255) as u8));
}

fn data_set(names: &[&str]) -> (Scratch, Dataset) {
    let dir = Scratch::new();
    for (shade, name) in (0..).zip(names) {
        add(&dir, &format!("images/{name}.png"), &format!("masks/{name}.png"), shade);
    }
    let data = Dataset::open(dir.root(), &Folders::default()).unwrap();
    (dir, data)
}

#[test]
fn clutter_changes_nothing() {
    let (clean, _) = data_set(&["A", "café au lait.v2"]);
    let dir = Scratch::new();
    add(&dir, "Images/A.PNG", "Masks/a.tif", 0);
    add(&dir, "Images/café au lait.v2.bmp", "Masks/CAFÉ au lait.v2.png", 1);
    for folder in [".", "Images", "Masks"] {
        for name in [".DS_Store", "Thumbs.db", "._a.png", "notes.txt", "__MACOSX/a.png"] {
            dir.write(&format!("{folder}/{name}"), "junk");
        }
    }
    let content = |dir: &Scratch| -> Vec<_> {
        let samples = dir.samples(Reading::default()).unwrap();
        samples.into_iter().map(|sample| (sample.id.name, sample.image, sample.truth)).collect()
    };
    assert_eq!(content(&dir), content(&clean));
}

#[test]
fn ambiguous_folders_and_names_are_refused() {
    let (dir, _) = data_set(&["a"]);
    add(&dir, "images/a.png", "labels/a.png", 0);
    assert_mentions(dir.samples(Reading::default()).unwrap_err(), &["both"]);
    let folders = Folders { labels: Some("labels".into()), ..Folders::default() };
    assert!(Dataset::open(dir.root(), &folders).is_ok());
    dir.save("images/A.tif", grey(4, 4, |_, _| 0));
    assert_mentions(Dataset::open(dir.root(), &folders).unwrap_err(), &["a.png", "A.tif"]);
}

#[test]
fn folders_may_have_any_name() {
    let dir = Scratch::new();
    add(&dir, "raw/a.png", "gt/a.png", 0);
    assert_mentions(dir.samples(Reading::default()).unwrap_err(), &["--images"]);
    let folders = Folders { images: Some("raw".into()), masks: Some("gt".into()), labels: None };
    assert_eq!(Dataset::open(dir.root(), &folders).unwrap().names(), ["a"]);
}

#[test]
fn the_split_alternates_without_regard_to_case_unless_globs_pick() {
    let (_dir, data) = data_set(&["a", "B", "c[1]", "D", "e"]);
    let split = |fold, globs: &[&str]| {
        let train = globs.iter().map(|&glob| glob.to_owned()).collect();
        data.split(&SplitRule { fold, train }).map(|split| (split.train, split.test))
    };
    assert_eq!(data.names(), ["a", "B", "c[1]", "D", "e"]);
    assert_eq!(split(0, &[]).unwrap(), (vec![0, 2, 4], vec![1, 3]));
    assert_eq!(split(1, &[]).unwrap(), (vec![1, 3], vec![0, 2, 4]));
    assert_eq!(split(0, &["[ab]", "c[1]"]).unwrap(), (vec![0, 1, 2], vec![3, 4]));
    assert_mentions(split(0, &["a", "e.png"]).unwrap_err(), &["e.png", "no image"]);
    assert_mentions(split(1, &["*"]).unwrap_err(), &["no training images"]);

    let (_dir, data) = data_set(&["a", "\u{e9}"]);
    let rule = SplitRule { fold: 0, train: vec!["e\u{301}".into()] };
    assert_eq!(data.split(&rule).unwrap().train, [1]);
}

#[test]
fn white_and_loading_touch_only_the_images_asked_for() {
    let (dir, data) = data_set(&["a", "b", "c", "d"]);
    dir.save("images/b.png", deep(4, 4, |_, _| 2000));
    dir.save("images/c.png", deep(4, 4, |_, _| 9000));
    dir.write("images/d.png", "broken");
    assert_eq!(data.white(&[0]).unwrap(), None);
    assert_eq!(data.white(&[0, 1]).unwrap(), Some(4095.0));
    assert_eq!(data.white(&[1, 2]).unwrap(), Some(16383.0));
    assert!(data.load(&[0, 1, 2], Reading::default()).is_ok());
    assert_mentions(data.load(&[3], Reading::default()).unwrap_err(), &["d.png"]);
}

#[test]
fn a_fingerprint_follows_the_content() {
    let id = |name: &str, shade, mask_shift: u32| {
        let dir = Scratch::new();
        add(&dir, &format!("images/{name}"), &format!("masks/{name}"), shade);
        dir.save(&format!("masks/{name}"), grey(4, 4, |x, _| u8::from(x > mask_shift)));
        dir.samples(Reading::default()).unwrap().remove(0).id
    };
    let original = id("a.png", 0, 0);
    assert_eq!(original, id("a.tif", 0, 0));
    assert_ne!(original, id("a.png", 1, 0));
    assert_ne!(original, id("a.png", 0, 1));
    assert!(original.same_scene(&id("renamed.png", 0, 1)));
    assert!(original.same_scene(&id("a.png", 1, 0)));
    assert!(!original.same_scene(&id("a.png", 1, 1)));
    assert!(!original.same_scene(&id("b.png", 1, 0)));
}

#[test]
fn generated_images_differ_from_each_other_but_not_between_loads() {
    let data = Dataset::generated();
    let samples = data.load(&[0, 1, 0], Reading::default()).unwrap();
    assert_eq!(samples[0], samples[2]);
    assert!(!samples[0].id.same_scene(&samples[1].id));
}
