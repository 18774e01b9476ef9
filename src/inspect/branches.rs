//! How often each branch is taken on the training half.
//!
//! A copy of the program fails where the branch starts, in a way that the original does not. The
//! calls on which it fails so are those that take the branch.

use serde::Serialize;

use super::edit::{body, one_line, paths};
use super::subject::{Scorer, Subject};
use crate::Result;
use crate::data::each_in_parallel;
use crate::dsl::{Expr, Failure, Kind, Pattern, Program, Type, interpret};
use crate::problems::{Examples, Half, Rules, prepare};
use crate::search::{F, Grader, Problem};
use crate::segment::{CompiledRule, Scratch};

#[derive(Clone, Debug, Serialize)]
pub struct Branch {
    /// What the `if` or the `case` tests.
    pub test: String,
    /// `then`, `else` or a pattern.
    pub arm: String,
    /// The number of branches around it.
    pub depth: usize,
    /// The calls of `f` from outside that take it at least once, and their share of all.
    pub calls: u64,
    pub share: f64,
}

pub fn branches(scorer: &Scorer, program: &Program) -> Result<Vec<Branch>> {
    let whole = body(program);
    let is_arm = |path: &[usize]| match path {
        [above @ .., 1..=usize::MAX] => is_choice(whole.at(above)),
        _ => false,
    };
    let arms: Vec<_> = paths(whole).into_iter().filter(|path| is_arm(path)).collect();
    let copies: Vec<_> = arms.iter().map(|path| failing_at(program, path)).collect();
    let (total, counts) = match scorer.subject {
        Subject::Images(rules) => on_images(rules, program, &copies)?,
        Subject::Cases(examples) => on_cases(examples, program, &copies),
    };
    let branch = |(path, calls): (&Vec<usize>, u64)| {
        let (&index, above) = path.split_last().expect("an arm is below its `case`");
        let choice = whole.at(above);
        Branch {
            test: one_line(program, &choice.args[0]),
            arm: match choice.as_branch() {
                Some(_) => ["then", "else"][index - 1].into(),
                None => pattern_text(program, &choice.binders(index)[0]),
            },
            depth: (0..path.len()).filter(|&length| is_arm(&path[..length])).count(),
            calls,
            share: calls as f64 / total.max(1) as f64,
        }
    };
    Ok(arms.iter().zip(counts).map(branch).collect())
}

/// Not a `let val`, an `andalso` or an `orelse`.
fn is_choice(expr: &Expr) -> bool {
    let is_logic = |[_, yes, no]: [&Expr; 3]| *yes == Expr::bool(true) || *no == Expr::bool(false);
    matches!(&expr.kind, Kind::Case(arms) if arms.len() > 1)
        && !expr.as_branch().is_some_and(is_logic)
}

/// The printer shows a pattern only as part of an expression.
fn pattern_text(program: &Program, pattern: &Pattern) -> String {
    let arms = [(); 2].map(|()| (pattern.clone(), Expr::int(0)));
    let text = one_line(program, &Expr::case(Expr::int(0), arms));
    text.rsplit("| ").next().unwrap_or_default().trim_end_matches(" => 0").into()
}

fn failing_at(program: &Program, path: &[usize]) -> Program {
    let mut copy = program.clone();
    let arm = copy.function_mut(*F).expect("a run's programs have `f`").body.at_mut(path);
    let never = Pattern::con(Type::bool(), 0, vec![]);
    *arm = Expr::case(Expr::bool(true), [(never, Expr::hole(arm.ty))]);
    copy
}

fn on_images(rules: &Rules, program: &Program, copies: &[Program]) -> Result<(u64, Vec<u64>)> {
    let (own, settings) = (CompiledRule::new(program)?, rules.settings());
    let copies = copies.iter().map(CompiledRule::new).collect::<Result<Vec<_>>>()?;
    let by_image = each_in_parallel(rules.samples(Half::Train), |sample| {
        let (mut total, mut counts, memory) = (0, vec![0; copies.len()], &mut vec![]);
        let count = |args: &[_], _| {
            total += 1;
            for (count, copy) in counts.iter_mut().zip(&copies) {
                *count += u64::from(copy.verdict(args, memory) == Err(Failure::Match));
            }
        };
        // If the rule fails, the calls before that still count.
        let _ =
            prepare(sample, &settings).record(&own, settings.scale, &mut Scratch::default(), count);
        (total, counts)
    });
    let sum = |index: usize| by_image.iter().map(|image| image.1[index]).sum();
    Ok((by_image.iter().map(|image| image.0).sum(), (0..copies.len()).map(sum).collect()))
}

fn on_cases(examples: &Examples, program: &Program, copies: &[Program]) -> (u64, Vec<u64>) {
    let (inputs, limits) = (examples.inputs(), examples.space().limits);
    let count = |copy: &Program| {
        let mut heap = inputs.heap.clone();
        let mut fails = |program, args: &[_]| {
            heap.words.truncate(inputs.heap.words.len());
            interpret(program, *F, args, &mut heap, limits) == Err(Failure::Match)
        };
        inputs.args.iter().filter(|args| fails(copy, args) && !fails(program, args)).count() as u64
    };
    (inputs.args.len() as u64, each_in_parallel(copies, count))
}
