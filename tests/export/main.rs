//! Exported segmenters against `evoseg segment`.

#[path = "../common/mod.rs"]
mod common;
mod targets;

use common::{Scratch, assert_mentions, grey, rgb};
use evoseg::dsl::{Expr, Kind, Type, random};
use evoseg::export::{Target, export};
use evoseg::search::F;
use evoseg::segment::MergeRule;
use evoseg::spec::Source;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const IMAGES: [&str; 5] = ["color.png", "grey.png", "row.png", "column.png", "dot.png"];

/// The start of a rule, up to its body.
const HEAD: &str = "(* settings: sigma = 0.0 *)
    datatype verdict = join of real * real | keep of real
    fun f (W : real, SizeA : real, TA : real, SizeB : real, TB : real, S : bool, C : real) : verdict =";

fn folder() -> Scratch {
    let dir = Scratch::new();
    let value = |x: u32, y: u32, channel: u32| {
        let patch = (x / 13 * 47 + (y + x / 5) / 11 * 71 + channel * (x / 20) * 37) % 200;
        (patch + (x * 7919 + y * y * 104_729 + channel * x * y) % 19) as u8
    };
    // The white band is a segment even for the shipped rules, whose minimum size is large.
    let color = |x, y| [0, 1, 2].map(|channel| if x > 90 { 255 } else { value(x, y, channel) });
    dir.save("color.png", rgb(127, 93, color));
    for (name, width, height) in
        [("grey", 70, 90), ("row", 90, 1), ("column", 1, 90), ("dot", 1, 1)]
    {
        dir.save(&format!("{name}.png"), grey(width, height, |x, y| value(x, y, 0)));
    }
    dir.write("wide.sml", include_str!("wide.sml"));
    dir.write("cues.sml", include_str!("cues.sml"));
    let body = "if floor (SizeA + SizeB) * 4611686018427387 > 0 then join (W, C) else keep C";
    dir.write("overflow.sml", format!("{HEAD} {body}"));
    dir
}

/// Checks one rule on all images, and gives the first image's number of segments.
fn compare(dir: &Scratch, target: &str, rule: &str) -> Option<u16> {
    let expected = IMAGES.map(|image| {
        let done = dir.command(&format!("segment {image} -m {rule} -o out.png")).output().unwrap();
        assert!(matches!(done.status.code(), Some(0 | 2)), "{done:?}");
        let labels = || image::open(dir.path("out.png")).unwrap().into_luma16().into_raw();
        done.status.success().then(labels)
    });
    let found = targets::segments(dir, target, rule, &IMAGES);
    assert_eq!(found.lines().count(), IMAGES.len(), "{rule}: {found}");
    for ((line, expected), image) in found.lines().zip(&expected).zip(IMAGES) {
        let labels = || line.split_whitespace().map(|n| n.parse().unwrap()).collect::<Vec<u16>>();
        assert!((line != "failed").then(labels) == *expected, "{rule} differs on {image}");
    }
    expected[0].as_ref().map(|labels| labels.iter().max().unwrap() + 1)
}

fn gives_the_same_segments(target: &str) {
    let dir = folder();
    for (rule, _) in MergeRule::BUILT_IN {
        assert!(compare(&dir, target, rule) > Some(1), "{rule} should find segments");
    }
    for rule in ["wide.sml", "cues.sml"] {
        assert!(compare(&dir, target, rule) > Some(15), "{rule} should find many segments");
    }
    assert_eq!(compare(&dir, target, "overflow.sml"), None);
}

#[test]
fn rust_gives_the_same_segments() {
    gives_the_same_segments("rust");
}

#[test]
#[ignore = "needs cc"]
fn c_gives_the_same_segments() {
    gives_the_same_segments("c");
}

#[test]
#[ignore = "needs Python with Numba, in EVOSEG_PYTHON"]
fn python_gives_the_same_segments() {
    gives_the_same_segments("python");
}

#[test]
#[ignore = "needs Poly/ML"]
fn sml_gives_the_same_segments() {
    gives_the_same_segments("sml");
}

#[test]
#[ignore = "needs cc and Poly/ML"]
fn random_rules_give_the_same_segments() {
    let (dir, rng) = (folder(), &mut ChaCha8Rng::seed_from_u64(1));
    let fh = MergeRule::built_in("fh").unwrap();
    let random_rule = || {
        let mut program = fh.program().clone();
        // As a function to a real, `f` has random bodies that can stand for the new threshold.
        program.function_mut(*F).unwrap().signature.result = Type::real();
        let threshold = random::body(rng, &program, *F, 4);
        let calls_f = threshold.walk().any(|node| node.kind == Kind::Call(*F));
        let is_rich = threshold.walk().count() > 25;
        let mut program = fh.program().clone();
        let old = program.function_mut(*F).unwrap().body.at_mut(&[1, 0]);
        *old = Expr::prim(evoseg::dsl::Prim::Add, vec![old.clone(), threshold]);
        let source = Source { path: "random".into(), text: program.to_string() };
        (is_rich && !calls_f && export(&source, Target::C).is_ok()).then_some(source.text)
    };
    for text in std::iter::repeat_with(random_rule).flatten().take(12) {
        println!("{text}");
        dir.write("random.sml", text);
        for target in ["rust", "c", "sml"] {
            compare(&dir, target, "random.sml");
        }
    }
}

#[test]
#[ignore = "needs Poly/ML"]
fn poly_ml_runs_evolved_programs_as_the_interpreter_does() {
    let (dir, mut script, mut expected) = (Scratch::new(), String::new(), String::new());
    let mut returned = 0;
    for spec in ["sort", "reverse"] {
        dir.run(&format!("evolve {spec} --out {spec} --evaluations 300000 --threads 1"));
        for entry in dir.json(&format!("inspect {spec} --json"))["front"].as_array().unwrap() {
            let program = entry["program"].as_str().unwrap();
            script += &(dir.run(&format!("export {program} --to sml")) + ";\n");
            for input in ["[]", "[4]", "[1, 0]", "[3, ~1, 2]", "[5, 9, 5, 0, 7, 2]"] {
                let done = dir.command(&format!("apply {program}")).arg(input).output().unwrap();
                let (output, error) = (done.stdout, String::from_utf8_lossy(&done.stderr));
                // Poly/ML has no limits, and might never end.
                if !error.contains("limit") {
                    returned += usize::from(done.status.success());
                    let output = String::from_utf8_lossy(&output);
                    expected += if done.status.success() { &output } else { "failed\n" };
                    script +=
                        &format!("val () = show (f {input}) handle _ => print \"=failed\\n\";\n");
                }
            }
        }
    }
    let show = r#"fun show Xs =
        print ("=[" ^ String.concatWith ", " (map Int.toString Xs) ^ "]\n");"#;
    dir.write("all.sml", format!("{show}\n{script}"));
    let output = targets::tool(&dir, "poly", "--script all.sml", "");
    let found: Vec<_> = output.lines().filter_map(|line| line.strip_prefix('=')).collect();
    assert_eq!(found, Vec::from_iter(expected.lines()));
    assert!(returned >= 10, "only {returned} runs returned");
}

#[test]
fn what_a_target_cannot_express_is_refused() {
    let dir = Scratch::new();
    let recursion =
        "let fun g (X : real) : real = if X < 1.0 then X else g (X / 2.0) in keep (g C) end";
    let programs = [
        (format!("{HEAD} {recursion}"), "`g` calls itself"),
        (format!("{HEAD} case [W] of [] => keep C | X :: _ => keep X"), "`real list`"),
        ("fun f (N : int) : int = N".into(), "not a merge rule"),
    ];
    for (text, cause) in programs {
        dir.write("p.sml", text);
        for target in ["rust", "c", "python"] {
            let message = dir.refusal(&format!("export p.sml --to {target}"));
            assert_mentions(message, &["p.sml", cause, "--to sml"]);
        }
        assert_mentions(dir.run("export p.sml --to sml"), &["fun f"]);
    }
    assert_mentions(dir.refusal("export p.sml --to sml --out p.sml"), &["would overwrite"]);
    dir.write("p.sml", format!("{} keep C", HEAD.replace("0.0", "-1.0")));
    assert_mentions(dir.refusal("export p.sml --to sml"), &["p.sml", "sigma"]);
}
