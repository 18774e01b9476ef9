//! `evoseg learn`, and its models in `segment` and `bench`.

mod common;

use common::{assert_mentions, image_names, squares};

#[test]
fn a_saved_model_scores_as_the_same_learner_does_in_bench() {
    let dir = squares();
    for learner in ["cc", "wc", "iid"] {
        let flags = "--data data --iterations 20 --seed 3";
        dir.run(&format!("learn {learner} {flags} --out models/m --threads 1"));
        dir.run(&format!("learn {learner} {flags} --out again --threads 3"));
        assert_eq!(dir.read("models/m"), dir.read("again"));
        let output = dir.json(&format!("bench models/m {learner} {flags} --json"));
        let [saved, learnt] = [0, 1].map(|position| &output["methods"][position]);
        assert_eq!(saved["mean"], learnt["mean"]);
        let printed = dir.run("segment data/images/1.png --method models/m --out labels.png");
        assert_mentions(printed, &[&format!(": {} segment", saved["images"][0]["segments"])]);
    }
}

#[test]
fn a_model_is_never_tested_on_its_training_images() {
    let dir = squares();
    dir.run("learn cc --data data --train [12] --iterations 5 --lambda auto --out m");
    assert_eq!(image_names(&dir.json("bench m --data data --json")), ["0", "3", "4", "5"]);
    assert_eq!(image_names(&dir.json("bench m --data data --fold 0 --json")), ["3", "5"]);
}

#[test]
fn learning_reads_no_test_image() {
    let dir = squares();
    dir.write("data/images/1.png", "broken");
    dir.run("learn iid --data data --out m");
    assert_mentions(dir.refusal("learn iid --data data --fold 1 --out m"), &["1.png"]);
}

#[test]
fn bad_requests_name_their_cause() {
    let dir = squares();
    dir.run("learn iid --data data --out m");
    dir.write("cut", &dir.read("m")[..100]);
    for (arguments, cause) in [
        ("learn svm --out m", "iid"),
        ("learn cc --out m --lambda 0", "lambda"),
        ("learn cc --data data --out data/masks/1.png", "overwrite"),
        ("learn cc --data data --out data", "folder"),
        ("segment data/images --out out --method m --scale 5", "for rules"),
        ("segment data/images --out out --method m --color", "--color"),
        ("segment data/images --out out --method m --csv m", "overwrite"),
        ("segment data/images --out out --method cut", "cut"),
    ] {
        assert_mentions(dir.refusal(arguments), &[cause]);
    }
}
