//! FH on small inputs with known results, the rule's file, and the reference results.

use std::path::PathBuf;

use evoseg::data::{Dataset, Folders, Image, Labels, Metric, Reading, Scores};
use evoseg::segment::{MergeRule, PreparedCase, Scratch, Settings, Trial};

const SIGNATURE: &str = "datatype verdict = join of real * real | keep of real
    fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
           ASurvives : bool, Constant : real) : verdict =";

fn grey(width: usize, values: &[u8]) -> Image {
    let plane = values.iter().map(|&value| f32::from(value)).collect();
    Image { width, height: values.len() / width, planes: vec![plane] }
}

fn fh(image: &Image, sigma: f64, scale: f64, min_size: usize) -> Labels {
    let settings = Settings { sigma, scale, min_size, ..Settings::default() };
    MergeRule::built_in("fh").unwrap().with_settings(settings).unwrap().segment(image).unwrap()
}

#[test]
fn the_small_segment_pass_sees_current_sizes() {
    let row = grey(8, &[0, 0, 50, 50, 150, 150, 200, 200]);
    assert_eq!(fh(&row, 0.0, 1.0, 3).ids, [0, 0, 0, 0, 1, 1, 1, 1]);
}

#[test]
fn only_segments_under_the_minimum_are_joined_in_a_row_or_a_column() {
    for width in [6, 1] {
        let image = grey(width, &[0, 0, 0, 200, 200, 200]);
        assert_eq!([1, 3, 4].map(|min_size| fh(&image, 0.0, 10.0, min_size).count), [2, 2, 1]);
    }
}

#[test]
fn a_single_pixel_and_a_constant_image_are_one_segment() {
    assert_eq!(fh(&grey(1, &[9]), 0.8, 1000.0, 1).ids, [0]);
    assert_eq!(fh(&grey(4, &[9; 16]), 0.0, 0.0, 1).count, 1);
}

#[test]
fn labels_go_past_16_bits() {
    let values: Vec<_> = (0..90_000).map(|i| (160 * (i / 300 % 2) + 80 * (i % 2)) as u8).collect();
    let labels = fh(&grey(300, &values), 0.0, 1.0, 1);
    assert!(labels.count == 90_000 && labels.ids.into_iter().eq(0..90_000));
}

#[test]
fn color_takes_the_euclidean_distance() {
    let planes = vec![vec![0.0, 2.0], vec![0.0, 3.0], vec![6.0, 0.0]];
    let image = Image { width: 2, height: 1, planes };
    let count = |scale, color| {
        let settings = Settings { sigma: 0.0, scale, min_size: 1, color, white: None };
        MergeRule::built_in("fh").unwrap().with_settings(settings)?.segment(&image).map(|l| l.count)
    };
    assert_eq!([count(7.0, true).unwrap(), count(6.99, true).unwrap()], [1, 2]);
    assert!(count(7.0, false).unwrap_err().to_string().contains("3 planes"));
}

#[test]
fn a_rule_that_computes_nan_has_one_finite_score() {
    let body = "if W <= ThresholdA then join (0.0 / 0.0, Constant) else keep (0.0 / 0.0)";
    let rule = MergeRule::parse(&format!("{SIGNATURE} {body}")).unwrap();
    let sample = Dataset::generated().sample(0, Reading::default()).unwrap();
    let case = PreparedCase::new(&sample.image, &sample.truth, rule.settings()).unwrap();
    let trial = Trial { scale: 1000.0, min_size: 20, metric: Metric::F, max_refusals: None };
    let expected = Scores::of(&rule.segment(&sample.image).unwrap(), &sample.truth).f;
    assert!(expected.is_finite());
    for rule in [rule.interpreted(), rule] {
        let scored = case.score(rule.compiled(), trial, &mut Scratch::default());
        assert_eq!(scored.unwrap().score, expected);
    }
}

#[test]
fn an_endless_rule_is_stopped_by_the_step_limit() {
    let body = "f (W, SizeA, ThresholdA, SizeB, ThresholdB, ASurvives, Constant)";
    let rule = MergeRule::parse(&format!("{SIGNATURE} {body}")).unwrap();
    let error = rule.segment(&grey(2, &[0, 0])).unwrap_err();
    assert_eq!(error.to_string(), "the merge rule ran past the step limit");
}

#[test]
fn a_printed_rule_reads_back_the_same() {
    let body = "if W < 0.30000000000000004 then join (~0.0, 1e~30) else keep Constant";
    let rule = MergeRule::parse(&format!("{SIGNATURE} {body}")).unwrap();
    assert_eq!(*rule.settings(), Settings::default());
    let settings =
        Settings { sigma: 0.1 + 0.2, scale: 1e-30, min_size: 7, color: true, white: Some(4095.0) };
    let rule = rule.with_settings(settings).unwrap();
    let read = MergeRule::parse(&rule.to_string()).unwrap();
    assert_eq!((read.program(), read.settings()), (rule.program(), &settings));
}

#[test]
fn a_bad_file_is_refused_with_its_name_and_the_cause() {
    let good = format!("{SIGNATURE} raise Hole");
    let with_param = |param: &str| good.replace(") : verdict", &format!(", {param}) : verdict"));
    let wide =
        good.replace("keep of real", "keep of real * int").replace("* real", "* (real * int)");
    let cases = [
        (format!("(* settings: sigmma = 1 *) {good}"), "unknown field `sigmma`"),
        (format!("(* Mine. *)\n(* settings:\nscale = big *) {good}"), "line 3"),
        (format!("(* settings: sigma = 101 *) {good}"), "sigma must be from 0 to 100"),
        (format!("(* settings: scale = nan *) {good}"), "scale must be finite"),
        (format!("(* settings: white = 0 *) {good}"), "white must be finite and above 0"),
        (format!("(* settings: *) (* settings: *) {good}"), "more than one comment"),
        (good.replace("fun f", "fun g"), "no function `f`"),
        (good.replace("W : real, ", ""), "must take at least (W, SizeA,"),
        (good.replace("SizeB : real", "SizeB : int"), "(SizeB) must be real, not int"),
        (good.replace("keep", "stay"), "`join of real * real | keep of real`"),
        (wide.replace("t : real", "t : real * int"), "startConstant (Scale : real) : real * int"),
        (with_param("MeanC : real"), "`MeanC` is none of the cues: MeanA/B"),
        (with_param("MeanA : int"), "`MeanA` must be real"),
        (with_param("RedB : real"), "Red needs `color = true`"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.sml");
    for (text, cause) in cases {
        std::fs::write(&path, &text).unwrap();
        let error = MergeRule::load(&path).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("mine.sml") && message.contains(cause), "{message}\n{text}");
        assert!(error.is_bad_input());
    }
}

#[test]
#[ignore = "needs the Weizmann images and their reference results: set EVOSEG_DATA"]
fn reproduces_the_reference_results() {
    let root = PathBuf::from(std::env::var_os("EVOSEG_DATA").expect("EVOSEG_DATA is set"));
    let data = Dataset::open(&root.join("weizmann"), &Folders::default()).unwrap();
    let samples = data.load(&Vec::from_iter(0..data.names().len()), Reading::default()).unwrap();
    let table = csv::Reader::from_path(root.join("../expected/weizmann.csv")).unwrap();
    let rows: Vec<(String, String, f64, usize, f64, f64, f64)> =
        table.into_deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 4 * samples.len());
    for (method, sigma) in [("fh", 0.0), ("fh", 0.5), ("fh-adate", 0.0), ("fh-adate", 0.5)] {
        let settings = Settings { sigma, ..Settings::default() };
        let rule = MergeRule::built_in(method).unwrap().with_settings(settings).unwrap();
        let mut mean_gaps = [0.0; 3];
        for (name, _, _, count, p, r, f) in rows.iter().filter(|r| r.1 == method && r.2 == sigma) {
            let sample = samples.iter().find(|sample| sample.id.name == *name).unwrap();
            let labels = rule.segment(&sample.image).unwrap();
            let scores = Scores::of(&labels, &sample.truth);
            let gaps = [scores.precision - p, scores.recall - r, scores.f - f];
            let is_exact = labels.count == *count && gaps.iter().all(|gap| gap.abs() < 1e-6);
            assert!(is_exact || sigma > 0.0, "{method} on {name}: {} {gaps:?}", labels.count);
            for (mean, gap) in mean_gaps.iter_mut().zip(gaps) {
                *mean += gap / samples.len() as f64;
            }
        }
        assert!(mean_gaps.iter().all(|gap| gap.abs() < 0.005), "{method}: {mean_gaps:?}");
    }
}
