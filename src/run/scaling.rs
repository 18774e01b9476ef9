//! How far a problem's rounds would scale, projected from timings on one core.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::wire::{decode, encode};
use crate::report::table::aligned;
use crate::search::{Problem, Scoring, Search, Strategy, Threads, Workers};

/// The rounds that fill the kingdom before one is timed.
const WARM_UP: u64 = 8;
/// What the projection allows for dealing out a stage's jobs and sharing their results.
const STAGE_LATENCY: Duration = Duration::from_millis(2);

/// The timings of one round of full size.
#[derive(Debug, Default)]
pub struct Profile {
    pub candidates: u64,
    /// The length of each job, in each stage. A stage starts when the one before has ended.
    pub stages: Vec<Vec<Duration>>,
    /// What every rank does on its own: planning, reading all results, and the kingdom's upkeep.
    pub serial: Duration,
    /// The size of all results, which every rank receives.
    pub bytes: usize,
    /// What every rank spends on preparing each new sample of cases.
    pub preparation: Duration,
}

/// Workers that do one job after another on the calling thread, and time them.
#[derive(Default)]
struct Stopwatch(RefCell<Profile>);

impl Workers for Stopwatch {
    fn map<T>(&self, jobs: usize, job: impl Fn(usize) -> T + Sync) -> Option<Vec<T>>
    where
        T: Serialize + DeserializeOwned + Send,
    {
        let mut profile = self.0.borrow_mut();
        let run = |index| {
            let (length, (bytes, result)) = timed(|| {
                let result = job(index);
                (encode(&result), result)
            });
            profile.bytes += bytes.len();
            // Every rank reads every result, so that counts as serial work.
            std::hint::black_box(decode::<T>(&bytes).ok());
            (length, result)
        };
        let (lengths, results) = (0..jobs).map(run).unzip();
        profile.stages.push(lengths);
        Some(results)
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let began = Instant::now();
    let result = work();
    (began.elapsed(), result)
}

impl Profile {
    pub fn measure(problem: &mut dyn Problem, strategy: Strategy) -> Self {
        // A first round prepares the cases that it needs, so its second run is faster by that much.
        problem.resample(u64::MAX);
        let [(cold, _), (warm, mut search)] = [(); 2].map(|()| {
            let mut search = Search::new(strategy);
            (timed(|| search.round(problem, &Stopwatch::default())).0, search)
        });
        while search.rounds < WARM_UP {
            search.round(problem, &Threads(|| false));
        }
        // After this many candidates for each unit of breadth, rounds have their full size.
        let grown_up = match problem.scoring() {
            Scoring::Outputs(_) => 1 << 20,
            Scoring::Simulation(_) => 1 << 12,
        };
        let before = search.evaluations.max(grown_up * strategy.breadth);
        search.evaluations = before;
        let stopwatch = Stopwatch::default();
        let (whole, _) = timed(|| search.round(problem, &stopwatch));
        let profile = stopwatch.0.into_inner();
        Self {
            candidates: search.evaluations - before,
            serial: whole.saturating_sub(profile.stages.iter().flatten().sum()),
            preparation: cold.saturating_sub(warm),
            ..profile
        }
    }

    pub fn on_one_core(&self) -> Duration {
        self.serial + self.stages.iter().flatten().sum()
    }

    /// The round's time if each job went, in order, to the first core to be free.
    pub fn projected(&self, cores: usize) -> Duration {
        let stage = |jobs: &Vec<Duration>| {
            let mut free_at = BinaryHeap::from(vec![Reverse(Duration::ZERO); cores]);
            for &job in jobs {
                free_at.peek_mut().expect("there is a core").0 += job;
            }
            free_at.into_iter().map(|time| time.0).max().unwrap_or_default() + STAGE_LATENCY
        };
        self.serial + self.stages.iter().map(stage).sum()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (whole, Self { candidates, serial, preparation, .. }) = (self.on_one_core(), self);
        writeln!(f, "One round of full size, measured: {candidates} candidates in {whole:.2?}")?;
        let (share, bytes) = (serial.div_duration_f64(whole), self.bytes as f64);
        writeln!(f, "  serial: {serial:.2?} ({:.3}%)", 100.0 * share)?;
        writeln!(f, "  results: {:.1} bytes a candidate", bytes / (*candidates).max(1) as f64)?;
        writeln!(f, "  preparing a sample of cases, on each rank: {preparation:.2?}\n")?;

        let mut rows = vec![["stage", "jobs", "sum", "longest"].map(String::from).to_vec()];
        rows.extend((1..).zip(&self.stages).map(|(stage, jobs): (u32, _)| {
            let times = [jobs.iter().sum(), jobs.iter().copied().max().unwrap_or_default()];
            let [sum, longest] = times.map(|time: Duration| format!("{time:.1?}"));
            vec![stage.to_string(), jobs.len().to_string(), sum, longest]
        }));
        writeln!(f, "{}\nA projection, without the preparing:", aligned(&rows, 0))?;

        let mut rows = vec![["cores", "speed-up", "efficiency"].map(String::from).to_vec()];
        rows.extend([2, 8, 32, 128, 512].map(|cores| {
            let speed_up = whole.div_duration_f64(self.projected(cores));
            let efficiency = format!("{:.0}%", 100.0 * speed_up / cores as f64);
            vec![cores.to_string(), format!("{speed_up:.1}"), efficiency]
        }));
        f.write_str(&aligned(&rows, 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_lasts_until_its_last_job_ends() {
        let seconds = |list: &[u64]| list.iter().copied().map(Duration::from_secs).collect();
        let stages = vec![seconds(&[3, 1, 1, 4]), seconds(&[2])];
        let profile = Profile { stages, serial: Duration::from_secs(1), ..Profile::default() };
        assert_eq!(profile.on_one_core().as_secs(), 12);
        assert_eq!([1, 2, 4].map(|cores| profile.projected(cores).as_secs()), [12, 9, 7]);
    }
}
