//! The pages of `evoseg report` and `evoseg bench --html`.

#[path = "../common/mod.rs"]
mod common;

use common::{Scratch, assert_mentions, grey, squares};
use serde_json::{Value, json};

const HOSTILE: [&str; 2] = ["<img src=x onerror=alert(1)>", "=1+1"];

/// The pages of a run on images, of a run on cases, and of a comparison.
const PAGES: [&str; 3] = ["run/report.html", "sort/report.html", "bench.html"];

fn pages() -> Scratch {
    let dir = squares();
    for folder in ["images", "masks"] {
        for (index, name) in HOSTILE.iter().enumerate() {
            let path = |name: &str| dir.path(&format!("data/{folder}/{name}.png"));
            std::fs::rename(path(&index.to_string()), path(name)).unwrap();
        }
    }
    // From a rule that never joins, any search finds a new winner.
    let never = evoseg::segment::MergeRule::BUILT_IN[0].1.replace("W <= ThresholdA", "W < ~1.0");
    dir.write("never.sml", never);
    dir.run("evolve fh --data data --from never.sml --out run --evaluations 300 --threads 1");
    dir.run("evolve sort --out sort --evaluations 20000 --threads 1");
    assert_eq!(dir.run("report run"), "run/report.html\n");
    dir.run("report sort");
    dir.run("bench fh run cc --data data --split all --html bench.html --csv bench.csv");
    dir
}

#[test]
fn names_stay_text() {
    let dir = pages();
    for page in [PAGES[0], PAGES[2]] {
        let html = dir.text(page);
        assert_mentions(&html, &["&lt;img src=x onerror=alert(1)&gt;", ">=1+1<"]);
        assert!(!html.contains("<img src=x"));
    }
    assert_mentions(dir.text("bench.csv"), &["\n'=1+1,"]);
    assert_mentions(dir.text(PAGES[1]), &["<td>[1, 0]</td><td>[0, 1]</td>"]);
    let overwrite = dir.refusal("bench fh --data data --html data/masks/2.png");
    assert_mentions(overwrite, &["would overwrite"]);
    assert_mentions(dir.refusal("report data"), &["data", "no run folder"]);
}

#[test]
fn a_large_data_set_gives_a_bounded_page() {
    let dir = Scratch::new();
    for index in 0..400 {
        let inside = move |x, y| x < 4 + index % 5 && y < 6;
        dir.save(
            &format!("data/images/{index}.png"),
            grey(12, 9, |x, y| 200 * u8::from(inside(x, y))),
        );
        dir.save(&format!("data/masks/{index}.png"), grey(12, 9, |x, y| inside(x, y).into()));
    }
    dir.run("evolve fh --data data --out run --evaluations 1 --threads 1");
    dir.run("report run");
    dir.run("bench fh fh-adate --data data --html bench.html");
    for (page, total) in [(PAGES[0], "of the 400 images"), (PAGES[2], "of the 200 images")] {
        let html = dir.text(page);
        assert!((100..=160).contains(&html.matches("<article").count()));
        assert_mentions(html, &[total]);
    }
}

#[test]
fn a_rotation_shows_each_image_once() {
    let dir = squares();
    dir.run("bench cc --data data --rotate --quarter --html bench.html");
    let html = dir.text("bench.html");
    assert_eq!(html.matches("<article").count(), 6);
    assert_mentions(html, &["ROC curves", "only training image"]);
}

#[test]
#[ignore = "needs Chromium, and Python with Playwright in EVOSEG_PYTHON"]
fn the_pages_work_in_a_browser() {
    let dir = pages();
    let mut python =
        assert_cmd::Command::new(std::env::var("EVOSEG_PYTHON").unwrap_or("python3".into()));
    let done =
        python.args(["-c", include_str!("browser.py")]).args(PAGES.map(|page| dir.path(page)));
    let seen: Vec<Value> =
        serde_json::from_slice(&done.assert().success().get_output().stdout).unwrap();
    assert_eq!(seen.len(), PAGES.len());
    for page in &seen {
        assert_eq!(page["problems"], json!([]));
    }
    // One rule may beat all others in size and score, but a hole always stays on a front.
    for (page, (run, plot)) in seen.iter().zip([("run", "time"), ("sort", "front")]) {
        let clicks = page["clicks"].as_array().unwrap();
        let ids = Vec::from_iter(clicks.iter().filter(|c| c["plot"] == plot).map(|c| &c["id"]));
        assert!(ids.iter().any(|id| *id != ids[0]), "the {plot} of {run} has one program");
        assert!(clicks.iter().any(|click| click["plot"] == "front"));
        for click in clicks {
            let study = dir.json(&format!("inspect {run}@{} --show diff --json", click["id"]));
            let (text, shown) =
                (study["text"].as_str().unwrap(), click["shown"].as_array().unwrap());
            assert!(
                matches!(&shown[..], [only] if text.ends_with(only.as_str().unwrap())),
                "{click}"
            );
        }
    }
    for page in [&seen[0], &seen[2]] {
        let gains =
            |order: &str| serde_json::from_value::<Vec<f64>>(page[order]["gains"].clone()).unwrap();
        let (by_gain, by_loss) = (gains("gain"), gains("loss"));
        assert!(by_loss.is_sorted() && by_gain.iter().rev().is_sorted() && by_gain != by_loss);
        assert_eq!(page["name"]["names"], json!([HOSTILE[0], HOSTILE[1], "2", "3", "4", "5"]));
    }
    assert_eq!(seen[2]["roc_curves"], 1);
}
