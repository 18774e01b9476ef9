//! What the heats of a race throw away, and what they gain, on the training images.
//!
//! `EVOSEG_DATA` names the folder that holds `weizmann/`. Without it the images are generated.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use evoseg::Result;
use evoseg::data::scores::mean;
use evoseg::dsl::Program;
use evoseg::problems::Rules;
use evoseg::search::{Calls, Detail, Problem, Scoring, Search, Simulator, Space, Threads};
use evoseg::spec::{Source, Spec};
use rayon::prelude::*;

/// Of the candidates that ran only coarse cases, one in this many is audited.
const AUDIT_STEP: usize = 6;
/// The audit gives up on a candidate that trails by this much on its first cases.
const HOPELESS: f64 = 0.06;
const FIRST_CASES: usize = 25;
/// The fitness to reach, as a share of the start's loss, and the most time for it.
const GOAL: f64 = 0.88;
const PATIENCE: Duration = Duration::from_secs(30);

/// A problem that notes how many cases each program runs, in each detail.
struct Watched {
    rules: Rules,
    /// Whether rough cases stand in for exact ones at all.
    screens: bool,
    runs: Mutex<BTreeMap<String, (Program, [usize; 3])>>,
}

impl Problem for Watched {
    fn space(&self) -> &Space {
        self.rules.space()
    }

    fn scoring(&self) -> Scoring<'_> {
        Scoring::Simulation(self)
    }

    fn resample(&mut self, sample: u64) {
        self.rules.resample(sample);
    }
}

impl Simulator for Watched {
    fn cases(&self) -> usize {
        self.rules.cases()
    }

    fn load(&self, program: &Program, detail: Detail) -> Box<dyn FnMut(usize) -> f64 + '_> {
        let mut score = self.rules.load(program, if self.screens { detail } else { Detail::Exact });
        let (text, program) = (program.to_string(), program.clone());
        Box::new(move |case| {
            let mut runs = self.runs.lock().expect("no thread panics");
            runs.entry(text.clone()).or_insert((program.clone(), [0; 3])).1[detail as usize] += 1;
            drop(runs);
            score(case)
        })
    }

    fn record(&self, program: &Program) -> Calls {
        self.rules.record(program)
    }
}

fn main() -> Result<()> {
    let mut spec = Spec::load(Path::new("fh"))?;
    spec.keys.images.as_mut().expect("the spec has images").data =
        std::env::var_os("EVOSEG_DATA").map(|root| Path::new(&root).join("weizmann"));
    // This tunes the settings, once for all that follows.
    Rules::open(&mut spec)?;
    audit("the start", spec.clone())?;
    audit("evolved", Spec { program: Source::program(Path::new("evolved"))?, ..spec.clone() })?;

    println!("Seconds until the loss is {GOAL} of the start's, or more than {PATIENCE:?}");
    for screens in [true, false] {
        let times = (1..=3).map(|seed| time_to_goal(spec.clone(), seed, screens));
        let times = times.collect::<Result<Vec<_>>>()?;
        println!("{:12} {times:.1?}", if screens { "rough heats" } else { "exact heats" });
    }
    Ok(())
}

fn open(spec: &mut Spec, screens: bool) -> Result<(Watched, Search)> {
    let mut problem = Watched { rules: Rules::open(spec)?, screens, runs: Mutex::default() };
    let mut search = Search::new(spec.keys.search.strategy());
    search.round(&mut problem, &Threads(|| false));
    Ok((problem, search))
}

/// Races one round of children, and then scores them on a sample that the race did not see.
fn audit(name: &str, mut spec: Spec) -> Result<()> {
    let (mut problem, mut search) = open(&mut spec, true)?;
    // Rounds have their full size by then.
    search.evaluations = 10_000;
    search.round(&mut problem, &Threads(|| false));
    problem.resample(1);
    let (rules, mut by_heat) = (&problem.rules, BTreeMap::<_, Vec<_>>::new());
    for (program, cases) in problem.runs.get_mut().expect("no thread panics").values() {
        if *program != rules.space().seed {
            by_heat.entry(*cases).or_default().push(program);
        }
    }
    let parent: Vec<_> =
        (0..rules.cases()).map(rules.load(&rules.space().seed, Detail::Exact)).collect();
    println!("Children of {name}\nlast heat (coarse, half, exact)  children  audited  real gains");
    for (cases, programs) in by_heat {
        let audited: Vec<_> =
            programs.iter().step_by(if cases[1] == 0 { AUDIT_STEP } else { 1 }).collect();
        let gains = audited.par_iter().filter(|child| is_real_gain(rules, child, &parent)).count();
        println!("{:32} {:8} {:8} {gains:11}", format!("{cases:?}"), programs.len(), audited.len());
    }
    println!();
    Ok(())
}

/// Whether the child gains more than 0.01, and more than two standard errors.
fn is_real_gain(rules: &Rules, child: &Program, parent: &[f64]) -> bool {
    let mut score = rules.load(child, Detail::Exact);
    let mut gains = parent.iter().enumerate().map(|(case, own)| score(case) - own);
    let mut all: Vec<_> = gains.by_ref().take(FIRST_CASES).collect();
    if mean(&all, |&gain| gain) < -HOPELESS || all.iter().all(|gain| gain.abs() < 0.01) {
        return false;
    }
    all.extend(gains);
    let error = (mean(&all, |gain| gain * gain) / all.len() as f64).sqrt();
    mean(&all, |&gain| gain) > (2.0 * error).max(0.01)
}

fn time_to_goal(mut spec: Spec, seed: u64, screens: bool) -> Result<f64> {
    spec.keys.search.seed = seed;
    let (mut problem, mut search) = open(&mut spec, screens)?;
    let least_loss = |search: &Search| {
        search.members.iter().map(|member| 1.0 - mean(&member.scores, |&s| s)).fold(1.0, f64::min)
    };
    let (began, goal) = (Instant::now(), GOAL * least_loss(&search));
    while least_loss(&search) > goal {
        if search.round(&mut problem, &Threads(|| began.elapsed() > PATIENCE)).is_none() {
            return Ok(f64::INFINITY);
        }
    }
    Ok(began.elapsed().as_secs_f64())
}
