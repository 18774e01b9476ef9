//! The reference interpreter, which defines what a program means.

use crate::{Expr, Heap, Kind, Name, Pattern, Program, Shape, Signature, Word};

/// Steps for a call, for a `case`, and for a constructor with fields on top of one per field.
/// These are ADATE's prices. Variables, constants and arithmetic are free.
pub const CALL_STEPS: u64 = 2;
pub const CASE_STEPS: u64 = 1;
pub const CONSTRUCTOR_STEPS: u64 = 2;

/// Bounds on one run. They are checked whenever a function is entered or returns: first steps,
/// then heap, then depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub steps: u64,
    /// Fields of constructors and tuples that the run may build.
    pub heap: u64,
    /// Calls in progress at once. Tail calls count too.
    pub depth: u64,
}

impl Limits {
    /// The widest limits that the evaluators support.
    pub const MAX: Self = Self { steps: 1 << 30, heap: 1 << 25, depth: 100_000 };

    #[inline]
    pub(crate) fn check(&self, steps: u64, heap: u64, depth: u64) -> Result<(), Failure> {
        if steps > self.steps {
            Err(Failure::Steps)
        } else if heap > self.heap {
            Err(Failure::Heap)
        } else if depth > self.depth {
            Err(Failure::Depth)
        } else {
            Ok(())
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 65_536, heap: 1 << 20, depth: 10_000 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Failure {
    #[error("reached a hole (`raise`)")]
    Hole,
    #[error("found no arm of a `case` that fits")]
    Match,
    #[error("overflowed an int")]
    Overflow,
    #[error("divided an int by zero")]
    DivisionByZero,
    #[error("ran past the step limit")]
    Steps,
    #[error("ran past the heap limit")]
    Heap,
    #[error("recursed past the depth limit")]
    Depth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Returned {
    pub value: Word,
    pub steps: u64,
}

/// Calls the top-level `function` with one word for each of its parameters.
///
/// # Panics
/// If the program has no such function.
pub fn interpret(
    program: &Program,
    function: Name,
    args: &[Word],
    heap: &mut Heap,
    limits: Limits,
) -> Result<Returned, Failure> {
    let mut run = Run { program, heap, limits, steps: 0, built: 0, depth: 0 };
    let value = run.call(function, args, None)?;
    Ok(Returned { value, steps: run.steps })
}

/// Runs `work` with enough stack for one function's worth of nested expressions.
#[inline]
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 4 << 20, work)
}

struct Run<'a> {
    program: &'a Program,
    heap: &'a mut Heap,
    limits: Limits,
    steps: u64,
    built: u64,
    depth: u64,
}

/// The names in reach, innermost first.
struct Scope<'a> {
    variables: Vec<(Name, Word)>,
    function: Option<(&'a Signature, &'a Expr)>,
    outer: Option<&'a Scope<'a>>,
}

impl Run<'_> {
    fn call(&mut self, name: Name, args: &[Word], scope: Option<&Scope>) -> Result<Word, Failure> {
        let home = std::iter::successors(scope, |s| s.outer)
            .find(|s| s.function.is_some_and(|(signature, _)| signature.name == name));
        let (signature, body) = home.and_then(|s| s.function).unwrap_or_else(|| {
            let function = self.program.function(name).expect("calls are to functions in scope");
            (&function.signature, &function.body)
        });
        self.steps += CALL_STEPS;
        self.depth += 1;
        self.limits.check(self.steps, self.built, self.depth)?;
        let mut variables = vec![];
        for (param, &arg) in signature.params.iter().zip(args) {
            self.fits(param, arg, &mut variables);
        }
        let inner = Scope { variables, function: None, outer: home };
        let value = with_stack(|| self.eval(body, &inner))?;
        self.depth -= 1;
        self.limits.check(self.steps, self.built, self.depth)?;
        Ok(value)
    }

    fn eval(&mut self, expr: &Expr, scope: &Scope) -> Result<Word, Failure> {
        match &expr.kind {
            Kind::Var(name) => Ok(std::iter::successors(Some(scope), |s| s.outer)
                .find_map(|s| s.variables.iter().find(|(bound, _)| bound == name))
                .expect("variables are in scope")
                .1),
            Kind::Int(value) => Ok(Word::int(*value)),
            Kind::Real(bits) => Ok(Word(*bits)),
            Kind::Hole => Err(Failure::Hole),
            Kind::Prim(prim) => {
                let args = self.eval_args(expr, scope)?;
                let operands = [args[0], args[args.len() - 1]];
                prim.apply(operands, self.heap, &mut self.steps, self.limits.steps)
            }
            Kind::Con(tag) => {
                let fields = self.eval_args(expr, scope)?;
                if !fields.is_empty() {
                    self.steps += CONSTRUCTOR_STEPS + fields.len() as u64;
                    self.built += fields.len() as u64;
                }
                Ok(self.heap.alloc(Word::header(*tag, expr.args.iter().map(|a| a.ty)), &fields))
            }
            Kind::Call(name) => {
                let args = self.eval_args(expr, scope)?;
                self.call(*name, &args, Some(scope))
            }
            Kind::Case(patterns) => {
                let tested = self.eval(&expr.args[0], scope)?;
                self.steps += CASE_STEPS;
                for (pattern, arm) in patterns.iter().zip(&expr.args[1..]) {
                    let mut variables = vec![];
                    if self.fits(pattern, tested, &mut variables) {
                        let inner = Scope { variables, function: None, outer: Some(scope) };
                        return self.eval(arm, &inner);
                    }
                }
                Err(Failure::Match)
            }
            Kind::Let(signature) => {
                let function = Some((&**signature, &expr.args[0]));
                self.eval(&expr.args[1], &Scope { variables: vec![], function, outer: Some(scope) })
            }
        }
    }

    fn eval_args(&mut self, expr: &Expr, scope: &Scope) -> Result<Vec<Word>, Failure> {
        expr.args.iter().map(|arg| self.eval(arg, scope)).collect()
    }

    fn fits(&self, pattern: &Pattern, value: Word, variables: &mut Vec<(Name, Word)>) -> bool {
        variables.extend(pattern.name.map(|name| (name, value)));
        match &pattern.shape {
            Shape::Any => true,
            Shape::Int(wanted) => value.to_int() == *wanted,
            Shape::Con(tag, fields) => {
                value.tag() == *tag
                    && (fields.iter().zip(self.heap.fields(value)))
                        .all(|(field, &word)| self.fits(field, word, variables))
            }
        }
    }
}
