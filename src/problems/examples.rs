//! A function given by examples, or by inputs and a judge that is written in the language.

use serde::Serialize;

use super::cases::{CaseSet, Shape};
use super::likeness::{Likeness, Token};
use super::{Experiment, Half};
use crate::data::scores::mean;
use crate::dsl::{
    Failure, Heap, Limits, Machine, Name, Program, Returned, Signature, Type, Word, interpret,
    parse_values,
};
use crate::search::{Calls, F, Grade, Grader, Judge, Problem, Scoring, Space};
use crate::spec::{Source, Spec};
use crate::{Error, Result};

/// A judge is the user's own code, so its limits only stop one that never ends.
const JUDGE_LIMITS: Limits = Limits { steps: 1 << 22, ..Limits::MAX };

/// The default tolerance: this share of the spread of real outputs, or else this itself.
const TOLERANCE: f64 = 1e-3;

/// The longest text of a value in a list of cases.
const SHOWN_BYTES: usize = 2000;

pub struct Examples {
    space: Space,
    /// The whole file, and the name of the judge in it.
    judge: Option<(Program, Name)>,
    likeness: Likeness,
    /// The cases of each half, with the tokens of their expected outputs.
    halves: [(CaseSet, Vec<Vec<Token>>); 2],
}

/// What a program does on one case, as text.
#[derive(Clone, Debug, Serialize)]
pub struct ShownCase {
    pub input: String,
    pub expected: Option<String>,
    /// Its output, or how it failed.
    pub output: String,
    pub right: bool,
}

impl Examples {
    pub fn open(spec: &Spec) -> Result<Self> {
        let keys = spec.keys.cases.as_ref().ok_or_else(|| spec.source.error("has no [cases]"))?;
        let whole = spec.program.parse()?;
        // What follows `f` serves the judge, and is no part of the evolved program.
        let mut seed = whole.clone();
        seed.functions
            .truncate(whole.functions.iter().take_while(|f| f.signature.name != *F).count() + 1);
        let mut space = super::space(spec, seed)?;
        let f = &whole.function(*F).expect("the space has `f`").signature;
        space.limits = keys.limits();
        // Recursion needs something that shrinks, which a real never surely does.
        space.recursion = keys
            .recursion
            .unwrap_or(f.params.iter().any(|p| p.ty != Type::real() && p.ty != Type::bool()));

        let judge = keys.judge.as_deref().map(Name::new);
        let has_outputs = judge.map_or(Ok(true), |name| takes_expected(&whole, f, name));
        let has_outputs = has_outputs.map_err(|cause| spec.program.error(cause))?;
        let shape = Shape { program: &whole, f, has_outputs };
        let [train, test] =
            [Half::Train, Half::Test].map(|half| CaseSet::read(spec, keys, half, shape));
        let (train, test) = (train?, test?);
        if train.calls.args.is_empty() {
            return Err(spec.source.error("has no training cases: give `train` or `train-table`"));
        }

        let mut likeness = Likeness::new(&whole, f.result);
        if f.result == Type::real() && judge.is_none() {
            let centre = mean(&train.outputs, |word| word.to_real());
            let variance = mean(&train.outputs, |word| (word.to_real() - centre).powi(2));
            likeness.variance = Some(if variance.is_normal() { variance } else { 1.0 });
        }
        likeness.tolerance =
            keys.tolerance.unwrap_or(TOLERANCE * likeness.variance.unwrap_or(1.0).sqrt());
        let halves = [train, test].map(|set| {
            let tokens =
                set.outputs.iter().map(|&word| likeness.tokens(&set.calls.heap, word, usize::MAX));
            let tokens = tokens.collect();
            (set, tokens)
        });
        Ok(Self { space, judge: judge.map(|name| (whole.clone(), name)), likeness, halves })
    }

    /// Runs a program on every case of a half, in the reference interpreter. `visit` gets the case,
    /// its result with the heap that holds it, and whether it is right.
    fn run<T>(
        &self,
        program: &Program,
        half: Half,
        visit: impl Fn(usize, Result<Returned, Failure>, &Heap, bool) -> T,
    ) -> Vec<T> {
        let (calls, mut judge) = (&self.halves[half as usize].0.calls, self.judge_of(half));
        let mut heap = calls.heap.clone();
        let case = |(case, args): (usize, &Vec<Word>)| {
            heap.words.truncate(calls.heap.words.len());
            let result = interpret(program, *F, args, &mut heap, self.space.limits);
            let right = result.is_ok_and(|returned| judge(case, &mut heap, returned.value).right);
            visit(case, result, &heap, right)
        };
        calls.args.iter().enumerate().map(case).collect()
    }

    /// What a program does on every case of a half.
    pub fn show(&self, program: &Program, half: Half) -> Vec<ShownCase> {
        let (CaseSet { calls, outputs }, _) = &self.halves[half as usize];
        let f = &program.function(*F).expect("programs have `f`").signature;
        self.run(program, half, |case, result, heap, right| {
            let (args, show) =
                (&calls.args[case], |word, ty| program.abridge_value(heap, word, ty, SHOWN_BYTES));
            let inputs: Vec<_> =
                args.iter().zip(&f.params).map(|(&word, param)| show(word, param.ty)).collect();
            let input = if inputs.len() == 1 {
                inputs.concat()
            } else {
                format!("({})", inputs.join(", "))
            };
            let output =
                result.map_or_else(|failure| failure.to_string(), |r| show(r.value, f.result));
            ShownCase {
                input,
                expected: outputs.get(case).map(|&word| show(word, f.result)),
                output,
                right,
            }
        })
    }

    fn judge_of(&self, half: Half) -> Judge<'_> {
        let (set, tokens) = &self.halves[half as usize];
        let Some((program, name)) = &self.judge else {
            return Box::new(|case, heap, output| self.likeness.grade(&tokens[case], heap, output));
        };
        let gives_real =
            program.function(*name).is_some_and(|judge| judge.signature.result == Type::real());
        let (mut machine, mut args) = (Machine::new(program, *name, None), vec![]);
        Box::new(move |case, heap, output| {
            args.clone_from(&set.calls.args[case]);
            args.extend([output].iter().chain(set.outputs.get(case)));
            let floor = heap.words.len();
            let verdict = machine.run(&args, heap, JUDGE_LIMITS).map(|returned| returned.value);
            heap.words.truncate(floor);
            match verdict {
                Ok(score) if gives_real => {
                    Grade { right: score.to_real() >= 1.0, score: score.to_real() }
                }
                _ => verdict.is_ok_and(Word::to_bool).into(),
            }
        })
    }
}

/// Checks a judge's signature, and tells whether it takes the expected output too.
fn takes_expected(program: &Program, f: &Signature, name: Name) -> Result<bool, String> {
    let judge = &program
        .function(name)
        .ok_or(format!("has no function `{name}` to be the judge"))?
        .signature;
    let wanted = |outputs| [f.param_types(), vec![f.result; outputs]].concat();
    match [1, 2].into_iter().find(|&outputs| judge.param_types() == wanted(outputs)) {
        Some(outputs) if [Type::bool(), Type::real()].contains(&judge.result) => Ok(outputs == 2),
        _ => Err(format!(
            "the judge `{name}` must take the parameters of `f`, its output and perhaps the expected \
             output, as in `{}`, and give a bool or a real",
            Type::tuple(wanted(1))
        )),
    }
}

impl Problem for Examples {
    fn space(&self) -> &Space {
        &self.space
    }

    fn scoring(&self) -> Scoring<'_> {
        Scoring::Outputs(self)
    }
}

impl Grader for Examples {
    fn inputs(&self) -> &Calls {
        &self.halves[Half::Train as usize].0.calls
    }

    fn judge(&self) -> Judge<'_> {
        self.judge_of(Half::Train)
    }

    fn is_approximate(&self) -> bool {
        self.likeness.variance.is_some()
    }
}

impl Experiment for Examples {
    fn score_name(&self) -> &'static str {
        "share right"
    }

    fn score(&self, program: &Program, half: Half) -> Option<f64> {
        let rights = self.run(program, half, |_, _, _, right| f64::from(right));
        (!rights.is_empty()).then(|| mean(&rights, |&right| right))
    }

    fn text(&self, program: &Program) -> String {
        program.to_string()
    }

    fn describe(&self) -> String {
        let half = |(half, name)| {
            let cases = self.show(&self.space.seed, half);
            let line = |case: &ShownCase| match &case.expected {
                Some(expected) => format!("  {} => {expected}\n", case.input),
                None => format!("  {}\n", case.input),
            };
            format!("{} {name} cases\n{}", cases.len(), cases.iter().map(line).collect::<String>())
        };
        [(Half::Train, "training"), (Half::Test, "test")].map(half).concat()
    }
}

/// Runs a program's `f` on a value, within the widest limits, and gives its result as text.
pub fn apply(source: &Source, value: &str) -> Result<String> {
    let program = source.parse()?;
    let f = &program.function(*F).ok_or_else(|| source.error("has no function `f`"))?.signature;
    let heap = &mut Heap::default();
    let args = parse_values(value, &f.param_types(), &program, heap)
        .map_err(|cause| Error::Usage(format!("bad value: {cause}")))?;
    let returned = Machine::new(&program, *F, None).run(&args, heap, Limits::MAX);
    let returned =
        returned.map_err(|failure| source.error(format!("on this value, `f` {failure}")))?;
    Ok(program.show_value(heap, returned.value, f.result))
}
