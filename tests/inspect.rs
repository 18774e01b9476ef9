//! `evoseg inspect`, and the ids of a run's programs. No test depends on what a search finds.

mod common;

use common::{Scratch, assert_mentions, image_names, squares};
use evoseg::dsl::parse;
use evoseg::inspect::{Scorer, Subject, ablations};
use evoseg::problems::Half;
use evoseg::segment::MergeRule;
use evoseg::spec::Spec;
use serde_json::{Value, json};

const FH: &str = MergeRule::BUILT_IN[0].1;

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// A run on lists whose program 0 is `body`.
fn run_from(body: &str) -> Scratch {
    let dir = Scratch::new();
    dir.write("p.sml", format!("fun f (Xs : int list) : int list = {body}"));
    let case = |list| format!("{{ input = '{list}', output = '{list}' }}");
    let cases = ["[]", "[1]", "[2, 3]", "[4, 5, 6]"].map(case).join(", ");
    dir.write("p.toml", format!("program = 'p.sml'\nfunctions = ['nil']\ncases.train = [{cases}]"));
    dir.run("evolve p.toml --out run --evaluations 1 --threads 1");
    dir
}

#[test]
fn each_id_gives_the_program_that_inspect_scored() {
    let dir = squares();
    dir.run("evolve fh --data data --fold 1 --out run --evaluations 300 --threads 1");
    let study = dir.json("inspect run@best --json");
    let summary: Value = serde_json::from_str(&dir.text("run/summary.json")).unwrap();
    for half in ["train", "test"] {
        assert_eq!(study["scores"][half], summary["best"][half]);
    }
    assert_eq!(study["simplified"]["scores"], study["scores"]);

    let steps = items(&study["lineage"]);
    assert_eq!((&steps[0]["id"], &steps[steps.len() - 1]["id"]), (&json!(0), &study["id"]));
    for step in steps {
        let bench =
            dir.json(&format!("bench {} --data data --json", step["program"].as_str().unwrap()));
        assert_eq!(bench["methods"][0]["mean"]["f"], step["scores"]["test"]);
        assert_eq!(image_names(&bench), ["0", "2", "4"], "the run's own split");
    }
    for pair in steps.windows(2) {
        let [before, after] = [0, 1].map(|i| pair[i]["scores"]["train"].as_f64().unwrap());
        assert_eq!(pair[1]["change"]["train"], after - before);
        assert!(!items(&pair[1]["transformations"]).is_empty() && pair[1]["diff"] != "");
    }
    let outermost = items(&study["branches"]).iter().filter(|branch| branch["depth"] == 0);
    assert!(outermost.map(|branch| branch["share"].as_f64().unwrap()).sum::<f64>() > 0.999_999);

    dir.run("segment data/images/0.png --method run@start --out labels.png");
    assert_mentions(dir.refusal("export run@0 --to c --out run/checkpoint.bin"), &["overwrite"]);
    assert_mentions(dir.refusal("inspect run@999999"), &["run", "no program 999999"]);
    assert_mentions(dir.refusal("bench run@first"), &["no program first"]);

    dir.run("evolve fh --data data --from run --out next --evaluations 1 --threads 1");
    dir.run("inspect next --show branches");
    assert_mentions(dir.refusal("bench next --data data"), &["no test images"]);

    // The listing and the ids need no image.
    std::fs::rename(dir.path("data"), dir.path("moved")).unwrap();
    let listing = dir.json("inspect run --json");
    let front = items(&listing["front"]);
    assert_eq!(front.iter().filter(|entry| entry["id"] == study["id"]).count(), 1);
    assert!(front.is_sorted_by_key(|entry| entry["bits"].as_f64()));
    assert_mentions(dir.run("inspect run"), &[front[0]["program"].as_str().unwrap(), "fun f"]);
    dir.run("export run@0 --to c");
    assert_mentions(dir.refusal("inspect run@best"), &["data", "--data"]);
    assert_eq!(dir.json("inspect run@best --data moved --json"), study);
    std::fs::copy(dir.path("moved/images/0.png"), dir.path("moved/images/1.png")).unwrap();
    assert_mentions(dir.refusal("inspect run@best --data moved"), &["`1`", "has changed"]);
}

#[test]
fn a_branch_that_no_image_takes_is_counted_and_removed() {
    let dir = squares();
    dir.write("p.sml", FH.replace("else keep", "else if W > 999.0 then keep W else keep"));
    dir.run("evolve fh --data data --from p.sml --out run --evaluations 1 --threads 1");
    let study = dir.json("inspect run@start --show simplified,branches --json");
    let calls: Vec<_> =
        items(&study["branches"]).iter().map(|b| b["calls"].as_u64().unwrap()).collect();
    let [joins, refusals, never, others] = calls[..] else { panic!("{calls:?}") };
    // A join leaves one component fewer, and each of the three images keeps at least two.
    assert!((3000..=3 * (40 * 36 - 2)).contains(&joins) && refusals > 0, "{calls:?}");
    assert_eq!((never, others), (0, refusals));
    assert!(!study["simplified"]["text"].as_str().unwrap().contains("999"));
    assert_eq!(study["simplified"]["scores"], study["scores"]);
    assert!(study["lineage"].is_null());
}

#[test]
fn branches_and_simplification_work_on_cases() {
    let dir = run_from("case Xs of [] => [] | X :: R => if X < 0 then [] else X :: f R");
    let study = dir.json("inspect run@start --json");
    let branch = |b: &Value| json!([b["arm"], b["calls"], b["depth"]]);
    assert_eq!(
        Value::from_iter(items(&study["branches"]).iter().map(branch)),
        json!([["[]", 4, 0], ["X :: R", 3, 0], ["then", 0, 1], ["else", 3, 1]])
    );
    assert_eq!(study["simplified"]["text"], "fun f (Xs : int list) : int list = Xs\n");
    assert_eq!(study["scores"], json!({"train": 1.0, "test": null}));
    assert_eq!(dir.run("apply run@start [7,~1,8]"), "[7]\n");
}

#[test]
fn each_change_is_undone_alone() {
    let dir = squares();
    let mut spec = Spec::load("fh".as_ref()).unwrap();
    let images = spec.keys.images.as_mut().unwrap();
    images.data = Some(dir.path("data"));
    images.tuned = Some(evoseg::spec::Tuned { sigma: 0.5, scale: 40.0, min_size: 5 });
    let subject = Subject::open(&mut spec).unwrap();
    let edits = [("W <= ThresholdB", "W < ThresholdB"), ("W + Constant", "W + Math.sqrt Constant")];
    let edited = |edits: &[(&str, &str)]| {
        parse(&edits.iter().fold(FH.to_owned(), |text, (old, new)| text.replace(old, new))).unwrap()
    };
    let found = ablations(&Scorer::new(&subject), &edited(&[]), &edited(&edits)).unwrap();
    let texts: Vec<_> = found.iter().map(|a| [a.change.as_str(), a.undone.as_str()]).collect();
    assert_eq!(
        texts,
        [
            ["W < ThresholdB", "W <= ThresholdB"],
            ["Math.sqrt Constant", "Constant"],
            ["scale = 40", "scale = 1000"],
            ["min-size = 5", "min-size = 20"]
        ]
    );
    let score = |edits| subject.score(&edited(edits), Half::Train).unwrap();
    assert_eq!(found[0].scores.train, Some(score(&edits[1..])));
    assert_eq!(found[1].loss.train, Some(score(&edits) - score(&edits[..1])));
    assert_ne!(found[1].loss.train, Some(0.0));
}

#[test]
fn a_lone_file_has_a_type_a_size_and_a_simplified_form() {
    let dir = Scratch::new();
    let body = "let val V1 = Real.min (SizeA, SizeB) in if true then V1 * V1 else 2.0 + 3.0 end";
    dir.write("p.sml", format!("fun f (SizeA : real, SizeB : real) : real = {body}"));
    let file = dir.json("inspect p.sml --json");
    assert_eq!((&file["type"], &file["size"]), (&json!("real * real -> real"), &json!(12)));
    assert_eq!(file["simplified"]["size"], 7);
    assert_mentions(dir.run("inspect p.sml"), &["real * real -> real", "MinSize * MinSize"]);

    assert_mentions(dir.refusal("inspect p.sml --show lineage"), &["p.sml", "only a run's"]);
    dir.write("p.sml", "fun g (X : int) : int = X");
    assert_mentions(dir.refusal("inspect p.sml"), &["p.sml", "no function `f`"]);
    assert_mentions(dir.refusal("inspect ."), &["no run folder"]);
    assert_mentions(dir.refusal("inspect missing@3"), &["missing@3", "no such file"]);
}
