//! `evoseg segment`, through the binary.

mod common;

use common::{Scratch, assert_mentions, deep, grey, rgb};
use tiff::decoder::{Decoder, DecodingResult};

const EXACT: &str = "--sigma 0 --min-size 1 --scale 1";

fn png_ids(dir: &Scratch, name: &str) -> Vec<u16> {
    image::open(dir.path(name)).unwrap().as_luma16().unwrap().to_vec()
}

/// A folder with `a.png`, whose left half is dark and whose right half is bright.
fn halves() -> Scratch {
    let dir = Scratch::new();
    dir.save("a.png", grey(4, 2, |x, _| if x < 2 { 10 } else { 200 }));
    dir
}

#[test]
fn rows_columns_and_single_pixels_have_the_right_segments() {
    let (steps, pair) = ([0, 0, 50, 50, 150, 150, 200, 200], [0, 0, 0, 200, 200, 200]);
    let dir = Scratch::new();
    for (image, flags, segments) in [
        (grey(8, 1, |x, _| steps[x as usize]), "--sigma 0 --scale 1 --min-size 3", 2),
        (grey(6, 1, |x, _| pair[x as usize]), "--sigma 0 --scale 10 --min-size 3", 2),
        (grey(6, 1, |x, _| pair[x as usize]), "--sigma 0 --scale 10 --min-size 4", 1),
        (grey(1, 6, |_, y| pair[y as usize]), "--sigma 0 --scale 10 --min-size 3", 2),
        (grey(1, 1, |_, _| 7), "--sigma 0.8 --min-size 1", 1),
        (grey(4, 4, |_, _| 7), "--sigma 0 --scale 0 --min-size 1", 1),
    ] {
        dir.save("a.png", image);
        let printed = dir.run(&format!("segment a.png --out b.png {flags}"));
        assert_mentions(printed, &[&format!("b.png: {segments} segment")]);
        assert_eq!(png_ids(&dir, "b.png").into_iter().max(), Some(segments - 1), "{flags}");
    }
}

#[test]
fn labels_never_wrap() {
    let dir = Scratch::new();
    dir.save("a.png", grey(300, 300, |x, y| (160 * (y % 2) + 80 * (x % 2)) as u8));
    let refusal = dir.refusal(&format!("segment a.png --out b.png {EXACT}"));
    assert_mentions(refusal, &["b.png", "90000", ".tif"]);
    assert!(!dir.path("b.png").exists());

    let expected = Vec::from_iter(0..90_000u32);
    dir.run(&format!("segment a.png --out b.TIFF {EXACT}"));
    let tiff = Decoder::new(std::io::Cursor::new(dir.read("b.TIFF"))).unwrap().read_image();
    assert!(matches!(tiff, Ok(DecodingResult::U32(ids)) if ids == expected));
    dir.run(&format!("segment a.png --out out --format npy {EXACT}"));
    let npy = dir.read("out/a.npy");
    assert_mentions(String::from_utf8_lossy(&npy[..128]), &["NUMPY", "'<u4'", "(300, 300)"]);
    assert!(npy[128..].as_chunks().0.iter().map(|&id| u32::from_le_bytes(id)).eq(expected));
}

#[test]
fn deep_twins_have_the_same_segments() {
    let dir = Scratch::new();
    let value = |x: u32, y: u32| ((x / 8 * 5 + y / 8 * 3 + x * y % 2) % 16 * 17) as u16;
    dir.save("in/8.png", grey(40, 40, |x, y| value(x, y) as u8));
    dir.save("in/12.tif", deep(40, 40, |x, y| value(x, y) / 17 * 273));
    dir.save("in/16.png", deep(40, 40, |x, y| value(x, y) * 257));
    dir.run("segment in --out out --scale 100");
    let expected = png_ids(&dir, "out/8.png");
    assert!(expected.contains(&5));
    assert_eq!(png_ids(&dir, "out/12.png"), expected);
    assert_eq!(png_ids(&dir, "out/16.png"), expected);
    dir.run("segment in/12.tif --out dim.png --scale 100 --white 65535");
    assert_ne!(png_ids(&dir, "dim.png"), expected);
}

#[test]
fn color_tells_apart_what_intensity_cannot() {
    let dir = Scratch::new();
    dir.save("a.png", rgb(2, 1, |x, _| if x == 0 { [255, 0, 0] } else { [76; 3] }));
    assert_mentions(dir.run(&format!("segment a.png --out b.png {EXACT}")), &["1 segment"]);
    assert_mentions(
        dir.run(&format!("segment a.png --out b.png {EXACT} --color")),
        &["2 segments"],
    );
}

#[test]
fn bad_images_are_reported_and_the_rest_are_done() {
    let dir = halves();
    dir.write("0.png", "not an image");
    let refusal = dir.refusal("segment 0.png missing.png a.png --out out --csv rows.csv");
    assert_mentions(refusal, &["0.png", "missing.png", "2 of 3"]);
    assert_eq!(png_ids(&dir, "out/a.png").len(), 8);
    assert_mentions(dir.text("rows.csv"), &["a.png"]);
}

#[test]
fn no_output_overwrites_an_input_or_another_output() {
    let dir = halves();
    let before = dir.read("a.png");
    dir.write("other/A.png", &before);
    for (arguments, cause) in [
        ("a.png --out a.png", "overwrite"),
        ("a.png --out .", "overwrite"),
        ("a.png --out new/../a.png", "overwrite"),
        ("a.png --out out --boundaries ./a.png", "overwrite"),
        ("a.png --out out --csv a.png", "overwrite"),
        ("a.png other/A.png --out out", "twice"),
        ("a.png --out out/b.png --picture out/b.png", "twice"),
    ] {
        assert_mentions(dir.refusal(&format!("segment {arguments}")), &[cause]);
        assert_eq!(dir.read("a.png"), before);
        assert!(!dir.root().join("out").exists());
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(dir.root(), dir.path("link")).unwrap();
        assert_mentions(dir.refusal("segment a.png --out link"), &["overwrite"]);
    }
}

#[test]
#[cfg(unix)]
fn an_output_is_written_through_a_link() {
    let dir = halves();
    dir.write("kept.png", "old");
    std::os::unix::fs::symlink("kept.png", dir.path("link.png")).unwrap();
    dir.run("segment a.png --out link.png");
    assert!(dir.path("link.png").is_symlink());
    assert_eq!(png_ids(&dir, "kept.png").len(), 8);
}

#[test]
fn pictures_and_the_table_show_the_segments() {
    let dir = halves();
    dir.write("=1+1.png", dir.read("a.png"));
    dir.run(&format!("segment =1+1.png --out o --picture o --boundaries o --csv o/s.csv {EXACT}"));
    assert_eq!(
        dir.text("o/s.csv"),
        "image,segment,area,centroid_x,centroid_y,left,top,right,bottom,mean_intensity\n\
         '=1+1.png,0,4,0.5,0.5,0,0,1,1,10.0\n\
         '=1+1.png,1,4,2.5,0.5,2,0,3,1,200.0\n"
    );
    let top_row = |name: &str| {
        let picture = image::open(dir.path(name)).unwrap().to_rgb8();
        [0, 1, 2, 3].map(|x| picture[(x, 0)].0)
    };
    let [a, b, c, d] = top_row("o/=1+1-picture.png");
    assert!(a == b && b != c && c == d);
    assert_eq!(top_row("o/=1+1-boundaries.png"), [[10; 3], [255, 220, 0], [200; 3], [200; 3]]);
}

#[test]
fn bad_requests_name_their_cause() {
    let dir = halves();
    dir.write("rule.sml", "fun f (");
    dir.write("empty/notes.txt", "");
    for (arguments, cause) in [
        ("a.png --out b.jpg", ".npy"),
        ("a.png b.png --out c.png", "folder"),
        ("empty --out out", "no images"),
        ("a.png --out b.png --format npy", "--format"),
        ("a.png --out b.png --sigma -1", "sigma"),
        ("a.png --out b.png --scale nan", "scale"),
        ("a.png --out b.png --white 0", "white"),
        ("a.png --out b.png --threads 0", "--threads"),
        ("a.png --out b.png --method fhh", "fh-adate"),
        ("a.png --out b.png --method cc", "evoseg learn"),
        ("a.png --out b.png --method empty", "best.sml"),
        ("a.png --out b.png --method rule.sml", "rule.sml"),
    ] {
        assert_mentions(dir.refusal(&format!("segment {arguments}")), &[cause]);
    }
    dir.command("segment a.png --out rule.sml/b.png").assert().code(1);
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let dir = Scratch::new();
    let (help, script) = (dir.run("--help"), dir.run("completions bash"));
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"segment"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        let example = format!("\n  evoseg {command} ");
        assert_mentions(dir.run(&format!("{command} --help")), &["Example", &example]);
        assert_mentions(&script, &[command]);
    }
}

#[test]
fn closed_pipes_lose_no_work() {
    let dir = halves();
    for (arguments, code) in [
        ("segment a.png --out b.png", 0),
        ("segment a.png missing.png --out out", 2),
        ("completions zsh", 0),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_evoseg"));
        command.current_dir(dir.root()).args(arguments.split(' '));
        command.stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(command.status().unwrap().code(), Some(code), "{arguments}");
    }
    assert_eq!(dir.read("b.png"), dir.read("out/a.png"));
}
