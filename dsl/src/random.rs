//! Random well-typed programs and values, for property tests.

use std::sync::Arc;

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use crate::{Expr, Function, Heap, Kind, MAX_INT, MIN_INT, Name, Pattern, Prim, Program, Shape};
use crate::{Signature, Type, TypeKind, Word};

const DATATYPES: &str = "
    datatype tree = leaf | node of int * tree * tree
    datatype shape = dot | ring of real | box of real * (int * bool)";

const INTS: [i64; 9] = [0, 1, -1, 2, 3, 7, -13, MAX_INT, MIN_INT];
const REALS: [f64; 9] = [0.0, -0.0, 1.0, -2.5, 0.30000000000000004, 1e-30, 1e300, 1000.0, 7.0];

/// A program of one to three functions, the last of which is `f`. It uses every construct,
/// hides names, and may fail or never end.
pub fn program(rng: &mut impl Rng) -> Program {
    let mut program = crate::parse(DATATYPES).expect("the datatypes are well-formed");
    for name in ["first", "second", "f"].into_iter().skip(rng.random_range(0..3)) {
        let name = Name::new(name);
        let mut writer = Writer { rng, program: &program, variables: vec![], functions: vec![] };
        let signature = writer.signature(name);
        program
            .functions
            .push(Arc::new(Function { body: Expr::hole(signature.result), signature }));
        let body = body(rng, &program, name, 5);
        program.function_mut(name).expect("pushed above").body = body;
    }
    program
}

/// A new body for `function`, nested about `depth` deep.
pub fn body(rng: &mut impl Rng, program: &Program, function: Name, depth: usize) -> Expr {
    let own = program.functions.iter().position(|f| f.signature.name == function);
    let visible = &program.functions[..=own.expect("the program has this function")];
    let functions: Vec<_> = visible.iter().map(|f| f.signature.clone()).collect();
    let signature = functions[functions.len() - 1].clone();
    Writer { rng, program, variables: vec![], functions }.under(
        &signature.params,
        signature.result,
        depth,
    )
}

/// A value of type `ty`, nested about `depth` deep, with awkward numbers among the others.
pub fn value(
    rng: &mut impl Rng,
    program: &Program,
    ty: Type,
    heap: &mut Heap,
    depth: usize,
) -> Word {
    match ty.kind() {
        TypeKind::Int => Word::int(int(rng)),
        TypeKind::Real if rng.random_ratio(1, 10) => {
            Word::real(pick(rng, &[f64::NAN, f64::INFINITY, f64::NEG_INFINITY]))
        }
        TypeKind::Real => Word::real(real(rng)),
        _ => {
            let (tag, types) = variant(rng, program, ty, depth);
            let field = |&ty| value(rng, program, ty, heap, depth.saturating_sub(1));
            let fields: Vec<_> = types.iter().map(field).collect();
            heap.alloc(Word::header(tag, types), &fields)
        }
    }
}

fn pick<T: Clone>(rng: &mut impl Rng, choices: &[T]) -> T {
    choices.choose(rng).expect("there is a choice").clone()
}

fn int(rng: &mut impl Rng) -> i64 {
    if rng.random_ratio(1, 3) { pick(rng, &INTS) } else { rng.random_range(-3..10) }
}

fn real(rng: &mut impl Rng) -> f64 {
    if rng.random() { pick(rng, &REALS) } else { rng.random_range(-10.0..100.0) }
}

/// A constructor's tag and fields. At depth 0, one that does not hold `ty` again.
fn variant(rng: &mut impl Rng, program: &Program, ty: Type, depth: usize) -> (u8, Vec<Type>) {
    let mut variants: Vec<_> = (0..=u8::MAX).zip(program.variants(ty)).collect();
    variants.retain(|(_, fields)| depth > 0 || !fields.contains(&ty));
    pick(rng, &variants)
}

struct Writer<'a, R> {
    rng: &'a mut R,
    program: &'a Program,
    variables: Vec<(Name, Type)>,
    functions: Vec<Signature>,
}

impl<R: Rng> Writer<'_, R> {
    fn ty(&mut self, depth: usize) -> Type {
        match self.rng.random_range(0..if depth == 0 { 6 } else { 8 }) {
            0 => Type::int(),
            1 | 2 => Type::real(),
            3 => Type::bool(),
            4 => Type::list(Type::int()),
            5 => match self.program.datatypes.choose(self.rng) {
                Some(datatype) => Type::new(TypeKind::Data(datatype.name)),
                None => Type::int(),
            },
            6 => Type::list(self.ty(depth - 1)),
            _ => Type::tuple(vec![self.ty(depth - 1), self.ty(depth - 1)]),
        }
    }

    /// A name that is not `taken`. There are few, so inner names often hide outer ones.
    fn name(&mut self, taken: &mut Vec<Name>) -> Name {
        let names = (self.rng.random_range(0..8)..).map(|i| Name::new(&format!("V{i}")));
        let name = names.into_iter().find(|name| !taken.contains(name)).expect("names are endless");
        taken.push(name);
        name
    }

    fn signature(&mut self, name: Name) -> Signature {
        let (arity, mut taken) = (self.rng.random_range(1..4), vec![]);
        let param = |_| {
            let ty = self.ty(1);
            let pattern = self.pattern(ty, 1, &mut taken);
            let unpacks = arity > 1 && ty.is_tuple() && pattern.is_irrefutable();
            if unpacks { pattern } else { Pattern::var(self.name(&mut taken), ty) }
        };
        Signature { name, params: (0..arity).map(param).collect(), result: self.ty(1) }
    }

    fn pattern(&mut self, ty: Type, depth: usize, taken: &mut Vec<Name>) -> Pattern {
        let shape = match ty.kind() {
            _ if depth == 0 || self.rng.random_ratio(1, 6) => Shape::Any,
            TypeKind::Real => Shape::Any,
            TypeKind::Int => Shape::Int(int(self.rng)),
            _ => {
                let (tag, types) = variant(self.rng, self.program, ty, 1);
                Shape::Con(
                    tag,
                    types.into_iter().map(|ty| self.pattern(ty, depth - 1, taken)).collect(),
                )
            }
        };
        let named = self.rng.random_ratio(if shape == Shape::Any { 5 } else { 1 }, 6);
        Pattern { name: named.then(|| self.name(taken)), ty, shape }
    }

    fn under(&mut self, patterns: &[Pattern], ty: Type, depth: usize) -> Expr {
        let outer = self.variables.clone();
        let bound: Vec<_> = patterns.iter().flat_map(Pattern::variables).collect();
        self.variables.retain(|(name, _)| bound.iter().all(|(inner, _)| inner != name));
        self.variables.extend(bound);
        let expr = self.expr(ty, depth);
        self.variables = outer;
        expr
    }

    fn apply(&mut self, kind: Kind, ty: Type, params: Vec<Type>, depth: usize) -> Expr {
        let args = params.into_iter().map(|ty| self.expr(ty, depth.saturating_sub(1)));
        Expr::new(kind, ty, args.collect())
    }

    fn expr(&mut self, ty: Type, depth: usize) -> Expr {
        let prims: Vec<_> = Prim::ALL.iter().copied().filter(|prim| prim.result() == ty).collect();
        let callable: Vec<_> = self.functions.iter().filter(|f| f.result == ty).cloned().collect();
        match self.rng.random_range(0..if depth == 0 { 30 } else { 100 }) {
            0 if self.rng.random_ratio(1, 5) => Expr::hole(ty),
            30..55 if !prims.is_empty() => {
                let prim = pick(self.rng, &prims);
                let params = prim.params().unwrap_or_else(|| vec![self.equality_type(); 2]);
                self.apply(Kind::Prim(prim), ty, params, depth)
            }
            55..63 if !callable.is_empty() => {
                let signature = pick(self.rng, &callable);
                self.apply(Kind::Call(signature.name), ty, signature.param_types(), depth)
            }
            63..75 => {
                let test = self.expr(Type::bool(), depth - 1);
                Expr::branch(test, self.expr(ty, depth - 1), self.expr(ty, depth - 1))
            }
            75..92 => self.case(ty, depth - 1),
            92.. => self.let_fun(ty, depth - 1),
            choice => {
                let variables: Vec<_> = self.variables.iter().filter(|v| v.1 == ty).collect();
                match (variables.choose(self.rng).filter(|_| choice < 22), ty.kind()) {
                    (Some((name, _)), _) => Expr::var(*name, ty),
                    (_, TypeKind::Int) => Expr::int(int(self.rng)),
                    (_, TypeKind::Real) => Expr::real(real(self.rng)),
                    _ => {
                        let (tag, types) = variant(self.rng, self.program, ty, depth);
                        self.apply(Kind::Con(tag), ty, types, depth)
                    }
                }
            }
        }
    }

    fn equality_type(&mut self) -> Type {
        let ty = self.ty(1);
        let has_real = self.program.reachable_types(ty).contains(&Type::real());
        if ty.is_constructed() && !has_real { ty } else { Type::list(Type::int()) }
    }

    fn case(&mut self, ty: Type, depth: usize) -> Expr {
        let tested = match self.variables.choose(self.rng).copied().filter(|_| self.rng.random()) {
            Some((name, ty)) => Expr::var(name, ty),
            None => {
                let ty = self.ty(1);
                self.expr(ty, depth)
            }
        };
        let count = self.rng.random_range(1..4);
        let arm = |index| {
            let catches_all = index + 1 == count && self.rng.random_ratio(7, 8);
            let pattern = self.pattern(tested.ty, if catches_all { 0 } else { 2 }, &mut vec![]);
            let body = self.under(std::slice::from_ref(&pattern), ty, depth);
            (pattern, body)
        };
        let arms: Vec<_> = (0..count).map(arm).collect();
        Expr::case(tested, arms)
    }

    fn let_fun(&mut self, ty: Type, depth: usize) -> Expr {
        let name = Name::new(pick(self.rng, &["g", "h", "k"]));
        let signature = Signature { result: ty, ..self.signature(name) };
        let outer = self.functions.clone();
        self.functions.retain(|f| f.name != name);
        self.functions.push(signature.clone());
        let body = self.under(&signature.params, ty, depth);
        let rest = match self.rng.random() {
            true => self.apply(Kind::Call(name), ty, signature.param_types(), depth),
            false => self.expr(ty, depth),
        };
        self.functions = outer;
        Expr::let_fun(signature, body, rest)
    }
}
