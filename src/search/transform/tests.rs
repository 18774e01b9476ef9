//! Properties of the transformations, on random programs.

use std::sync::Arc;

use evoseg_dsl::{Failure, Limits, Program, interpret, parse, random};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::Transformation::{Abstraction, CaseDist, Embedding, Replacement, Req};
use super::{Draft, Expansion, FORMS, Transformation};
use crate::data::{Metric, Scores};
use crate::problems::{Half, Rules};
use crate::search::budget::Budget;
use crate::search::code::{F, evolving};
use crate::search::kingdom::Loss;
use crate::search::site::Site;
use crate::search::synthesis::{Bank, TermId};
use crate::search::trial::Trial;
use crate::search::{Calls, Problem, Simulator, Space, simplify};
use crate::segment::{PreparedCase, Scratch};
use crate::spec::Spec;

const LIMITS: Limits = Limits { steps: 2000, heap: 2000, depth: 2000 };

/// Keeps the last children from each site, whatever they do.
struct Collector<'a>(Vec<Program>, Option<&'a dyn Simulator>);

impl Trial for Collector<'_> {
    fn terms(&mut self, site: &mut Site, bank: &mut Bank, terms: &[TermId]) {
        self.0.extend(terms.iter().rev().take(2).map(|&term| site.with(bank.expr(term))));
    }

    fn program(&mut self, program: Program) -> Option<Loss> {
        self.0.push(program);
        None
    }

    fn most_steps(&self) -> u64 {
        LIMITS.steps
    }

    fn protected(&mut self, site: &mut Site) -> Vec<usize> {
        (0..site.baseline.len()).collect()
    }

    fn leader(&mut self) -> Option<Program> {
        self.0.last().cloned()
    }

    fn record(&mut self, program: &Program) -> Arc<Calls> {
        Arc::new(self.1.expect("only a simulation has states").record(program))
    }
}

/// Random programs of a modest size, each with inputs.
fn samples() -> impl Iterator<Item = (Space, Arc<Calls>)> {
    (0..400).filter_map(|seed| {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let program = random::program(rng);
        let (f, mut calls) = (evolving(&program), Calls::default());
        for _ in 0..6 {
            let arg = |ty| random::value(rng, &program, ty, &mut calls.heap, 3);
            calls.args.push(f.signature.param_types().into_iter().map(arg).collect());
        }
        let is_modest = (5..80).contains(&f.body.walk().count());
        let space =
            Space::new(program, &["true", "0", "1.5", "<", "+", "*"]).ok().filter(|_| is_modest)?;
        Some((Space { limits: LIMITS, ..space }, Arc::new(calls)))
    })
}

fn children(space: &Space, calls: &Arc<Calls>, form: &[Transformation]) -> Vec<Program> {
    collect(space, calls, form, None)
}

fn collect(
    space: &Space,
    calls: &Arc<Calls>,
    form: &[Transformation],
    simulator: Option<&dyn Simulator>,
) -> Vec<Program> {
    let mut collector = Collector(vec![], simulator);
    let batch = if form.contains(&Transformation::Tuning) { 1 } else { 40 };
    let mut expansion = Expansion {
        space,
        calls: calls.clone(),
        trial: &mut collector,
        batch,
        samples: simulator.is_some(),
    };
    expansion.expand(&Draft::new(space.seed.clone()), form, &Budget::new(1, 0..6));
    collector.0
}

/// Each call's output, or `None` if it fails. A call that meets a limit proves nothing.
fn outputs(
    program: &Program,
    calls: &Calls,
    limits: Limits,
) -> Vec<Result<Option<String>, Failure>> {
    let heap = &mut calls.heap.clone();
    let output = |args: &Vec<_>| match interpret(program, *F, args, heap, limits) {
        Ok(returned) => {
            Ok(Some(program.show_value(heap, returned.value, evolving(program).body.ty)))
        }
        Err(limit @ (Failure::Steps | Failure::Heap | Failure::Depth)) => Err(limit),
        Err(_) => Ok(None),
    };
    calls.args.iter().map(output).collect()
}

fn assert_well_typed(parent: &Program, child: &Program) {
    let read =
        parse(&child.to_string()).unwrap_or_else(|error| panic!("{error}\n{parent}\n{child}"));
    assert!(read == *child, "{parent}\n{child}");
}

#[test]
fn every_form_keeps_programs_well_typed() {
    for (form, ..) in FORMS {
        let mut count = 0;
        for (space, calls) in samples() {
            for child in children(&space, &calls, form) {
                assert_well_typed(&space.seed, &child);
                assert_well_typed(&child, &simplify(child.clone()));
                count += 1;
            }
        }
        assert!(count > 50, "{form:?} made only {count} children");
    }
}

#[test]
fn abstraction_case_distribution_embedding_and_req_keep_results() {
    let generous = Limits { steps: 50_000, heap: 50_000, depth: 10_000 };
    for form in
        [&[Abstraction][..], &[CaseDist], &[Embedding], &[Req], &[Abstraction, Embedding, CaseDist]]
    {
        let mut values = 0;
        for (space, calls) in samples() {
            let before = outputs(&space.seed, &calls, LIMITS);
            for child in children(&space, &calls, form) {
                assert_well_typed(&space.seed, &child);
                for (old, new) in before.iter().zip(outputs(&child, &calls, generous)) {
                    let Ok(old) = old else { continue };
                    assert_eq!(*old, new.ok().flatten(), "{form:?}\n{}\n{child}", space.seed);
                    values += usize::from(old.is_some());
                }
            }
        }
        assert!(values > 500, "{form:?} was checked on only {values} values");
    }
}

#[test]
fn simplifying_keeps_every_value() {
    let mut shrunk = 0;
    for (space, calls) in samples() {
        let simple = simplify(space.seed.clone());
        assert_well_typed(&space.seed, &simple);
        for (old, new) in
            outputs(&space.seed, &calls, LIMITS).into_iter().zip(outputs(&simple, &calls, LIMITS))
        {
            assert!(
                old.as_ref().ok().is_none_or(Option::is_none) || old == new,
                "{}\n{simple}",
                space.seed
            );
        }
        shrunk += usize::from(
            evolving(&simple).body.walk().count() < evolving(&space.seed).body.walk().count(),
        );
    }
    assert!(shrunk > 50, "only {shrunk} programs shrank");
}

#[test]
fn widened_states_score_alike_in_every_evaluator() {
    let rules = Rules::untuned(&Spec::load("fh".as_ref()).unwrap()).unwrap();
    let (space, sample) = (rules.space(), rules.samples(Half::Train)[0].rescaled(0.3).unwrap());
    let case = PreparedCase::new(&sample.image, &sample.truth, rules.start().settings()).unwrap();
    let score = |program: &Program| {
        let rule = rules.rule(program);
        let segments = rule.segment(&sample.image).unwrap();
        assert!(rule.interpreted().segment(&sample.image).unwrap() == segments, "{rule}");
        let trial = crate::segment::Trial {
            scale: rule.settings().scale,
            min_size: rule.settings().min_size,
            metric: Metric::F,
            max_refusals: None,
        };
        let fast = case.score(rule.compiled(), trial, &mut Scratch::default()).unwrap().score;
        assert_eq!(fast, Scores::of(&segments, &sample.truth).f, "{rule}");
        fast
    };
    let (calls, before) = (Arc::new(rules.record(&space.seed)), score(&space.seed));
    let scores = |form| {
        let children = collect(space, &calls, form, Some(&rules));
        assert!(
            children.iter().all(|child| child.datatypes != space.seed.datatypes)
                && !children.is_empty()
        );
        children.iter().for_each(|child| assert_well_typed(&space.seed, child));
        children.iter().map(score).collect::<Vec<_>>()
    };
    assert!(scores(&[Embedding, Embedding]).iter().all(|&after| after == before));
    assert!(scores(&[Embedding, Replacement]).iter().any(|&after| after != before));

    // Synthesis must build the widened verdicts, and not those of the seed.
    let wide = collect(space, &calls, &[Embedding], Some(&rules));
    for program in &wide {
        let (calls, mut collector) =
            (Arc::new(rules.record(program)), Collector(vec![], Some(&rules)));
        let mut expansion =
            Expansion { space, calls, trial: &mut collector, batch: 4, samples: true };
        expansion.expand(&Draft::new(program.clone()), &[Replacement], &Budget::new(1, 0..100));
        collector.0.iter().for_each(|child| assert_well_typed(program, child));
    }
}
