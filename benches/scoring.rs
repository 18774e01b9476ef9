//! How fast merge rules are scored, run and searched on the training images.
//!
//! `EVOSEG_DATA` names the folder that holds `weizmann/`. Without it the images are generated.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use evoseg::data::scores::mean;
use evoseg::data::{Dataset, Folders, Metric, Reading, Sample, Scores, SplitRule};
use evoseg::search::{Search, Threads};
use evoseg::segment::{
    CompiledRule, MergeRule, PixelGraph, PreparedCase, Scratch, Settings, Trial, plain,
};
use evoseg::spec::Spec;
use evoseg::{Result, problems};

const ROUNDS: usize = 7;
const SEARCH_TIME: Duration = Duration::from_secs(60);

/// Something to time on each image, given the image's position. It returns a figure, or NaN.
type Job<'a> = (String, Box<dyn FnMut(usize) -> f64 + 'a>);

fn main() -> Result<()> {
    let folder = std::env::var_os("EVOSEG_DATA").map(|root| Path::new(&root).join("weizmann"));
    let data = match &folder {
        Some(folder) => Dataset::open(folder, &Folders::default())?,
        None => Dataset::generated(),
    };
    let samples = data.load(&data.split(&SplitRule::default())?.train, Reading::default())?;
    let rules = rules()?;
    let plain_loop = pool(1).install(|| scoring(&samples, &rules))?;
    pool(1).install(|| segmenting(&samples, &rules));
    searching(folder, plain_loop)
}

/// The built-in rules, and variants of `fh` that behave as evolved rules do.
fn rules() -> Result<Vec<(&'static str, MergeRule)>> {
    let fh = MergeRule::BUILT_IN[0].1;
    let margin = |factor: &str| fh.replace("Constant /", &format!("{factor} * Constant /"));
    let cues =
        margin("(if BorderA + BorderB > 0.0 then 1.1 else 1.0 + abs (MeanA - MeanB) / 99.0)");
    let params = ", MeanA : real, MeanB : real, BorderA : real, BorderB : real) : verdict";
    let variants = [
        ("fh, a tenth of the margin", margin("0.1")),
        ("fh, refusing at once", fh.replace("if W <=", "if SizeA + SizeB + W > 2.0 andalso W <=")),
        ("fh with mean and border", cues.replace(") : verdict", params)),
    ];
    let built_in = MergeRule::BUILT_IN.iter().map(|&(name, text)| (name, text.to_owned()));
    built_in.chain(variants).map(|(name, text)| Ok((name, MergeRule::parse(&text)?))).collect()
}

/// Gives the seconds that the plain loop takes on all the images.
fn scoring(samples: &[Sample], rules: &[(&str, MergeRule)]) -> Result<f64> {
    let settings @ Settings { scale, min_size, .. } = Settings::default();
    let graphs = samples.iter().map(|sample| PixelGraph::new(&sample.image, &settings));
    let graphs = graphs.collect::<Result<Vec<_>>>()?;
    let edges: Vec<_> = graphs.iter().map(PixelGraph::sorted_edges).collect();
    let prepare = |sample: &Sample| PreparedCase::new(&sample.image, &sample.truth, &settings);
    let cases = &samples.iter().map(prepare).collect::<Result<Vec<_>>>()?;

    let plain_loop = |i: usize| {
        Scores::of(&plain::fh(&graphs[i], &edges[i], scale, min_size), &samples[i].truth).f
    };
    let mut jobs: Vec<Job> = vec![("plain loop, native fh".into(), Box::new(plain_loop))];
    for (name, rule) in rules {
        let Settings { scale, min_size, sigma, .. } = *rule.settings();
        assert_eq!(sigma, settings.sigma, "the cases were prepared for this sigma");
        let trial = Trial { scale, min_size, metric: Metric::F, max_refusals: None };
        let mut scratch = Scratch::default();
        let mut score = move |i: usize| cases[i].score(rule.compiled(), trial, &mut scratch);
        jobs.push((format!("fast {name}"), Box::new(move |i| score(i).expect("it runs").score)));
    }
    let preparing =
        |i: usize| black_box(prepare(&samples[i])).map(|_| f64::NAN).expect("it did above");
    let compiling = |_| CompiledRule::new(rules[1].1.program()).map(|_| f64::NAN).expect("it did");
    jobs.push(("preparing a case".into(), Box::new(preparing)));
    jobs.push(("compiling fh-adate".into(), Box::new(compiling)));
    Ok(compare("Scoring", "mean F", samples.len(), jobs) * samples.len() as f64 / 1e3)
}

/// Default runs of the `fh` spec, with their reading, preparing and tuning: one for a fixed time
/// on one thread, and then the same rounds on two.
fn searching(data: Option<PathBuf>, plain_loop: f64) -> Result<()> {
    let mut spec = Spec::load(Path::new("fh"))?;
    spec.keys.images.as_mut().expect("the spec has images").data = data;
    let run = |goes_on: &dyn Fn(&Search, Duration) -> bool| -> Result<_> {
        let (start, mut spec) = (Instant::now(), spec.clone());
        let mut problem = problems::open(&mut spec)?;
        let mut search = Search::new(spec.keys.search.strategy());
        while goes_on(&search, start.elapsed()) {
            search.round(&mut *problem, &Threads(|| false));
        }
        let rate = search.evaluations as f64 / start.elapsed().as_secs_f64();
        println!(
            "Searching on {} threads: {} candidates, {rate:.0} a second, {:.1}x the plain loop's {:.2}",
            rayon::current_num_threads(),
            search.evaluations,
            rate * plain_loop,
            1.0 / plain_loop
        );
        Ok(search.rounds)
    };
    let rounds = pool(1).install(|| run(&|_, time| time < SEARCH_TIME))?;
    pool(2).install(|| run(&|search, _| search.rounds < rounds)).map(drop)
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads start")
}

fn segmenting(samples: &[Sample], rules: &[(&str, MergeRule)]) {
    let jobs = rules.iter().map(|(name, rule)| -> Job {
        let segment = |i: usize| rule.segment(&samples[i].image).expect("it runs").count as f64;
        (name.to_string(), Box::new(segment))
    });
    compare("Segmenting", "segments", samples.len(), jobs.collect());
}

/// Runs the jobs in turns over all images, and keeps each one's best time on each image. That
/// leaves out what other processes took, yet no job finds its image in cache. It gives the
/// first job's milliseconds an image.
fn compare(title: &str, figure: &str, images: usize, mut jobs: Vec<Job>) -> f64 {
    let mut best = vec![vec![(f64::INFINITY, 0.0); images]; jobs.len()];
    for _ in 0..ROUNDS {
        for ((_, job), best) in jobs.iter_mut().zip(&mut best) {
            for (image, best) in best.iter_mut().enumerate() {
                let start = Instant::now();
                let figure = job(image);
                *best = (best.0.min(1e3 * start.elapsed().as_secs_f64()), figure);
            }
        }
    }
    let means = |runs: &[(f64, f64)]| (mean(runs, |run| run.0), mean(runs, |run| run.1));
    let title = format!("{title} {images} images");
    println!("{title:32} {:>11} {:>8} {figure:>9}", "ms an image", "speed");
    for ((name, _), runs) in jobs.iter().zip(&best) {
        let (time, figure) = means(runs);
        let comparison = format!("{:7.2}x {figure:9.4}", means(&best[0]).0 / time);
        println!("{name:32} {time:11.3} {}", if figure.is_nan() { "" } else { &comparison });
    }
    println!();
    means(&best[0]).0
}
