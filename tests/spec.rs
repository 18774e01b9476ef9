//! Bad specs, and `check`, `init` and `apply`, through the binary.

mod common;
mod evolve_common;

use common::{Scratch, assert_mentions};
use evolve_common::small_fh;
use evoseg::spec::Spec;

/// The refusal of both commands that read a spec. Neither may leave a folder.
fn refusal(dir: &Scratch, arguments: &str) -> String {
    let message = dir.refusal(&format!("evolve {arguments} --quiet --out new/run"));
    assert_eq!(dir.refusal(&format!("check {arguments}")), message);
    assert!(!dir.root().join("new").exists());
    message
}

#[test]
fn a_misspelt_key_is_named() {
    let dir = small_fh();
    dir.write("bad.toml", dir.text("fh.toml").replace("min-size", "min-sise"));
    assert_mentions(refusal(&dir, "bad.toml"), &["bad.toml", "line 6", "min-sise", "min-size"]);
}

#[test]
fn a_result_type_that_cannot_be_built_is_refused() {
    let dir = Scratch::new();
    dir.write("p.sml", "exception Hole\ndatatype t = a | b\nfun f (X : int) : t = raise Hole");
    let spec = |functions: &str| {
        let cases = "[cases]\ntrain = [{ input = 1, output = \"a\" }]";
        dir.write("p.toml", format!("program = \"p.sml\"\nfunctions = [{functions}]\n{cases}"));
    };
    spec("\"+\"");
    assert_mentions(refusal(&dir, "p.toml"), &["p.toml", "result type `t`"]);
    spec("\"a\"");
    assert_mentions(dir.run("check p.toml"), &["1 => a"]);
}

#[test]
fn bad_files_and_flags_are_named() {
    let dir = small_fh();
    dir.write("broken.sml", "fun f (X : int) : int =\n  X +");
    assert_mentions(refusal(&dir, "srot"), &["srot", "sort"]);
    assert_mentions(refusal(&dir, "sort --from broken.sml"), &["broken.sml", "line 2"]);
    assert_mentions(refusal(&dir, "sort --data data"), &["sort", "no images"]);
    assert_mentions(refusal(&dir, "fh.toml --data nowhere"), &["nowhere"]);
    assert_mentions(refusal(&dir, "fh.toml --sigma -1"), &["sigma"]);
    dir.write("blank.toml", "program = 'fh.sml'\nfunctions = []\n[cases]\ntest-table = ''");
    assert_mentions(refusal(&dir, "blank.toml"), &["blank.toml", "test-table"]);
    dir.write("data/masks/3.png", "not an image");
    assert_mentions(refusal(&dir, "fh.toml"), &["3.png"]);
    assert_mentions(dir.refusal("evolve sort --time 5"), &["--time", "unit"]);
}

#[test]
fn check_shows_the_split() {
    let shown = small_fh().run("check fh.toml --train [01]");
    let row = |name| {
        Vec::from_iter(shown.lines().find(|l| l.starts_with(name)).unwrap().split_whitespace())
    };
    assert_eq!([row("1"), row("2")], [["1", "train", "24x20", "1"], ["2", "test", "24x20", "1"]]);
    assert_mentions(&shown, &["2 training and 4 test images"]);
}

#[test]
fn check_projects_how_a_round_scales() {
    let shown = small_fh().run("check fh.toml --scaling");
    assert_mentions(&shown, &["serial", "bytes a candidate", "projection", "128"]);
    assert!(!shown.contains("NaN") && !shown.contains(" 0 candidates"), "{shown}");
}

#[test]
fn init_copies_each_built_in_spec_and_keeps_edits() {
    let dir = Scratch::new();
    for name in Spec::built_in_names() {
        dir.run(&format!("init {name} mine"));
        let copy = Spec::load(&dir.path(&format!("mine/{name}.toml"))).unwrap();
        let original = Spec::load(name.as_ref()).unwrap();
        assert_eq!((copy.keys, copy.program.text), (original.keys, original.program.text));
    }
    dir.write("edited/sort.sml", "mine");
    assert_mentions(dir.refusal("init sort edited"), &["sort.sml", "exists"]);
    assert_eq!(dir.text("edited/sort.sml"), "mine");
    assert!(!dir.path("edited/sort.toml").exists());
}

#[test]
fn apply_runs_a_program_on_a_value() {
    let dir = Scratch::new();
    dir.write("p.sml", "fun f (X : int, Xs : int list) : int list = 12 div X :: Xs");
    assert_eq!(dir.run("apply p.sml (4,[1,2])"), "[3, 1, 2]\n");
    assert_mentions(dir.refusal("apply p.sml (4,true)"), &["bad value"]);
    assert_mentions(dir.refusal("apply p.sml (0,[])"), &["p.sml", "zero"]);
}
