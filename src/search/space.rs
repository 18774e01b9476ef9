//! The programs that a search may visit.

use std::ops::Range;

use evoseg_dsl::{
    Expr, Heap, Kind, Limits, MAX_NESTING, Name, Prim, Program, Type, TypeKind, parse_value,
};

use super::code::{F, evolving, rename_apart};

#[derive(Clone, Debug)]
pub struct Space {
    /// The search changes the body of `f`, and with it any of `states`.
    pub seed: Program,
    pub operations: Vec<Operation>,
    /// Expressions over the parameters of `f` that cost as little as a variable.
    pub phrases: Vec<Expr>,
    /// Whether functions may call themselves.
    pub recursion: bool,
    pub limits: Limits,
    pub states: Vec<State>,
}

/// A constant, a constructor, a primitive or a helper function.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub kind: Kind,
    pub params: Vec<Type>,
    pub result: Type,
}

/// A value that the problem carries from the result of one call of `f` to the arguments of later
/// ones. Embedding may widen it.
#[derive(Clone, Debug)]
pub struct State {
    /// The parameters that receive it, each with a name for a part that is added.
    pub params: Vec<(usize, &'static str)>,
    /// The constructors of `f`'s result that hold it.
    pub holders: Vec<Holder>,
    /// The function of one real that gives its first value. Without it, that is the real itself.
    pub start: Name,
}

#[derive(Clone, Copy, Debug)]
pub struct Holder {
    pub tag: u8,
    /// The field that holds the state, or none if all the fields together are the state.
    pub field: Option<usize>,
}

impl Holder {
    pub(super) fn fields(self, arity: usize) -> Range<usize> {
        self.field.map_or(0..arity, |field| field..field + 1)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SpaceError {
    #[error("the program has no function `f` to evolve")]
    NoFunction,
    #[error(
        "`{0}` is not a number, a constructor, a function declared before `f`, or a built-in \
         function on the types that `f` handles"
    )]
    Unknown(String),
    #[error("nothing that the search may use gives the result type `{0}`: allow its constructors")]
    Unbuildable(Type),
}

impl Space {
    /// `allowed` spells what the search may use, such as `nil`, `::`, `<`, `0` or a function's
    /// name. Variables, tuples, `case` and recursion need no mention.
    pub fn new(mut seed: Program, allowed: &[impl AsRef<str>]) -> Result<Self, SpaceError> {
        let signature = &seed.function(*F).ok_or(SpaceError::NoFunction)?.signature;
        let (params, result) = (signature.param_types(), signature.result);
        let helpers = seed.functions.iter().map(|f| &f.signature).take_while(|s| s.name != *F);
        let mut known: Vec<_> = helpers
            .map(|s| {
                (s.name.to_string(), Operation::new(Kind::Call(s.name), s.param_types(), s.result))
            })
            .collect();
        let words = || allowed.iter().map(|word| word.as_ref().trim());
        known.retain(|(name, _)| words().any(|word| word == name));
        known.extend(words().filter_map(|word| Some((word.to_owned(), number(word, &seed)?))));

        let mut types = vec![Type::bool()];
        let mentioned = known.iter().flat_map(|(_, op)| op.params.iter().chain([&op.result]));
        let converts = words().any(|word| matches!(word, "real" | "floor"));
        let numbers = [Type::int(), Type::real()].into_iter().filter(|_| converts);
        for root in params.iter().chain([&result]).chain(mentioned).copied().chain(numbers) {
            let new = seed.reachable_types(root).into_iter().filter(|ty| !types.contains(ty));
            types.extend(new.collect::<Vec<_>>());
        }
        known.extend(types.iter().flat_map(|&ty| constructors(&seed, ty)));
        known.extend(Prim::ALL.iter().filter_map(|&prim| {
            let operation = Operation::new(Kind::Prim(prim), prim.params()?, prim.result());
            let fits = operation.params.iter().all(|ty| types.contains(ty));
            fits.then(|| (prim.spelling().to_owned(), operation))
        }));

        if let Some(word) = words().find(|word| known.iter().all(|(name, _)| name != word)) {
            return Err(SpaceError::Unknown(word.to_owned()));
        }
        let mut operations = vec![];
        for (name, operation) in known {
            let wanted = operation.result.is_tuple() && operation.kind == Kind::Con(0);
            if (wanted || words().any(|word| word == name)) && !operations.contains(&operation) {
                operations.push(operation);
            }
        }
        if !can_build(&seed, &params, &operations, result) {
            return Err(SpaceError::Unbuildable(result));
        }
        rename_apart(&mut seed);
        let (phrases, states) = (vec![], vec![]);
        Ok(Self { seed, operations, phrases, recursion: true, limits: Limits::default(), states })
    }

    /// Whether the search makes up real constants: it does if it can compute with reals.
    pub(super) fn draws_reals(&self) -> bool {
        self.operations.iter().any(|operation| operation.params.contains(&Type::real()))
    }

    /// The limits, with no more than `steps` steps.
    pub(super) fn within(&self, steps: u64) -> Limits {
        Limits { steps: steps.min(self.limits.steps), ..self.limits }
    }

    pub(super) fn allows(&self, prim: Prim) -> bool {
        self.operations.iter().any(|operation| operation.kind == Kind::Prim(prim))
    }

    /// Whether a program is small enough to keep, and shallow enough to be read back.
    pub(super) fn has_room_for(&self, program: &Program) -> bool {
        fn depth(expr: &Expr) -> usize {
            1 + expr.args.iter().map(depth).max().unwrap_or(0)
        }
        let nodes = |program| evolving(program).body.walk().count();
        // An operator takes two levels of nesting in the text.
        nodes(program) <= nodes(&self.seed).max(100) + 60
            && 2 * depth(&evolving(program).body) < MAX_NESTING - 100
    }
}

impl Operation {
    pub fn new(kind: Kind, params: Vec<Type>, result: Type) -> Self {
        Self { kind, params, result }
    }
}

fn number(word: &str, program: &Program) -> Option<Operation> {
    let read = |ty| parse_value(word, ty, program, &mut Heap::default()).ok();
    let int = read(Type::int()).map(|word| Expr::int(word.to_int()));
    let expr = int.or_else(|| read(Type::real()).map(|word| Expr::real(word.to_real())))?;
    Some(Operation::new(expr.kind, vec![], expr.ty))
}

/// Each constructor of `ty`, once for each way to spell it.
fn constructors(program: &Program, ty: Type) -> Vec<(String, Operation)> {
    let spellings: Vec<(u8, &str)> = match ty.kind() {
        TypeKind::Bool => vec![(0, "false"), (1, "true")],
        TypeKind::List(_) => vec![(0, "nil"), (0, "[]"), (1, "::"), (1, "cons")],
        TypeKind::Tuple(_) => vec![(0, ",")],
        _ => (0..=u8::MAX).zip(program.declared(ty).iter().map(|c| c.name.as_str())).collect(),
    };
    let variants = program.variants(ty);
    let operation =
        |tag: u8| Operation::new(Kind::Con(tag), variants[usize::from(tag)].clone(), ty);
    spellings.into_iter().map(|(tag, name)| (name.to_owned(), operation(tag))).collect()
}

fn can_build(program: &Program, params: &[Type], operations: &[Operation], wanted: Type) -> bool {
    let mut built: Vec<_> = params.iter().flat_map(|&ty| program.reachable_types(ty)).collect();
    while let Some(operation) = operations.iter().find(|operation| {
        !built.contains(&operation.result) && operation.params.iter().all(|ty| built.contains(ty))
    }) {
        built.push(operation.result);
    }
    built.contains(&wanted)
}
