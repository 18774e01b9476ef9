//! Builds an export with its language's own tools, and runs it on images.

use assert_cmd::Command;
use evoseg::data::{Image, Reading};
use evoseg::segment::{MergeRule, PixelGraph};

use crate::common::Scratch;

/// The standard output of a tool that must succeed.
pub fn tool(dir: &Scratch, program: &str, arguments: &str, input: &str) -> String {
    let mut command = Command::new(program);
    command.current_dir(dir.root()).args(arguments.split_whitespace()).write_stdin(input);
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// For each image, a line of labels or `failed`.
pub fn segments(dir: &Scratch, target: &str, rule: &str, images: &[&str]) -> String {
    let export = |file: &str| dir.run(&format!("export {rule} --to {target} --out {file}"));
    let input: String = images.iter().map(|name| pixel_line(dir, name)).collect();
    match target {
        "rust" => {
            export("segmenter.rs");
            dir.write("driver.rs", include_str!("driver.rs.txt"));
            tool(dir, "rustc", "--edition 2024 -D warnings driver.rs", "");
            tool(dir, dir.path("driver").to_str().unwrap(), "", &input)
        }
        "c" => {
            export("segmenter.c");
            dir.write("driver.c", include_str!("driver.c"));
            // With its own instructions, a compiler may fuse a multiplication and an addition.
            tool(dir, "cc", "-O2 -march=native -Wall -Werror driver.c -o driver -lm", "");
            tool(dir, dir.path("driver").to_str().unwrap(), "", &input)
        }
        "python" => {
            export("segmenter.py");
            dir.write("driver.py", include_str!("driver.py"));
            let python = std::env::var("EVOSEG_PYTHON").unwrap_or("python3".into());
            tool(dir, &python, "-B -W error driver.py", &input)
        }
        _ => {
            export("segmenter.sml");
            let rule = evoseg::spec::Source::program(&file_or_name(dir, rule)).unwrap();
            let (rule, text) = (rule.rule().unwrap(), dir.text("segmenter.sml"));
            let calls = images.iter().map(|name| sml_call(dir, &rule, &text, name));
            dir.write("driver.sml", text.clone() + &calls.collect::<String>());
            let output = tool(dir, "poly", "--script driver.sml", "");
            output
                .lines()
                .filter_map(|line| Some(line.strip_prefix("=")?.to_owned() + "\n"))
                .collect()
        }
    }
}

fn file_or_name(dir: &Scratch, rule: &str) -> std::path::PathBuf {
    if rule.ends_with(".sml") { dir.path(rule) } else { rule.into() }
}

/// Width, height, channels and values.
fn pixel_line(dir: &Scratch, name: &str) -> String {
    let image = image::open(dir.path(name)).unwrap();
    let sizes = [image.width(), image.height(), image.color().channel_count().into()];
    let numbers = sizes.into_iter().chain(image.as_bytes().iter().map(|&value| value.into()));
    numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(" ") + "\n"
}

/// The numbers go through a file, since Poly/ML is slow to compile long lists.
fn sml_call(dir: &Scratch, rule: &MergeRule, export: &str, name: &str) -> String {
    let reading = Reading { color: rule.settings().color, white: None };
    let image = Image::read(&dir.path(name), reading).unwrap();
    let graph = PixelGraph::new(&image, rule.settings()).unwrap();
    let (edges, pixels) = (graph.sorted_edges(), graph.pixels() as u32);
    let mut numbers: Vec<f64> = vec![];
    for edge in &edges {
        numbers
            .extend(graph.ends(edge.id()).map(f64::from).into_iter().chain([edge.weight().into()]));
    }
    let mut functions = String::new();
    for (index, value) in ["Intensity", "Red", "Green", "Blue"].into_iter().enumerate() {
        if export.contains(&format!("{value} : int -> real")) {
            functions += &format!(", fn P => at ({} + P)", numbers.len());
            numbers.extend((0..pixels).map(|pixel| match index {
                0 => f64::from(graph.intensity(pixel)),
                _ => graph.planes[index - 1][pixel as usize].into(),
            }));
        }
    }
    dir.write(&format!("{name}.bin"), Vec::from_iter(numbers.iter().flat_map(|n| n.to_be_bytes())));
    let (width, height, count) = (image.width, image.height, edges.len());
    format!(
        r#"val Bytes = BinIO.inputAll (BinIO.openIn "{name}.bin");
        fun at I = PackRealBig.subVec (Bytes, I);
        fun edgeAt I = edge (round (at (3 * I)), round (at (3 * I + 1)), at (3 * I + 2));
        val () = (print "\n="; Vector.app (fn L => print (Int.toString L ^ " "))
            (segment ({width}, {height}, List.tabulate ({count}, edgeAt){functions}))
          handle _ => print "failed"; print "\n");
        "#
    )
}
