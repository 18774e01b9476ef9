//! Merge rules, scored on labelled images.

use std::cell::RefCell;
use std::sync::OnceLock;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::copies::{MOST_PIXELS, USUAL_PIXELS, altered, rough, turn, window};
use super::recording::record;
use super::signature::{states, with_cues, without_unread_cues};
use super::sizing::{case_count, load, tuning_count};
use super::tuning::{Free, tune};
use super::{Experiment, Half};
use crate::Result;
use crate::data::scores::mean;
use crate::data::{Dataset, Metric, Sample, SampleId, Scores, each_in_parallel};
use crate::dsl::Program;
use crate::report::table::aligned;
use crate::search::{Calls, Detail, Problem, Scoring, Simulator, Space};
use crate::segment::{
    CompiledRule, MergeRule, PreparedCase, RULE_LIMITS, Scratch, Settings, Trial,
};
use crate::spec::{Spec, Tuned};

/// The images on which a rule's calls are recorded.
const WATCHED_IMAGES: usize = 3;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

pub struct Rules {
    space: Space,
    /// The starting rule with the settings that the user gave.
    start: MergeRule,
    /// The settings of evolved rules, which may be tuned.
    settings: Settings,
    metric: Metric,
    halves: [Vec<Sample>; 2],
    /// Whether cases are altered copies.
    alters: bool,
    seed: u64,
    sample: u64,
    /// In each detail. Each is prepared when it is first needed, by whichever thread needs it.
    cases: Vec<[OnceLock<Case>; 3]>,
    watched: OnceLock<Vec<PreparedCase>>,
}

struct Case {
    prepared: PreparedCase,
    /// How wide its pixels are in the image that it was shrunk from.
    pitch: f64,
    /// A rule that refuses more edges than this is hopeless, and slow to score.
    most_refusals: OnceLock<usize>,
}

impl Rules {
    /// Reads the images. If the spec asks for tuned settings and has none yet, it gets them.
    pub fn open(spec: &mut Spec) -> Result<Self> {
        let mut rules = Self::untuned(spec)?;
        let keys = spec.keys.images.as_mut().expect("`untuned` checks this");
        if keys.tune {
            let free = Free { sigma: keys.sigma.is_none(), min_size: keys.min_size.is_none() };
            let tuned = keys.tuned.get_or_insert_with(|| Tuned::of(rules.best_settings(free)));
            rules.settings = tuned.applied_to(rules.settings);
            rules.settings.validate()?;
        }
        Ok(rules)
    }

    /// Reads and checks everything, but leaves the settings as they are given.
    pub fn untuned(spec: &Spec) -> Result<Self> {
        let keys = spec.keys.images.as_ref().ok_or_else(|| spec.source.error("has no [images]"))?;
        let given =
            MergeRule::parse(&spec.program.text).map_err(|cause| spec.program.error(cause))?;
        let mut settings =
            keys.overrides().apply(*given.settings()).map_err(|cause| spec.source.error(cause))?;
        let seed = with_cues(given.program().clone(), &keys.cues);
        MergeRule::new(seed.clone(), settings)
            .map_err(|cause| spec.source.error(format!("in `cues`: {cause}")))?;
        let space = Space {
            recursion: false,
            limits: RULE_LIMITS,
            states: states(&seed),
            ..super::space(spec, seed)?
        };

        let data = match &keys.data {
            Some(root) => Dataset::open(root, &keys.folders())?,
            None => Dataset::generated(),
        };
        let split = data.split(&keys.split_rule())?;
        let overrides = crate::method::Overrides {
            color: settings.color,
            white: settings.white,
            ..Default::default()
        };
        let reading = overrides.reading_for(&data, &split.train)?;
        settings.white = reading.white;
        let halves = [load(&data, &split.train, reading)?, load(&data, &split.test, reading)?];

        let cases =
            case_count(keys.copies, &halves[0]).map_err(|cause| spec.source.error(cause))?;
        Ok(Self {
            space,
            start: given.with_settings(settings)?,
            settings,
            metric: keys.score,
            halves,
            alters: keys.copies > 0,
            seed: spec.keys.search.seed,
            sample: 0,
            cases: (0..cases).map(|_| Default::default()).collect(),
            watched: OnceLock::new(),
        })
    }

    pub fn samples(&self, half: Half) -> &[Sample] {
        &self.halves[half as usize]
    }

    /// The settings of evolved rules.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The starting rule with the settings that the user gave.
    pub fn start(&self) -> &MergeRule {
        &self.start
    }

    /// A program of this problem as a whole segmenter, without the cues that it does not read.
    pub fn rule(&self, program: &Program) -> MergeRule {
        MergeRule::new(without_unread_cues(program.clone()), self.settings)
            .expect("the search keeps a rule a rule")
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// A rule's exact score on one image.
    pub fn score_on(&self, rule: &MergeRule, sample: &Sample) -> f64 {
        let segments = rule.segment(&sample.image).ok();
        self.metric.of(&Scores::of_attempt(segments.as_ref(), &sample.truth))
    }

    fn exact_score(&self, rule: &MergeRule, half: Half) -> Option<f64> {
        let scores = each_in_parallel(self.samples(half), |sample| self.score_on(rule, sample));
        (!scores.is_empty()).then(|| mean(&scores, |&score| score))
    }

    fn new_case(&self, index: usize, detail: Detail, settings: Settings) -> Case {
        let (original, mut rng) = turn(&self.halves[0], self.seed, self.sample, index);
        // A rough copy is another copy, so that luck on it is no luck on the exact one.
        rng.set_word_pos((detail as u128) << 32);
        let rng = &mut rng;
        let whole = match detail {
            Detail::Exact if !self.alters => original.clone(),
            Detail::Exact => window(original, MOST_PIXELS, rng),
            _ => window(original, USUAL_PIXELS, rng),
        };
        let (copy, pitch) = match detail {
            Detail::Coarse => rough(whole, 4.0, rng),
            Detail::Half => rough(whole, 2.0, rng),
            Detail::Exact => (whole, 1.0),
        };
        let copy = if self.alters { altered(copy, rng) } else { copy };
        // A little smoothing has to stay, or weights would tie.
        let sigma = (settings.sigma / pitch).max(settings.sigma.min(0.4));
        let prepared = prepare(&copy, &Settings { sigma, ..settings }).with_pitch(pitch);
        Case { prepared, pitch, most_refusals: OnceLock::new() }
    }

    /// The score from 0 (worst) to 1, and the refusals.
    fn trial(
        &self,
        Case { prepared, pitch, .. }: &Case,
        rule: &CompiledRule,
        settings: Settings,
        max_refusals: Option<usize>,
    ) -> (f64, usize) {
        let scale = settings.scale;
        let min_size = (settings.min_size as f64 / (pitch * pitch)).ceil() as usize;
        let trial = Trial { scale, min_size, metric: self.metric, max_refusals };
        match SCRATCH.with_borrow_mut(|scratch| prepared.score(rule, trial, scratch)) {
            Ok(scored) => (self.metric.merit(scored.score), scored.refusals),
            Err(_) => (0.0, prepared.pixels()),
        }
    }

    fn best_settings(&self, free: Free) -> Settings {
        let indices = Vec::from_iter(0..tuning_count(&self.halves[0]).min(self.cases.len()));
        let (mut sigma, mut cases) = (None, vec![]);
        tune(self.settings, free, |settings| {
            if sigma.replace(settings.sigma) != sigma {
                cases.clear();
                cases = each_in_parallel(&indices, |&i| self.new_case(i, Detail::Exact, settings));
            }
            each_in_parallel(&cases, |case| {
                self.trial(case, self.start.compiled(), settings, None).0
            })
        })
    }
}

/// Preparing uses rayon. A thread that waited for a cell there could take up a job that needs the
/// same cell, so two threads may rather both fill it.
fn filled<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}

pub(crate) fn prepare(sample: &Sample, settings: &Settings) -> PreparedCase {
    PreparedCase::new(&sample.image, &sample.truth, settings)
        .expect("the images were read for these settings")
}

impl Problem for Rules {
    fn space(&self) -> &Space {
        &self.space
    }

    fn scoring(&self) -> Scoring<'_> {
        Scoring::Simulation(self)
    }

    fn resample(&mut self, sample: u64) {
        if self.alters && sample != self.sample {
            self.sample = sample;
            self.cases.iter_mut().for_each(|case| *case = Default::default());
        }
    }
}

impl Simulator for Rules {
    fn cases(&self) -> usize {
        self.cases.len()
    }

    fn load(&self, program: &Program, detail: Detail) -> Box<dyn FnMut(usize) -> f64 + '_> {
        let (rule, settings) = (CompiledRule::new(program), self.settings);
        Box::new(move |index| {
            let cell = &self.cases[index][detail as usize];
            let case = filled(cell, || self.new_case(index, detail, settings));
            let usual = || self.trial(case, self.start.compiled(), settings, None).1;
            let most = *case.most_refusals.get_or_init(|| 2 * usual() + case.prepared.pixels());
            rule.as_ref().map_or(0.0, |rule| self.trial(case, rule, settings, Some(most)).0)
        })
    }

    fn record(&self, program: &Program) -> Calls {
        let watched = filled(&self.watched, || {
            let (train, rng) = (&self.halves[0], &mut ChaCha8Rng::seed_from_u64(self.seed));
            let samples = train.iter().step_by(train.len().div_ceil(WATCHED_IMAGES));
            samples
                .map(|sample| prepare(&window(sample, USUAL_PIXELS, rng), &self.settings))
                .collect()
        });
        SCRATCH.with_borrow_mut(|scratch| record(program, watched, self.settings.scale, scratch))
    }
}

impl Experiment for Rules {
    fn score_name(&self) -> &'static str {
        self.metric.name()
    }

    fn lower_is_better(&self) -> bool {
        self.metric.lower_is_better()
    }

    fn score(&self, program: &Program, half: Half) -> Option<f64> {
        self.exact_score(&self.rule(program), half)
    }

    fn start_score(&self, half: Half) -> Option<f64> {
        self.exact_score(&self.start, half)
    }

    fn text(&self, program: &Program) -> String {
        self.rule(program).to_string()
    }

    fn images(&self, half: Half) -> Vec<SampleId> {
        self.samples(half).iter().map(|sample| sample.id.clone()).collect()
    }

    fn colors(&self) -> Option<u32> {
        self.settings.color.then(|| {
            let mut checksum = crc32fast::Hasher::new();
            let planes = self.halves.iter().flatten().flat_map(|sample| &sample.image.planes);
            planes.for_each(|plane| checksum.update(bytemuck::cast_slice(plane)));
            checksum.finalize()
        })
    }

    fn describe(&self) -> String {
        let mut rows = vec![["image", "half", "size", "objects"].map(String::from).to_vec()];
        for (half, name) in [(Half::Train, "train"), (Half::Test, "test")] {
            rows.extend(self.samples(half).iter().map(|Sample { id, truth, .. }| {
                vec![
                    id.name.clone(),
                    name.into(),
                    format!("{}x{}", truth.width, truth.height),
                    truth.objects().to_string(),
                ]
            }));
        }
        format!(
            "{}\n{} training and {} test images\n",
            aligned(&rows, 2),
            self.halves[0].len(),
            self.halves[1].len()
        )
    }
}
