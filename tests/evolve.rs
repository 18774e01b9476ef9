//! `evoseg evolve`, through the binary.

mod common;
mod evolve_common;

use std::sync::atomic::{AtomicUsize, Ordering};

use common::{Scratch, assert_mentions};
use evolve_common::{assert_same_result, files, open, save_scene, small_fh, stderr};
use evoseg::problems;
use evoseg::run::Stop;
use evoseg::search::{Search, Threads};
use evoseg::spec::Spec;
use serde_json::Value;

fn summary(dir: &Scratch, run: &str) -> Value {
    serde_json::from_str(&dir.text(&format!("{run}/summary.json"))).unwrap()
}

#[test]
fn the_number_of_threads_changes_nothing_but_the_seed_does() {
    let dir = small_fh();
    for (spec, evaluations) in [("fh.toml", 1500), ("sort", 30_000)] {
        let evolve = |flags: &str, run: &str| {
            dir.run(&format!(
                "evolve {spec} --evaluations {evaluations} {flags} --out {spec}-{run}"
            ));
            format!("{spec}-{run}")
        };
        let one = evolve("--seed 5 --threads 1", "1");
        assert_same_result(&dir, [&one, &evolve("--seed 5 --threads 2", "2")]);
        assert_same_result(&dir, [&one, &evolve("--seed 5 --threads 7", "7")]);
        let other = open(&dir, &evolve("--seed 6 --threads 1", "other"));
        assert_ne!(open(&dir, &one).search.lineage, other.search.lineage);
    }
}

#[test]
fn bench_gives_the_scores_in_the_summary() {
    let dir = small_fh();
    let printed = dir.run("evolve fh.toml --evaluations 1000 --fold 1 --scale 3000 --out run");
    let summary = summary(&dir, "run");
    let [sigma, scale] = ["sigma", "scale"].map(|key| &summary["tuned_start"][key]);
    let tuned = format!("fh --min-size 4 --sigma {sigma} --scale {scale}");
    let methods = [
        ("best", "run/best.sml"),
        ("start", "fh --min-size 4 --scale 3000"),
        ("tuned_start", &tuned),
    ];
    for (field, method) in methods {
        for half in ["train", "test"] {
            let bench =
                dir.json(&format!("bench {method} --data data --fold 1 --split {half} --json"));
            let score = &bench["methods"][0]["mean"]["f"];
            assert_eq!(&summary[field][half], score, "{field} on {half}");
            assert_mentions(&printed, &[&format!("{:.4}", score.as_f64().unwrap())]);
        }
    }
    assert_mentions(dir.text("run/report.html"), &["</html>"]);
    assert!(printed.starts_with(&dir.text("run/best.sml")));
    // The run's record of its training images decides the split.
    assert_eq!(common::image_names(&dir.json("bench run --data data --json")), ["0", "2", "4"]);
}

#[test]
fn the_test_half_steers_nothing() {
    let dir = small_fh();
    dir.run("evolve fh.toml --evaluations 1500 --out before");
    [1, 3, 5].into_iter().for_each(|name| save_scene(&dir, name, 100 + name));
    dir.run("evolve fh.toml --evaluations 1500 --out after");
    assert_same_result(&dir, ["before", "after"]);
    assert_ne!(summary(&dir, "before")["best"]["test"], summary(&dir, "after")["best"]["test"]);
}

#[test]
fn a_fresh_start_neither_loses_the_winner_nor_descends_from_it() {
    let dir = small_fh();
    dir.run("evolve fh.toml --evaluations 52000 --out run");
    let search = open(&dir, "run").search;
    let (resting, fresh): (Vec<_>, Vec<_>) = search.members.iter().partition(|member| member.rests);
    let is_old = |id: u64| id != 0 && search.lineage.0[&id].evaluations < 50_000;
    assert!(!resting.is_empty() && fresh.iter().any(|member| member.id != 0));
    let mut ancestors = fresh.iter().flat_map(|member| search.lineage.ancestry(member.id));
    assert!(ancestors.all(|(id, birth)| id == 0 || birth.evaluations > 48_000));
    assert!(resting.iter().any(|member| is_old(member.id)));
}

#[test]
fn a_new_sample_counts_only_together_with_new_candidates() {
    let dir = small_fh();
    let mut problem = problems::open(&mut Spec::load(&dir.path("fh.toml")).unwrap()).unwrap();
    let mut search = Search::default();
    search.round(&mut *problem, &Threads(|| false));
    search.evaluations = 24_000;
    let (before, polls) = (format!("{search:?}"), AtomicUsize::new(0));
    // Scoring the one member anew takes three polls, so this stops the race that follows.
    let late = Threads(|| polls.fetch_add(1, Ordering::Relaxed) > 5);
    assert!(search.round(&mut *problem, &late).is_none() && format!("{search:?}") == before);
    search.round(&mut *problem, &Threads(|| false));
    assert!(search.sample == 1 && search.evaluations > 24_000);
}

#[test]
fn the_score_flag_chooses_what_is_reported() {
    let dir = small_fh();
    dir.run("evolve fh.toml --score rand-error --evaluations 500 --out run");
    let (summary, bench) = (summary(&dir, "run"), dir.json("bench run --data data --json"));
    assert_eq!(summary["best"]["test"], bench["methods"][0]["mean"]["rand_error"]);
    assert_mentions(dir.refusal("evolve sort --score f"), &["has no images"]);
}

#[test]
fn a_run_ends_with_the_first_round_that_reaches_the_budget() {
    let dir = Scratch::new();
    let evolve = |evaluations: u64| {
        dir.run(&format!("evolve sort --evaluations {evaluations} --out {evaluations}"));
        open(&dir, &evaluations.to_string())
    };
    let run = evolve(5000);
    let (reached, rounds) = (run.summary.evaluations, run.summary.rounds);
    assert!(reached >= 5000);
    assert_eq!((run.summary.stop, run.spec.keys.budget.time), (Some(Stop::Evaluations), None));
    assert_eq!(run.winner().unwrap().id, run.summary.best.id);
    assert_eq!(run.winner().unwrap().program.to_string(), dir.text("5000/best.sml"));
    assert!(run.summary.transformations.values().map(|each| each.tried).sum::<u64>() >= reached);
    assert!(evolve(reached + 1).summary.rounds > rounds);
    dir.run(&format!("evolve sort --evaluations {reached} --out exact"));
    assert_same_result(&dir, ["5000", "exact"]);
}

#[test]
fn a_target_and_the_time_end_a_run_too() {
    let dir = Scratch::new();
    dir.write("p.sml", "fun f (X : int, Y : int) : int = X");
    let cases = r#"[{ input = "(1, 2)", output = 2 }, { input = "(5, 3)", output = 3 }]"#;
    let head = "program = \"p.sml\"\nfunctions = [\"+\"]\n[budget]\ntarget = 1.0";
    dir.write("p.toml", format!("{head}\n[cases]\ntrain = {cases}\n"));
    dir.run("evolve p.toml --out solved");
    let solved = summary(&dir, "solved");
    assert_eq!((&solved["stop"], &solved["best"]["train"]), (&"target".into(), &1.0.into()));
    assert_eq!((&solved["start"]["train"], &solved["best"]["test"]), (&0.0.into(), &Value::Null));

    dir.run("evolve sort --time 0s --out brief");
    let brief = open(&dir, "brief");
    assert_eq!((brief.summary.stop, brief.summary.rounds), (Some(Stop::Time), 1));
}

#[test]
fn nothing_is_ever_overwritten() {
    let dir = Scratch::new();
    dir.run("evolve sort --evaluations 1");
    let first = files(&dir, "runs/sort");
    assert_mentions(dir.run("evolve sort --evaluations 1"), &["runs/sort-2"]);
    assert_mentions(dir.refusal("evolve reverse --out runs/sort"), &["runs/sort", "resume"]);
    assert_eq!(files(&dir, "runs/sort"), first);

    dir.write("notes/a.txt", "mine");
    assert_mentions(dir.refusal("evolve sort --out notes"), &["notes", "not empty"]);
    assert_mentions(dir.refusal("evolve sort --out notes/a.txt"), &["a.txt"]);
    assert_eq!(Vec::from_iter(files(&dir, "notes")), [("a.txt".into(), b"mine".to_vec())]);

    dir.path("empty/unused");
    dir.run("evolve sort --evaluations 1 --out empty");
    assert_eq!(dir.read("empty/best.sml"), first["best.sml"]);
}

#[test]
fn a_run_can_start_from_another_and_be_repeated_from_its_own_spec() {
    let dir = small_fh();
    dir.run("evolve fh.toml --from fh-adate --seed 3 --train [012] --evaluations 600 --out a");
    assert_mentions(dir.text("a/start.sml"), &["W > ThresholdA"]);
    dir.run("evolve a/spec.toml --out b");
    assert_same_result(&dir, ["a", "b"]);
    dir.run("evolve fh.toml --from a --train [012] --evaluations 0 --out c");
    assert_eq!(summary(&dir, "c")["start"]["train"], summary(&dir, "a")["best"]["train"]);
}

#[test]
fn a_run_inherits_the_training_images_of_its_start() {
    let dir = small_fh();
    dir.run("evolve fh.toml --train [01] --evaluations 0 --out a");
    let done = dir.command("evolve fh.toml --from a --train [12] --evaluations 0 --out b").assert();
    assert_mentions(stderr(done.success().get_output()), &["trained on 1 of the test images"]);
    dir.run("resume b");
    assert_eq!(common::image_names(&dir.json("bench b --data data --json")), ["3", "4", "5"]);
}
