//! Typed expression synthesis: bottom up, in order of size, keeping one expression for each
//! behaviour on the states recorded at a site.

use evoseg_dsl::{Code, Expr, Heap, Kind, Machine, Prim, Type, Word};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashSet;

use super::Operation;
use super::hash::{digest_of, mix, size_of};

use super::site::Site;
use super::size::Size;

/// With fewer recorded states than this, too many expressions look alike by chance.
const ENOUGH_STATES: usize = 8;
/// Made-up states, in which only expressions that are equal by algebra agree.
const MADE_UP_STATES: usize = 3;
/// The nodes that a recursive call costs extra if none of its arguments shrinks.
const ENDLESS_PENALTY: usize = 4;
const MOST_NODES: usize = 14;

pub type TermId = u32;

/// Bits for the parts that an expression must contain.
pub type Marks = u8;

/// What to synthesise from.
#[derive(Default)]
pub struct Parts {
    /// Expressions that cost one node.
    pub leaves: Vec<(Expr, Marks)>,
    pub operations: Vec<(Operation, Marks)>,
    /// Whether to keep expressions that agree on the recorded states, if algebra tells them apart.
    pub keep_lookalikes: bool,
}

struct Production {
    operation: Operation,
    marks: Marks,

    /// Indices of types.
    params: Vec<usize>,
    result: usize,
    /// For a recursive call, the term for each of the function's parameters.
    shrinks: Option<Vec<Option<TermId>>>,
}

#[derive(Clone, Copy)]
struct Term {
    /// A production, or a leaf if there are no arguments.
    source: u32,
    first_arg: u32,
    arity: u8,
    marks: Marks,

    /// Its values are stand-ins, since it calls a function or can fail.
    opaque: bool,
    size: Size,
    code: Option<Code>,
}

/// The expressions found so far at one site.
pub struct Bank {
    types: Vec<Type>,
    productions: Vec<Production>,
    leaves: Vec<Expr>,
    terms: Vec<Term>,
    args: Vec<TermId>,
    /// The digest of each term in each state. The recorded states come first.
    values: Vec<u64>,
    width: usize,
    recorded: usize,
    /// The terms by type and by count of nodes, and how many counts are complete for each type.
    levels: Vec<Vec<Vec<TermId>>>,
    complete: Vec<usize>,
    behaviours: FxHashSet<u64>,
    call_size: Size,
    /// How many more terms may be tried.
    effort: usize,
}

impl Bank {
    pub fn new(site: &Site, parts: Parts, rng: &mut impl Rng) -> Self {
        let recorded = site.states.len();
        let made_up = recorded < ENOUGH_STATES || parts.keep_lookalikes;

        let mut bank = Self {
            types: vec![],
            productions: vec![],
            leaves: vec![],
            terms: vec![],
            args: vec![],
            values: vec![],
            width: recorded + if made_up { MADE_UP_STATES } else { 0 },
            recorded,
            levels: vec![],
            complete: vec![],
            behaviours: FxHashSet::default(),
            call_size: site.prices().call(),
            effort: 0,
        };
        for (index, &(name, ty)) in site.scope.variables.iter().enumerate() {
            bank.values.extend(site.states.iter().map(|state| state[index]));
            bank.values.extend((recorded..bank.width).map(|_| made_up_value(ty, rng)));
            let variable = Expr::var(name, ty);
            bank.push_leaf(site, variable, 0, false);
        }
        let variables: Vec<_> = (0..bank.terms.len() as TermId).collect();
        let mut offered = vec![];
        for (leaf, marks) in parts.leaves {
            match bank.leaves.iter().position(|known| *known == leaf) {
                Some(known) => bank.terms[known].marks |= marks,
                None => offered.push(bank.leaf(site, leaf, marks)),
            }
        }
        // Constants go first: of two programs that tie, the one that reads less is likelier right.
        for term in offered.into_iter().chain(variables) {
            let ty = bank.index_of(bank.leaves[term as usize].ty);
            bank.levels[ty][1].push(term);
            bank.is_new(term, ty);
        }
        for (operation, marks) in parts.operations {
            let enclosing = site.scope.functions.iter().find(|(signature, encloses)| {
                *encloses && operation.kind == Kind::Call(signature.name)
            });
            let term = |name| site.scope.variables.iter().position(|v| Some(v.0) == name);
            let shrinks = enclosing.map(|(signature, _)| {
                signature.params.iter().map(|p| term(p.name).map(|t| t as TermId)).collect()
            });
            let params = operation.params.iter().map(|&ty| bank.index_of(ty)).collect();
            let result = bank.index_of(operation.result);
            bank.productions.push(Production { operation, marks, params, result, shrinks });
        }
        bank
    }

    /// The smallest `count` expressions of the `wanted` types that have all of `marks`. A larger
    /// count only extends the list. With `shuffle`, those of equal size come in random order.
    pub fn smallest(
        &mut self,
        wanted: &[Type],
        marks: Marks,
        count: usize,
        mut shuffle: Option<&mut ChaCha8Rng>,
    ) -> Vec<TermId> {
        let wanted: Vec<_> = wanted.iter().map(|&ty| self.index_of(ty)).collect();
        self.effort = if shuffle.is_some() { 20_000 } else { 500 } + 12 * count;
        let mut found = vec![];
        for nodes in 1..=MOST_NODES {
            let first = found.len();
            for &ty in &wanted {
                let missing = count.saturating_sub(found.len());
                self.grow(ty, nodes, marks, if shuffle.is_some() { usize::MAX } else { missing });
                found.extend(self.levels[ty][nodes].iter().filter(|&&term| self.has(term, marks)));
            }
            if let Some(rng) = &mut shuffle {
                found[first..].shuffle(rng);
            }
            if found.len() >= count || self.effort == 0 {
                break;
            }
        }
        found.truncate(count);
        found
    }

    pub fn size(&self, term: TermId) -> Size {
        self.terms[term as usize].size
    }

    /// A term's size in nodes, with each leaf as one.
    pub fn nodes(&self, term: TermId) -> usize {
        1 + self.args_of(term).iter().map(|&arg| self.nodes(arg)).sum::<usize>()
    }

    pub fn expr(&self, term: TermId) -> Expr {
        let source = self.terms[term as usize].source as usize;
        match self.args_of(term) {
            [] => self.leaves[source].clone(),
            args => {
                let Operation { kind, result, .. } = &self.productions[source].operation;
                Expr::new(kind.clone(), *result, args.iter().map(|&arg| self.expr(arg)).collect())
            }
        }
    }

    /// Compiles a term for the site's machine. Terms share the code of their parts.
    pub fn code(&mut self, term: TermId, machine: &mut Machine) -> Code {
        let Term { source, first_arg, arity, code, .. } = self.terms[term as usize];
        let code = code.unwrap_or_else(|| {
            if arity == 0 {
                return machine.compile(&self.leaves[source as usize]);
            }
            let args = first_arg as usize..first_arg as usize + usize::from(arity);
            let operands: Operands<_> = args.map(|i| self.code(self.args[i], machine)).collect();
            let Operation { kind, params, .. } = &self.productions[source as usize].operation;
            machine.apply(kind, params, &operands)
        });
        self.terms[term as usize].code = Some(code);
        code
    }

    /// How many states were recorded.
    pub fn states(&self) -> usize {
        self.recorded
    }

    /// Whether a term is known to have one value in all the recorded states.
    pub fn is_constant(&self, term: TermId) -> bool {
        let values = &self.values_of(term)[..self.recorded];
        !self.terms[term as usize].opaque && values.iter().all(|value| *value == values[0])
    }

    /// Makes a term of an expression, without offering it to synthesis.
    pub fn leaf(&mut self, site: &Site, expr: Expr, marks: Marks) -> TermId {
        let values: Option<Vec<_>> =
            (0..self.width).map(|state| self.evaluate(&expr, state)).collect();
        let (opaque, id) = (values.is_none(), self.terms.len() as u64);
        self.values.extend(values.unwrap_or_else(|| vec![mix(id, id); self.width]));
        self.push_leaf(site, expr, marks, opaque)
    }

    /// The digest of an expression in a state, unless it calls a function or fails.
    pub fn evaluate(&self, expr: &Expr, state: usize) -> Option<u64> {
        if let Some([test, yes, no]) = expr.as_branch() {
            return self.evaluate(if self.evaluate(test, state)? == 1 { yes } else { no }, state);
        }
        let args = expr.args.iter().map(|arg| self.evaluate(arg, state));
        match expr.kind {
            Kind::Int(value) => Some(value as u64),
            Kind::Real(bits) => Some(bits),
            Kind::Var(_) => {
                let variable = self.leaves.iter().position(|leaf| leaf == expr)?;
                Some(self.values[variable * self.width + state])
            }
            Kind::Prim(prim) => {
                let args: Operands<_> = args.collect::<Option<_>>()?;
                compute(prim, args[0], args[args.len() - 1])
            }
            Kind::Con(tag) => {
                let args: Operands<_> = args.collect::<Option<_>>()?;
                let constructed = expr.args.iter().map(|arg| arg.ty.is_constructed());
                Some(digest_of(tag, args.into_iter().zip(constructed)))
            }
            _ => None,
        }
    }

    fn index_of(&mut self, ty: Type) -> usize {
        self.types.iter().position(|&known| known == ty).unwrap_or_else(|| {
            self.types.push(ty);
            self.levels.push(vec![vec![]; MOST_NODES + ENDLESS_PENALTY + 1]);
            self.complete.push(1);
            self.types.len() - 1
        })
    }

    fn args_of(&self, term: TermId) -> &[TermId] {
        let Term { first_arg, arity, .. } = self.terms[term as usize];
        &self.args[first_arg as usize..][..arity.into()]
    }

    fn values_of(&self, term: TermId) -> &[u64] {
        &self.values[term as usize * self.width..][..self.width]
    }

    fn has(&self, term: TermId, marks: Marks) -> bool {
        self.terms[term as usize].marks & marks == marks
    }

    fn push_leaf(&mut self, site: &Site, expr: Expr, marks: Marks, opaque: bool) -> TermId {
        let size = site.prices().of(&expr);
        let source = self.leaves.len() as u32;
        self.leaves.push(expr);
        self.terms.push(Term { source, first_arg: 0, arity: 0, marks, opaque, size, code: None });
        self.terms.len() as TermId - 1
    }

    /// Adds a term and works out its values.
    fn push(&mut self, source: usize, args: &[TermId]) -> TermId {
        let Production { operation, marks, .. } = &self.productions[source];
        let parts = args.iter().map(|&arg| self.terms[arg as usize]);
        let (width, start) = (self.width, self.values.len());
        self.values.resize(start + width, 0);
        let (known, new) = self.values.split_at_mut(start);
        let column = |arg: TermId| &known[arg as usize * width..][..width];
        let mut opaque = parts.clone().any(|part| part.opaque);
        match operation.kind {
            Kind::Prim(prim) if !opaque => {
                let pairs = column(args[0]).iter().zip(column(args[args.len() - 1]));
                for (value, (&a, &b)) in new.iter_mut().zip(pairs) {
                    *value = compute(prim, a, b).unwrap_or_else(|| mix(a, b));
                }
            }
            Kind::Con(tag) if !opaque => {
                for (state, value) in new.iter_mut().enumerate() {
                    let fields = args.iter().zip(&operation.params);
                    *value = digest_of(
                        tag,
                        fields.map(|(&a, ty)| (column(a)[state], ty.is_constructed())),
                    );
                }
            }
            _ => {
                // Equal arguments give equal results, and nothing more is known.
                opaque = true;
                new.fill(source as u64);
                for &arg in args {
                    new.iter_mut().zip(column(arg)).for_each(|(value, &a)| *value = mix(*value, a));
                }
            }
        }
        let term = Term {
            source: source as u32,
            first_arg: self.args.len() as u32,
            arity: args.len() as u8,
            marks: parts.clone().fold(*marks, |marks, part| marks | part.marks),

            opaque,
            size: self.call_size + parts.map(|part| part.size).sum::<Size>(),
            code: None,
        };
        self.args.extend(args);
        self.terms.push(term);
        self.terms.len() as TermId - 1
    }

    fn is_new(&mut self, term: TermId, ty: usize) -> bool {
        let kind = mix(ty as u64, self.terms[term as usize].marks.into());
        // Terms that are hashed one by one and then summed do not wait for each other.
        let each = self.values_of(term).iter().zip(0..).map(|(&value, state)| mix(value, state));
        self.behaviours.insert(each.fold(kind, u64::wrapping_add))
    }

    /// The termination heuristic: some argument is smaller than its parameter in every state.
    fn shrinks(&self, production: &Production, args: &[TermId]) -> bool {
        let Some(params) = &production.shrinks else { return true };
        args.iter().zip(params).zip(&production.operation.params).any(|((&arg, param), &ty)| {
            let smaller = |(&new, &old): (&u64, &u64)| match ty {
                ty if ty.is_constructed() => size_of(new) < size_of(old),
                ty => ty == Type::int() && (new as i64) < old as i64,
            };
            param.is_some_and(|param| {
                let mut states =
                    self.values_of(arg).iter().zip(&self.values_of(param)[..self.recorded]);
                !self.terms[arg as usize].opaque && states.all(smaller)
            })
        })
    }

    /// Finds the terms of one type with `nodes` nodes, or stops once `enough` have `marks`.
    fn grow(&mut self, ty: usize, nodes: usize, marks: Marks, enough: usize) {
        if self.complete[ty] >= nodes {
            return;
        }
        self.grow(ty, nodes - 1, 0, usize::MAX);
        self.complete[ty] = nodes;
        let present = self.levels[ty][nodes].iter().filter(|&&term| self.has(term, marks)).count();
        let mut quota = Quota { nodes, marks, missing: enough.saturating_sub(present) };
        for source in 0..self.productions.len() {
            if self.productions[source].result == ty {
                self.combine(source, nodes - 1, &mut Operands::new(), &mut quota);
            }
        }
    }

    /// Tries each way to spend `nodes` on the arguments that a production still lacks.
    fn combine(
        &mut self,
        source: usize,
        nodes: usize,
        args: &mut Operands<TermId>,
        quota: &mut Quota,
    ) {
        let params = &self.productions[source].params;
        let Some(&ty) = params.get(args.len()) else { return self.offer(source, args, quota) };
        let later = params.len() - args.len() - 1;
        for own in if later == 0 { nodes } else { 1 }..=nodes.saturating_sub(later) {
            self.grow(ty, own, 0, usize::MAX);
            for index in 0..self.levels[ty][own].len() {
                if quota.missing == 0 || self.effort == 0 {
                    return;
                }
                self.effort -= 1;
                args.push(self.levels[ty][own][index]);
                self.combine(source, nodes - own, args, quota);
                args.pop();
            }
        }
    }

    fn offer(&mut self, source: usize, args: &[TermId], quota: &mut Quota) {
        let production = &self.productions[source];
        let (ty, shrinks) = (production.result, self.shrinks(production, args));
        let term = self.push(source, args);
        if self.is_new(term, ty) {
            self.levels[ty][quota.nodes + if shrinks { 0 } else { ENDLESS_PENALTY }].push(term);
            quota.missing -= usize::from(shrinks && self.has(term, quota.marks));
        } else {
            self.terms.pop();
            self.args.truncate(self.args.len() - args.len());
            self.values.truncate(self.values.len() - self.width);
        }
    }
}

type Operands<T> = smallvec::SmallVec<[T; 4]>;

struct Quota {
    nodes: usize,
    marks: Marks,
    missing: usize,
}

#[inline(always)]
fn compute(prim: Prim, a: u64, b: u64) -> Option<u64> {
    static NO_HEAP: Heap = Heap { words: vec![] };
    // A limit of no steps turns away the comparisons that would read the heap.
    let value = prim.apply([Word(a), Word(b)], &NO_HEAP, &mut 0, 0).ok()?;
    Some(value.0)
}

fn made_up_value(ty: Type, rng: &mut impl Rng) -> u64 {
    match ty {
        ty if ty == Type::int() => rng.random_range(-20..200i64) as u64,
        ty if ty == Type::real() => rng.random_range(0.1..10.0f64).to_bits(),
        ty if ty == Type::bool() => rng.random_range(0..2),
        _ => rng.random(),
    }
}
