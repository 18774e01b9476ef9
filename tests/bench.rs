//! `evoseg bench`, through the binary.

mod common;

use common::{Scratch, assert_mentions, grey, image_names, real_data, squares};
use evoseg::data::{Dataset, Folders, Reading};
use evoseg::segment::{MergeRule, Settings};
use serde_json::{Value, json};

/// The merge rule's decision is `BODY`.
const RULE: &str = "datatype verdict = join of real * real | keep of real
fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real) : verdict = BODY";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn f_scores(method: &Value) -> Vec<f64> {
    method["images"].as_array().unwrap().iter().map(|image| number(&image["f"])).collect()
}

fn write_rule(dir: &Scratch, name: &str, body: &str) {
    dir.write(name, RULE.replace("BODY", body));
}

/// Makes the run folder `run`, as if it had trained on these images of `data`.
fn write_run(dir: &Scratch, train: &[usize]) {
    let data = Dataset::open(&dir.path("data"), &Folders::default()).unwrap();
    let samples = data.load(train, Reading::default()).unwrap();
    let ids: Vec<_> = samples.into_iter().map(|sample| sample.id).collect();
    write_rule(dir, "run/best.sml", "keep Constant");
    dir.write("run/summary.json", json!({ "evaluations": 1, "trained_on": ids }).to_string());
}

#[test]
fn one_segment_has_the_scores_worked_by_hand() {
    let dir = Scratch::new();
    dir.save("raw/=1+1.png", grey(4, 4, |_, _| 9));
    dir.save("gt/=1+1.png", grey(4, 4, |x, _| u8::from(x < 2)));
    let command = "bench fh --data . --images raw --masks gt";
    assert_mentions(dir.refusal(command), &["no test images", "--split all"]);
    let output = dir.json(&format!("{command} --split all --json --csv scores.csv"));
    let expected = json!({
        "precision": 0.5, "recall": 1.0, "f": 2.0 / 3.0,
        "rand_error": 64.0 / 120.0, "rand_f": 112.0 / 176.0, "object_rand_f": 1.0,
    });
    assert_eq!(output["methods"][0]["mean"], expected);
    assert_eq!(output["methods"][0]["images"][0]["segments"], 1);
    let header = "image,method,split,segments,seconds,precision,recall,f,rand_error,rand_f";
    assert_mentions(dir.text("scores.csv"), &[header, "\n'=1+1,fh,train,1,", ",0.5,1.0,"]);
}

#[test]
fn the_flags_choose_the_images() {
    let dir = squares();
    for (flags, names) in [
        ("", "135"),
        ("--split train", "024"),
        ("--split all", "012345"),
        ("--fold 1", "024"),
        ("--train 0 --train [45]", "123"),
    ] {
        let output = dir.json(&format!("bench fh --data data --json {flags}"));
        assert_eq!(image_names(&output).concat(), names);
    }
}

#[test]
fn the_table_has_each_part_with_paired_intervals() {
    let dir = squares();
    write_rule(&dir, "apart.sml", "keep Constant");
    let methods = &dir.json("bench fh apart.sml --data data --json")["methods"];
    let (first, second) = (f_scores(&methods[0]), f_scores(&methods[1]));
    let gaps = [0, 1, 2].map(|image| second[image] - first[image]);
    let mean = gaps.iter().sum::<f64>() / 3.0;
    let variance = gaps.iter().map(|gap| (gap - mean).powi(2)).sum::<f64>() / 2.0;
    // 9.9248 is t at 99% with two degrees of freedom.
    let margin = 9.9248 * (variance / 3.0).sqrt();
    let difference = &methods[1]["splits"]["test"]["difference"];
    assert!((number(&difference["mean"]["f"]) - mean).abs() < 1e-12);
    assert!((number(&difference["margin"]["f"]) / margin - 1.0).abs() < 1e-4);

    let table = dir.run("bench fh apart.sml --data data");
    let parts: Vec<_> = table.lines().take(7).filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(parts, ["split", "test", "test", "train", "train", "all", "all"]);
    assert_mentions(table, &[&format!("{mean:+.3} ± {margin:.3}"), "99%"]);
}

#[test]
fn a_run_is_never_tested_on_its_training_images() {
    let dir = squares();
    write_run(&dir, &[1, 3]);
    for folder in ["images", "masks"] {
        let path = |name| dir.path(&format!("data/{folder}/{name}.png"));
        std::fs::rename(path("3"), path("6")).unwrap();
    }
    for (arguments, names) in [
        ("fh run", "0245"),
        ("run/best.sml", "0245"),
        ("run --fold 0", "4"),
        ("run --split train", "16"),
    ] {
        let output = dir.json(&format!("bench {arguments} --data data --json"));
        assert_eq!(image_names(&output).concat(), names, "{arguments}");
    }
    let rotated = dir.json("bench run --data data --rotate --json");
    assert!(image_names(&rotated).iter().all(|name| "0245".contains(name)));
    assert_mentions(dir.refusal("bench run --data data --train [0245]"), &["no test images"]);
    assert_eq!(image_names(&dir.json("bench run --json")).len(), 20);
}

#[test]
fn the_scale_is_tuned_on_the_training_images_alone() {
    let dir = squares();
    let coarse = Settings { scale: 1e6, ..Settings::default() };
    let coarse = MergeRule::built_in("fh").unwrap().with_settings(coarse).unwrap();
    dir.write("coarse.sml", coarse.to_string());
    let method = |flags: &str| {
        dir.json(&format!("bench coarse.sml --data data --split train --json {flags}"))["methods"]
            [0]
        .take()
    };
    let tuned = method("--tune-scale");
    let scale = &tuned["settings"][0]["scale"];
    assert!(number(&tuned["mean"]["f"]) > number(&method("")["mean"]["f"]) + 0.3);
    assert!(number(&tuned["mean"]["f"]) >= number(&method("--scale 1000")["mean"]["f"]));
    assert_eq!(method(&format!("--scale {scale}"))["mean"], tuned["mean"]);
    for name in [1, 3, 5] {
        dir.save(&format!("data/masks/{name}.png"), grey(40, 36, |_, _| 255));
    }
    let output = dir.json("bench coarse.sml --data data --tune-scale --json");
    assert_eq!(&output["methods"][0]["settings"][0]["scale"], scale);
}

#[test]
fn a_quarter_has_a_quarter_of_the_pixels() {
    let dir = squares();
    write_rule(&dir, "apart.sml", "keep Constant");
    let output = dir.json("bench apart.sml --data data --min-size 1 --quarter --json");
    assert_eq!(output["methods"][0]["images"][0]["segments"], 20 * 18);
}

#[test]
fn a_rotation_is_each_single_training_image_in_turn() {
    let dir = squares();
    let command = "bench cc fh --data data --iterations 5 --json";
    let rotated = dir.json(&format!("{command} --rotate"));
    let single = dir.json(&format!("{command} --train 2"));
    for position in 0..2 {
        let all = f_scores(&rotated["methods"][position]);
        assert_eq!(all.len(), 30);
        assert_eq!(all[10..15], f_scores(&single["methods"][position]));
    }
    assert_eq!(rotated["methods"][0]["images"][10]["trained_on"], "2");
    assert_eq!(rotated["methods"][0]["splits"]["test"]["images"], 6);
}

#[test]
fn a_failing_rule_scores_worst_here_and_is_an_error_in_segment() {
    let dir = squares();
    write_rule(&dir, "hole.sml", "raise Match");
    let mean = dir.json("bench hole.sml --data data --json")["methods"][0]["mean"].take();
    assert_eq!((number(&mean["f"]), number(&mean["rand_error"])), (0.0, 1.0));
    let refusal = dir.refusal("segment data/images/0.png --method hole.sml --out a.png");
    assert_mentions(refusal, &["0.png", "hole.sml"]);
}

#[test]
fn a_bad_image_or_output_is_an_error() {
    let dir = squares();
    assert_mentions(dir.refusal("bench fh --data data --csv data/images/0.png"), &["overwrite"]);
    dir.write("data/images/3.png", "broken");
    assert_mentions(dir.refusal("bench fh --data data"), &["3.png"]);
    assert_mentions(dir.refusal("bench fh --data nowhere"), &["nowhere"]);
}

#[test]
fn the_generated_images_leave_room_to_improve_whatever_the_seed() {
    let dir = Scratch::new();
    let mean = |flags: &str| {
        dir.json(&format!("bench fh --split all --json {flags}"))["methods"][0]["mean"].take()
    };
    let scores = mean("--seed 1 --threads 1");
    assert_eq!(scores, mean("--seed 2 --threads 7"));
    assert!((0.6..0.7).contains(&number(&scores["f"])), "{scores}");
}

#[test]
#[ignore = "needs the Weizmann set in EVOSEG_DATA"]
fn the_weizmann_means_are_those_of_the_original_code() {
    let mut command = Scratch::new().command("bench fh fh-adate --split all --json --data");
    let done = command.current_dir(".").arg(real_data("weizmann")).assert().success();
    let output: Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
    for (position, train, test) in [(0, 0.692, 0.719), (1, 0.763, 0.785)] {
        for (part, expected) in [("train", train), ("test", test)] {
            let f = number(&output["methods"][position]["splits"][part]["mean"]["f"]);
            assert!((f - expected).abs() < 0.005, "method {position} scores {f} on {part}");
        }
    }
}

#[test]
#[ignore = "needs the four data sets in EVOSEG_DATA"]
fn every_real_data_set_loads_in_grey_and_in_colour() {
    for (name, count) in [("weizmann", 100), ("nuclei", 48), ("grains", 5), ("particles", 40)] {
        let data = Dataset::open(&real_data(name), &Folders::default()).unwrap();
        let all = Vec::from_iter(0..data.names().len());
        for color in [false, true] {
            assert_eq!(data.load(&all, Reading { color, white: None }).unwrap().len(), count);
        }
    }
}

#[test]
fn the_shipped_rules_know_their_training_images() {
    for name in ["evolved", "evolved-cues"] {
        let method = evoseg::method::Method::resolve(name.as_ref()).unwrap();
        assert_eq!(method.trained_on.len(), 50, "{name}");
    }
}
