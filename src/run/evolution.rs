//! Advancing a run: rounds until its budget ends, and saving on the way.

use std::path::Path;
use std::time::{Duration, Instant};

use super::fingerprint::{Fingerprint, locate_data};
use super::folder::{Folder, check_vacant, read_spec, read_state};
use super::{Allowance, Best, History, Interrupt, Milestone, State, Stop, Summary, Team};
use crate::data::SampleId;
use crate::problems::{self, Experiment, Half};
use crate::search::{Member, Scoring, Search};
use crate::spec::{Budget, Source, Spec};
use crate::{Error, Result};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(3);
/// A chore waits this many times as long as it last took, which bounds its share of the run.
const SAVING_PAUSE: u32 = 200;
const SCORING_PAUSE: u32 = 100;

/// The circumstances of one command. None of them changes what a round finds.
pub struct Host {
    /// When the command started.
    pub began: Instant,
    pub team: Team,
    pub interrupt: Interrupt,
    /// Without it, checkpoints come every few seconds, and more rarely if the disk is slow.
    pub checkpoint_interval: Option<Duration>,
}

impl Default for Host {
    fn default() -> Self {
        let (team, interrupt) = Default::default();
        Self { began: Instant::now(), team, interrupt, checkpoint_interval: None }
    }
}

/// Where a run stands after a round.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub evaluations: u64,
    pub seconds: f64,
    /// The share of the budget that is spent.
    pub spent: f64,
    /// The search's own score for the winner, from 0 to 1, on the present sample of cases.
    pub fitness: f64,
    pub bits: f64,
}

/// A run that this process holds.
pub struct Evolution {
    folder: Folder,
    budget: Budget,
    problem: Box<dyn Experiment>,
    state: State,
    summary: Summary,
    /// The text of the program that the summary has as its best.
    best: String,
    host: Host,
    /// The seconds that earlier commands took.
    earlier: f64,
    /// The last winner that was found to miss the target.
    short_of_target: Option<u64>,
}

impl Evolution {
    /// Checks the spec and its data, and only then makes the folder: `out`, or a new one in `runs`.
    pub fn start(
        mut spec: Spec,
        out: Option<&Path>,
        allowance: Allowance,
        mut host: Host,
    ) -> Result<Self> {
        out.map(check_vacant).transpose()?;
        spec.keys.budget = allowance.apply(spec.keys.budget, 0.0);
        if let Some(images) = &mut spec.keys.images {
            // The spec may be another run's, whose settings were tuned on other images.
            images.tuned = None;
            let tuning = if images.tune { ", and tuning the settings to them" } else { "" };
            tracing::info!("reading the images{tuning}");
        }
        let problem = problems::open(&mut spec)?;
        let mut state = State {
            name: spec.name(),
            fingerprint: Fingerprint {
                files: vec![],
                images: Fingerprint::of_images(&*problem),
                colors: problem.colors(),
            },
            inherited: inherited(&spec, &*problem)?,
            seconds: 0.0,
            history: History::default(),
            search: Search::new(spec.keys.search.strategy()),
        };
        host.team.brief(&spec, &state)?;
        let mut summary = Summary::of_start(&spec, &*problem, &state)?;
        summary.update_counts(&state);
        host.interrupt.catch_signals();
        let folder = Folder::create(out, &spec.name(), |folder| {
            spec.save(&folder.path)?;
            state.fingerprint.files = Fingerprint::of_files(&read_spec(&folder.path)?)?;
            folder.write_state(&state)?;
            folder.write_results(&problem.text(&problem.space().seed), &summary)
        })?;
        Ok(Self::new(folder, &spec, problem, state, summary, host))
    }

    /// Takes up a run, whose images may have moved to `data`. If it refuses, it changes nothing.
    pub fn resume(
        path: &Path,
        data: Option<&Path>,
        allowance: Allowance,
        mut host: Host,
    ) -> Result<Self> {
        let mut spec = read_spec(path)?;
        let mut folder = Folder::hold(path)?;
        let state;
        (state, folder.has_whole_checkpoint) = read_state(path, &spec)?;
        state.fingerprint.check_files(&spec)?;
        spec.keys.budget = allowance.apply(spec.keys.budget, state.seconds);
        locate_data(&mut spec, data)?;
        let problem = problems::open(&mut spec)?;
        state.fingerprint.check_images(&spec, &*problem)?;
        if let Scoring::Simulation(simulator) = problem.scoring()
            && state.search.members.iter().any(|member| member.scores.len() != simulator.cases())
        {
            return Err(Error::input(path, "its checkpoint has other cases than its spec"));
        }
        host.team.brief(&spec, &state)?;
        folder.amend_spec(&spec)?;
        folder.sweep()?;
        let summary = Summary::of_start(&spec, &*problem, &state)?;
        host.interrupt.catch_signals();
        let mut resumed = Self::new(folder, &spec, problem, state, summary, host);
        resumed.score_winner();
        resumed.write_results()?;
        Ok(resumed)
    }

    /// `summary` is that of the start.
    fn new(
        folder: Folder,
        spec: &Spec,
        problem: Box<dyn Experiment>,
        state: State,
        summary: Summary,
        host: Host,
    ) -> Self {
        let (budget, earlier) = (spec.keys.budget, state.seconds);
        let best = problem.text(&problem.space().seed);
        Self { folder, budget, problem, state, summary, best, host, earlier, short_of_target: None }
    }

    pub fn folder(&self) -> &Path {
        &self.folder.path
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The text of `best.sml`.
    pub fn best(&self) -> &str {
        &self.best
    }

    /// Runs rounds until there is a reason to stop, and saves.
    pub fn run(&mut self, mut watch: impl FnMut(Status)) -> Result<Stop> {
        let interval = self.host.checkpoint_interval;
        let (mut saving, mut scoring) = (Chore::default(), Chore::default());
        let stop = loop {
            if let Some(stop) = self.stop() {
                break stop;
            }
            if self.round().is_none() {
                continue;
            }
            watch(self.note_winner());
            if saving.is_due(
                interval.unwrap_or(CHECKPOINT_INTERVAL),
                interval.map_or(SAVING_PAUSE, |_| 0),
            ) {
                if scoring.is_due(Duration::ZERO, SCORING_PAUSE) {
                    scoring.time(|| self.score_winner());
                }
                saving.time(|| self.write_state().and_then(|()| self.write_results()))?;
                tracing::debug!("saved round {} in {:.1?}", self.state.search.rounds, saving.took);
            }
        };
        // The checkpoint comes first, since a kill may follow a signal before the scores are in.
        self.write_state()?;
        self.score_winner();
        self.summary.stop = Some(stop);
        self.write_results()?;
        Ok(stop)
    }

    fn seconds(&self) -> f64 {
        self.earlier + self.host.began.elapsed().as_secs_f64()
    }

    /// When this command's time ends. The first round, which scores the start, has no deadline.
    fn deadline(&self) -> Option<Instant> {
        let time = self.budget.time.filter(|_| self.state.search.rounds > 0)?;
        let earlier = Duration::try_from_secs_f64(self.earlier).unwrap_or(Duration::MAX);
        self.host.began.checked_add(time.saturating_sub(earlier))
    }

    /// The reasons that the search alone decides come first, so that they are repeatable.
    fn stop(&mut self) -> Option<Stop> {
        let Search { rounds, evaluations, .. } = self.state.search;
        if self.meets_target() {
            Some(Stop::Target)
        } else if rounds > 0 && self.budget.evaluations.is_some_and(|most| evaluations >= most) {
            Some(Stop::Evaluations)
        } else if self.state.search.is_exhausted() {
            Some(Stop::Exhausted)
        } else if self.host.interrupt.is_raised() {
            Some(Stop::Interrupted)
        } else {
            has_passed(self.deadline()).then_some(Stop::Time)
        }
    }

    fn meets_target(&mut self) -> bool {
        let (Some(target), Some(winner)) = (self.budget.target, self.state.history.0.last()) else {
            return false;
        };
        if self.short_of_target == Some(winner.id) {
            return false;
        }
        let is_met = self.problem.score(&winner.program, Half::Train).is_some_and(|score| {
            if self.problem.lower_is_better() { score <= target } else { score >= target }
        });
        self.short_of_target = (!is_met).then_some(winner.id);
        is_met
    }

    fn round(&mut self) -> Option<()> {
        let (deadline, interrupt) = (self.deadline(), &self.host.interrupt);
        let stop = || interrupt.is_raised() || has_passed(deadline);
        self.host.team.round(&mut self.state.search, &mut *self.problem, stop)
    }

    fn note_winner(&mut self) -> Status {
        let (seconds, State { search, history, .. }) = (self.seconds(), &mut self.state);
        let winner = search.winner(&*self.problem).expect("a round leaves members");
        let (Member { id, program, standing, .. }, evaluations) = (winner, search.evaluations);
        if history.0.last().is_none_or(|last| last.id != *id) {
            tracing::debug!("program {id} leads after {evaluations} candidates");
            history.push(Milestone { id: *id, evaluations, seconds, program: program.clone() });
        }
        let cases = self.problem.scoring().cases();
        let by_time = self.budget.time.map_or(0.0, |time| seconds / time.as_secs_f64());
        let by_count = self.budget.evaluations.map_or(0.0, |most| evaluations as f64 / most as f64);
        let spent = by_time.max(by_count).min(1.0);
        Status {
            evaluations,
            seconds,
            spent,
            fitness: standing.mean_score(cases),
            bits: winner.bits(),
        }
    }

    /// Gives the winner its exact scores, which on images costs as much as many candidates.
    fn score_winner(&mut self) {
        if let Some(Milestone { id, program, .. }) = self.state.history.0.last()
            && *id != self.summary.best.id
        {
            self.summary.best = Best::of(&*self.problem, *id, program);
            self.best = self.problem.text(program);
        }
    }

    fn write_state(&mut self) -> Result<()> {
        self.state.seconds = self.seconds();
        self.folder.write_state(&self.state)
    }

    fn write_results(&mut self) -> Result<()> {
        self.summary.update_counts(&self.state);
        self.folder.write_results(&self.best, &self.summary)
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// If the start comes from another run, the images that it was trained on.
fn inherited(spec: &Spec, problem: &dyn Experiment) -> Result<Vec<SampleId>> {
    let origin = Source::locate(&spec.program.path).ok().filter(|_| spec.keys.images.is_some());
    let seen = origin.map_or(Ok(vec![]), |(_, origin)| origin.trained_on())?;
    let test = problem.images(Half::Test);
    let count = test.iter().filter(|id| seen.iter().any(|old| old.same_scene(id))).count();
    if count > 0 {
        tracing::warn!(
            "the start was trained on {count} of the test images, so test scores are too good"
        );
    }
    Ok(seen)
}

/// Work beside the search, which is paced by what it costs.
struct Chore {
    ended: Instant,
    took: Duration,
}

impl Default for Chore {
    fn default() -> Self {
        Self { ended: Instant::now(), took: Duration::ZERO }
    }
}

impl Chore {
    fn is_due(&self, least: Duration, pause: u32) -> bool {
        self.ended.elapsed() >= least.max(self.took * pause)
    }

    fn time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        *self = Self { ended: Instant::now(), took: began.elapsed() };
        result
    }
}
