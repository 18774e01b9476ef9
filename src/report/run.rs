//! The page of a run. Its cost is bounded, whatever the length of the run or the size of its data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::gallery::{Row, Shown, scatter};
use super::page::{marked, page};
use super::plot::{Plot, Point, Series, Style, thinned};
use crate::Result;
use crate::data::{Sample, Scores, check_outputs, in_parallel, write_output};
use crate::dsl::Program;
use crate::inspect::{Catalog, HALVES, START, Scorer, Step, Subject, lineage, score_steps};
use crate::problems::{Examples, Half, Rules, ShownCase};
use crate::run::HalfScores;
use crate::segment::MergeRule;

/// What the page is called in a run folder.
pub const REPORT: &str = "report.html";

const MOST_IMAGES: usize = 160;
const MOST_PIXELS: usize = 12_000_000;
/// Programs times pixels. Scoring this much takes about 3 s on one core.
const MOST_WORK: usize = 140_000_000;
const MOST_PROGRAMS: usize = 80;
const MOST_STEPS: usize = 200;
const MOST_CASES: usize = 100;
const MOST_CASE_LETTERS: usize = 300;

const HALF_NAMES: [&str; 2] = ["train", "test"];

/// Writes [`REPORT`] into the run's folder, and gives its path. `data` is where the run's images
/// are, if they have moved.
pub fn write_report(run: &Path, data: Option<&Path>) -> Result<PathBuf> {
    let catalog = &Catalog::open(run)?;
    let subject = &Subject::of_run(&catalog.run, data)?;
    let path = catalog.run.folder.join(REPORT);
    check_outputs([], [path.as_path()])?;
    write_output(&path, run_page(catalog, subject)?.as_bytes())?;
    Ok(path)
}

fn run_page(catalog: &Catalog, subject: &Subject) -> Result<String> {
    let (run, winner) = (&catalog.run, catalog.winner());
    let mut scorer = Scorer::new(subject);
    let all_images = scorer.samples.len();
    scorer.samples = affordable(&scorer.samples);
    let most = (MOST_WORK / pixels(&scorer.samples).max(1)).clamp(4, MOST_PROGRAMS);

    // The front and the winners over time come first, and the lineage gets what they leave.
    let mut front = catalog.front();
    let on_front = thinned(Vec::from_iter(front.iter().map(|entry| entry.id)), most / 2);
    front.retain(|entry| entry.is_winner || on_front.contains(&entry.id));
    let history = thinned(Vec::from_iter(&run.history.0), most / 2);
    let mut steps = lineage(catalog, winner)?;
    let older_steps = steps.drain(..steps.len().saturating_sub(MOST_STEPS)).count();
    let mut ids = vec![winner];
    let wanted = on_front.into_iter().chain(history.iter().map(|milestone| milestone.id));
    for id in wanted.chain(steps.iter().rev().map(|step| step.id)) {
        if ids.len() <= most && !ids.contains(&id) {
            ids.push(id);
        }
    }
    let programs = ids.iter().map(|&id| catalog.program(id)).collect::<Result<Vec<_>>>()?;
    let scores: BTreeMap<_, _> = ids.iter().copied().zip(scorer.scores(&programs)?).collect();
    score_steps(&mut steps, |id| scores.get(&id).copied());

    let start = catalog.program(START)?;
    let panel = |(id, program): (&u64, &Program)| {
        json!({
            "id": id,
            "name": catalog.name(*id),
            "bits": crate::search::bits(subject.space(), program),
            "scores": scores[id],
            "diff": marked(&start.to_string(), &program.to_string()),
        })
    };
    let plot =
        |x_label: &str, points: Vec<(f64, u64)>| scores_plot(x_label, subject, &points, &scores);
    let leaders = history.iter().map(|milestone| (milestone.seconds, milestone.id));
    let at_end = history.last().map(|last| (last.seconds.max(run.summary.seconds), last.id));
    let mut context = json!({
        "title": run.folder.display().to_string(),
        "summary": run.summary,
        "stop": run.summary.stop.map(|stop| stop.to_string()),
        "winner": winner,
        "time": plot("seconds", leaders.chain(at_end).collect()),
        "front": plot("size in bits", front.iter().map(|entry| (entry.bits, entry.id)).collect()),
        "programs": Vec::from_iter(ids.iter().zip(&programs).map(panel)),
        "lineage": shown_steps(&steps),
        "older_steps": older_steps,
        "all_images": all_images,
        "images": null,
        "cases": null,
    });
    match subject {
        Subject::Images(rules) => context["images"] = images(rules, &scorer, &programs[0])?,
        Subject::Cases(examples) => context["cases"] = cases(examples, &programs[0]),
    }
    Ok(page(include_str!("templates/run.html"), &context))
}

fn pixels(samples: &[(Half, &Sample)]) -> usize {
    samples.iter().map(|(_, sample)| sample.truth.ids.len()).sum()
}

/// All the images, or an even share of each half if they are too many or too large.
fn affordable<'a>(samples: &[(Half, &'a Sample)]) -> Vec<(Half, &'a Sample)> {
    let stride = pixels(samples).div_ceil(MOST_PIXELS).max(samples.len().div_ceil(MOST_IMAGES));
    let half = |half| samples.iter().filter(move |sample| sample.0 == half).step_by(stride.max(1));
    HALVES.into_iter().flat_map(half).copied().collect()
}

/// The training and test scores of programs, each at its place along the axis.
fn scores_plot(
    x_label: &str,
    subject: &Subject,
    programs: &[(f64, u64)],
    scores: &BTreeMap<u64, HalfScores>,
) -> Value {
    let series = |(index, name): (usize, &str)| {
        let point = |&(x, id): &(f64, u64)| {
            let y = [scores[&id].train, scores[&id].test][index]?;
            Some(Point { x, y, title: format!("program {id}: {name} {y:.4}"), program: Some(id) })
        };
        let points = programs.iter().filter_map(point).collect();
        Series { name: name.into(), style: Style::Steps, points }
    };
    let series = HALF_NAMES.into_iter().enumerate().map(series).collect();
    let (x_label, y_label) = (x_label.into(), subject.score_name().into());
    Plot { x_label, y_label, is_square: false, series }.layout()
}

fn shown_steps(steps: &[Step]) -> Vec<Value> {
    let function = |step: &Step| {
        let body = step.code.function(*crate::search::F).map(|f| step.code.show(&f.body));
        body.unwrap_or_default()
    };
    let shown = |(index, step): (usize, &Step)| {
        let parent = &steps[index.saturating_sub(1)];
        let (gain, diff) =
            (step.fitness - parent.fitness, marked(&function(parent), &function(step)));
        json!({"step": step, "fitness_change": gain, "diff": diff})
    };
    steps.iter().enumerate().map(shown).collect()
}

fn images(rules: &Rules, scorer: &Scorer, winner: &Program) -> Result<Value> {
    let (best, metric) = (rules.rule(winner), rules.metric());
    let sign = if metric.lower_is_better() { -1.0 } else { 1.0 };
    let rows = in_parallel(&scorer.samples, |&(half, sample)| {
        let shown = |rule: &MergeRule| {
            let segments = rule.segment(&sample.image).ok();
            let score = metric.of(&Scores::of_attempt(segments.as_ref(), &sample.truth));
            Shown::new(segments.as_ref(), &sample.truth, score)
        };
        let results = vec![shown(rules.start())?, shown(&best)?];
        Row::new(sample, HALF_NAMES[half as usize], results, sign)
    })?;
    let group = |half: &str| {
        let own = rows.iter().filter(|row| row.half == half);
        let dots = own.map(|row| (row.name.as_str(), [0, 1].map(|i| row.results[i].score)));
        (half.to_owned(), dots.collect())
    };
    let labels =
        ["start", "best"].map(|who| format!("{} of the {who}", scorer.subject.score_name()));
    Ok(json!({"plot": scatter(labels, HALF_NAMES.map(group).to_vec()).layout(), "rows": rows}))
}

/// The first cases of each half, wrong ones ahead.
fn cases(examples: &Examples, winner: &Program) -> Value {
    let cut = |text: &mut String| {
        if let Some((end, _)) = text.char_indices().nth(MOST_CASE_LETTERS) {
            text.replace_range(end.., "…");
        }
    };
    let half = |half: Half| {
        let mut cases = examples.show(winner, half);
        let (total, right) = (cases.len(), cases.iter().filter(|case| case.right).count());
        cases.sort_by_key(|case| case.right);
        cases.truncate(MOST_CASES);
        for ShownCase { input, expected, output, .. } in &mut cases {
            [input, output].into_iter().chain(expected).for_each(cut);
        }
        json!({"name": HALF_NAMES[half as usize], "total": total, "right": right, "cases": cases})
    };
    json!(HALVES.map(half))
}
