//! Merge rules, scored on labelled images.

use std::cell::RefCell;
use std::sync::OnceLock;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::copies::{MOST_PIXELS, copy, window};
use super::recording::record;
use super::signature::{states, with_cues, without_unread_cues};
use super::{Experiment, Half};
use crate::data::scores::mean;
use crate::data::{Dataset, Reading, Sample, SampleId, Scores, each_in_parallel};
use crate::dsl::Program;
use crate::report::table::aligned;
use crate::search::{Calls, Problem, Scoring, Simulator, Space};
use crate::segment::{
    CompiledRule, MergeRule, Metric, PreparedCase, RULE_LIMITS, Scratch, Settings, Trial,
};
use crate::spec::{Images, Spec};
use crate::{Error, Result};

/// The most memory for the prepared cases, and the most for the images and their truth.
const MOST_BYTES: usize = 8 << 30;
const CASE_BYTES_A_PIXEL: usize = 70;
/// The images on which a rule's calls are recorded.
const WATCHED_IMAGES: usize = 3;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

pub struct Rules {
    space: Space,
    /// The starting rule with the settings that the user gave.
    start: MergeRule,
    /// The settings of evolved rules, which may have a tuned scale.
    settings: Settings,
    metric: Metric,
    halves: [Vec<Sample>; 2],
    /// Whether cases are altered copies, and the seed of the alterations.
    copies: Option<u64>,
    sample: u64,
    /// Each is prepared when it is first needed, by whichever thread needs it.
    cases: Vec<OnceLock<Case>>,
    watched: Vec<PreparedCase>,
}

struct Case {
    prepared: PreparedCase,
    /// A rule that refuses more edges than this is hopeless, and slow to score.
    most_refusals: OnceLock<usize>,
}

impl Rules {
    /// Reads the images. If the spec asks for a tuned scale and has none yet, it gets one.
    pub fn open(spec: &mut Spec) -> Result<Self> {
        let mut rules = Self::untuned(spec)?;
        let keys = spec.keys.images.as_mut().expect("`untuned` checks this");
        if keys.tune_scale {
            rules.settings.scale = *keys.tuned_scale.get_or_insert_with(|| rules.best_scale());
            rules.settings.validate()?;
        }
        Ok(rules)
    }

    /// Reads and checks everything, but leaves the scale as it is given.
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

        let rng = &mut ChaCha8Rng::seed_from_u64(spec.keys.search.seed);
        let watched = halves[0].iter().step_by(halves[0].len().div_ceil(WATCHED_IMAGES));
        let watched = watched.map(|sample| prepare(&window(sample, rng), &settings)).collect();
        let cases = case_count(keys, &halves[0]).map_err(|cause| spec.source.error(cause))?;
        Ok(Self {
            space,
            start: given.with_settings(settings)?,
            settings,
            metric: keys.score,
            halves,
            copies: (keys.copies > 0).then_some(spec.keys.search.seed),
            sample: 0,
            cases: (0..cases).map(|_| OnceLock::new()).collect(),
            watched,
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

    fn exact_score(&self, rule: &MergeRule, half: Half) -> Option<f64> {
        let score = |sample: &Sample| match rule.segment(&sample.image) {
            Ok(segments) => self.metric.of(&Scores::of(&segments, &sample.truth)),
            Err(_) => f64::from(self.lower_is_better()),
        };
        let scores = each_in_parallel(self.samples(half), score);
        (!scores.is_empty()).then(|| mean(&scores, |&score| score))
    }

    fn case(&self, index: usize) -> &Case {
        // Preparing uses rayon. A thread that waited for it there could take up a job that needs
        // this same case, so two threads may rather both prepare it.
        if self.cases[index].get().is_none() {
            let prepared = match self.copies {
                Some(seed) => {
                    prepare(&copy(&self.halves[0], seed, self.sample, index), &self.settings)
                }
                None => prepare(&self.halves[0][index], &self.settings),
            };
            self.cases[index].get_or_init(|| Case { prepared, most_refusals: OnceLock::new() });
        }
        self.cases[index].get().expect("prepared above")
    }

    /// The score from 0 (worst) to 1, and the refusals.
    fn trial(
        &self,
        case: &PreparedCase,
        rule: &CompiledRule,
        scale: f64,
        max_refusals: Option<usize>,
    ) -> (f64, usize) {
        let trial = Trial { scale, metric: self.metric, max_refusals };
        match SCRATCH.with_borrow_mut(|scratch| case.score(rule, trial, scratch)) {
            Ok(scored) if self.lower_is_better() => (1.0 - scored.score, scored.refusals),
            Ok(scored) => (scored.score, scored.refusals),
            Err(_) => (0.0, case.pixels()),
        }
    }

    fn best_scale(&self) -> f64 {
        let cases: Vec<_> = (0..self.cases.len().min(64)).collect();
        crate::bench::best_scale(self.settings.scale, |scale| {
            let score = |&index: &usize| {
                self.trial(&self.case(index).prepared, self.start.compiled(), scale, None).0
            };
            mean(&each_in_parallel(&cases, score), |&score| score)
        })
    }
}

pub(crate) fn prepare(sample: &Sample, settings: &Settings) -> PreparedCase {
    PreparedCase::new(&sample.image, &sample.truth, settings)
        .expect("the images were read for these settings")
}

/// Loads a half, and refuses as soon as the images so far show that it would not fit.
fn load(data: &Dataset, indices: &[usize], reading: Reading) -> Result<Vec<Sample>> {
    let (mut samples, mut bytes) = (vec![], 0);
    for some in indices.chunks(16) {
        let loaded = data.load(some, reading)?;
        bytes += loaded
            .iter()
            .map(|s| 4 * s.truth.ids.len() * (1 + s.image.planes.len()))
            .sum::<usize>();
        samples.extend(loaded);
        let needed = bytes / samples.len() * indices.len();
        if 2 * needed > MOST_BYTES {
            let (count, needed, most) = (indices.len(), needed >> 30, MOST_BYTES >> 31);
            return Err(Error::Usage(format!(
                "{count} images would need about {needed} GiB, and the limit is {most} for each half: evolve on a part of them"
            )));
        }
    }
    Ok(samples)
}

fn case_count(keys: &Images, train: &[Sample]) -> Result<usize, String> {
    let pixels = train.iter().map(|sample| sample.truth.ids.len());
    let total = match keys.copies {
        0 => pixels.sum(),
        copies => {
            pixels.map(|pixels| pixels.min(MOST_PIXELS)).sum::<usize>() / train.len() * copies
        }
    };
    if total * CASE_BYTES_A_PIXEL > MOST_BYTES {
        let (needed, most) = ((total * CASE_BYTES_A_PIXEL) >> 30, MOST_BYTES >> 30);
        return Err(format!(
            "the cases would need {needed} GiB, and the limit is {most}: set `copies` to a few hundred"
        ));
    }
    Ok(if keys.copies == 0 { train.len() } else { keys.copies })
}

impl Problem for Rules {
    fn space(&self) -> &Space {
        &self.space
    }

    fn scoring(&self) -> Scoring<'_> {
        Scoring::Simulation(self)
    }

    fn resample(&mut self, sample: u64) {
        if self.copies.is_some() && sample != self.sample {
            self.sample = sample;
            self.cases.iter_mut().for_each(|case| *case = OnceLock::new());
        }
    }
}

impl Simulator for Rules {
    fn cases(&self) -> usize {
        self.cases.len()
    }

    fn load(&self, program: &Program) -> Box<dyn FnMut(usize) -> f64 + '_> {
        let (rule, scale) = (CompiledRule::new(program), self.settings.scale);
        Box::new(move |index| {
            let Case { prepared, most_refusals } = self.case(index);
            let usual = || self.trial(prepared, self.start.compiled(), scale, None).1;
            let most = *most_refusals.get_or_init(|| 2 * usual() + prepared.pixels() / 8);
            rule.as_ref().map_or(0.0, |rule| self.trial(prepared, rule, scale, Some(most)).0)
        })
    }

    fn record(&self, program: &Program) -> Calls {
        SCRATCH
            .with_borrow_mut(|scratch| record(program, &self.watched, self.settings.scale, scratch))
    }
}

impl Experiment for Rules {
    fn score_name(&self) -> &'static str {
        match self.metric {
            Metric::F => "F",
            Metric::RandF => "Rand F",
            Metric::RandError => "Rand error",
        }
    }

    fn lower_is_better(&self) -> bool {
        self.metric == Metric::RandError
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
