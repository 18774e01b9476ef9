//! Expressions to Cranelift's IR, in one of two ways.
//!
//! A kernel is one function, with every call inlined and every value flat in registers. Its
//! translation gives up, with `None`, on whatever could need the heap or reach a limit.
//! Otherwise each function becomes one of its own, which gets its free variables as arguments.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder};
use cranelift_frontend::FunctionBuilder;

use super::compiled::equal;
use super::emit::{Cell, Emitter, library_function};
use super::functions::{Binding, Functions};
use super::kernel::Layout;
use crate::interpreter::with_stack;
use crate::{CASE_STEPS, Expr, Failure, Kind, Pattern, Prim, Program, Type};

/// The most cells that a kernel computes. Inlining can multiply a program's size without bound.
const MAX_KERNEL_CELLS: usize = 8192;
/// The most nodes in the arms of a `case` that are all computed, to spare a branch.
const MAX_EAGER_NODES: usize = 24;

pub(super) struct Translator<'a, 'f, 'p> {
    pub emit: Emitter<'a, 'f>,
    pub program: &'p Program,
    /// Innermost last.
    pub scope: Vec<Binding<'p>>,
    /// The steps not yet added to the run's count. In a kernel, those of all paths together.
    pub steps: u64,
    /// The fields of all constructors so far.
    pub fields: usize,
    pub target: Target<'a, 'p>,
}

pub(super) enum Target<'a, 'p> {
    Kernel {
        layout: &'a Layout,
        inlining: Vec<&'p Expr>,
        calls: u64,
        cells: usize,
    },
    /// `later` is the number of the first function that was called after this one.
    Function {
        functions: &'a mut Functions<'p>,
        later: usize,
    },
}

/// Where a value goes: out of the function, or to a block's parameters.
pub(super) type Exit = Option<Block>;

impl<'a, 'f, 'p> Translator<'a, 'f, 'p> {
    pub fn new(
        builder: &'a mut FunctionBuilder<'f>,
        program: &'p Program,
        to: Target<'a, 'p>,
    ) -> Self {
        let emit = Emitter::new(builder);
        Self { emit, program, scope: vec![], steps: 0, fields: 0, target: to }
    }

    pub fn is_flat(&self) -> bool {
        matches!(self.target, Target::Kernel { .. })
    }

    /// Computes `expr`, and goes on in the current block.
    fn value(&mut self, expr: &'p Expr) -> Option<Vec<Cell>> {
        let value = with_stack(|| match &expr.kind {
            Kind::Var(name) => Some(self.cells_at(self.variable(*name).expect("it is in scope"))),
            Kind::Int(value) => Some(vec![Cell::Constant(*value as u64)]),
            Kind::Real(bits) => Some(vec![Cell::Constant(*bits)]),
            Kind::Prim(prim) => Some(vec![self.prim(*prim, expr)?]),
            Kind::Con(tag) => self.args(expr).and_then(|fields| self.construct(expr, *tag, fields)),
            Kind::Call(name) if !self.is_flat() => {
                self.args(expr).map(|args| vec![Cell::Computed(self.call(*name, args))])
            }
            Kind::Case(patterns) if self.is_flat() && is_eager(expr) => self.select(expr, patterns),
            _ => {
                let after = self.emit.builder.create_block();
                let types = self.cell_types(expr.ty)?.into_iter();
                let cells = types.map(|ty| self.emit.builder.append_block_param(after, ty));
                let cells = cells.map(Cell::Computed).collect();
                self.finish(expr, Some(after))?;
                self.emit.builder.switch_to_block(after);
                if !self.is_flat() {
                    // Every path to here has counted its steps. What is left is a failed path's.
                    self.steps = 0;
                }
                Some(cells)
            }
        })?;
        if let Target::Kernel { cells, .. } = &mut self.target {
            *cells = Some(*cells + value.len()).filter(|&cells| cells <= MAX_KERNEL_CELLS)?;
        }
        Some(value)
    }

    fn args(&mut self, expr: &'p Expr) -> Option<Vec<Cell>> {
        let args: Option<Vec<_>> = expr.args.iter().map(|arg| self.value(arg)).collect();
        Some(args?.concat())
    }

    /// Computes `expr`, and ends the current block by sending it to `exit`.
    pub fn finish(&mut self, expr: &'p Expr, exit: Exit) -> Option<()> {
        let outer = self.scope.len();
        with_stack(|| match &expr.kind {
            Kind::Hole => {
                let failed = self.emit.exit(Some(Failure::Hole));
                self.emit.builder.ins().jump(failed, &[]);
                Some(())
            }
            Kind::Let(signature) => {
                self.declare(signature, &expr.args[0]);
                self.finish(&expr.args[1], exit)
            }
            Kind::Call(name) if self.is_flat() => {
                self.args(expr).and_then(|args| self.inline(*name, &args, exit))
            }
            Kind::Case(patterns) if !(self.is_flat() && is_eager(expr) && has_one_tag(expr)) => {
                self.branch(expr, patterns, exit)
            }
            _ => self.value(expr).and_then(|value| self.leave(&value, expr.ty, exit)),
        })?;
        self.scope.truncate(outer);
        Some(())
    }

    fn branch(&mut self, case: &'p Expr, patterns: &[Pattern], exit: Exit) -> Option<()> {
        let tested = self.value(&case.args[0])?;
        self.steps += CASE_STEPS;
        let (outer, steps) = (self.scope.len(), self.steps);
        for (i, (pattern, arm)) in patterns.iter().zip(&case.args[1..]).enumerate() {
            self.scope.truncate(outer);
            if !self.is_flat() {
                self.steps = steps;
            }
            let fits = self.fit(pattern, &tested)?;
            if fits == Cell::Constant(1) || is_exhaustive(&patterns[..=i]) {
                return self.finish(arm, exit);
            }
            let next = self.go_on_if(fits);
            self.finish(arm, exit)?;
            self.emit.builder.switch_to_block(next);
        }
        let failed = self.emit.exit(Some(Failure::Match));
        self.emit.builder.ins().jump(failed, &[]);
        Some(())
    }

    /// Branches on `test`, and returns the block for when it is false.
    fn go_on_if(&mut self, test: Cell) -> Block {
        let [yes, no] = [(); 2].map(|()| self.emit.builder.create_block());
        let test = self.emit.flag(test);
        self.emit.builder.ins().brif(test, yes, &[], no, &[]);
        self.emit.builder.switch_to_block(yes);
        no
    }

    /// Computes every arm and picks one. The processor often cannot predict a rule's tests.
    fn select(&mut self, case: &'p Expr, patterns: &[Pattern]) -> Option<Vec<Cell>> {
        let tested = self.value(&case.args[0])?;
        self.steps += CASE_STEPS;
        let (outer, mut chosen) = (self.scope.len(), vec![]);
        for (pattern, arm) in patterns.iter().zip(&case.args[1..]).rev() {
            let (fits, mut value) = (self.fit(pattern, &tested)?, self.value(arm)?);
            self.scope.truncate(outer);
            for (cell, otherwise) in value.iter_mut().zip(chosen) {
                *cell = match otherwise {
                    Cell::Constant(0) if case.ty == Type::bool() => self.emit.and(fits, *cell),
                    _ => self.emit.select(fits, *cell, otherwise),
                };
            }
            chosen = value;
        }
        Some(chosen)
    }

    fn leave(&mut self, value: &[Cell], ty: Type, exit: Exit) -> Option<()> {
        match (exit, &self.target) {
            (Some(block), _) => {
                self.count_steps();
                let typed = value.iter().zip(self.cell_types(ty)?);
                let args: Vec<_> =
                    typed.map(|(&c, ty)| BlockArg::Value(self.emit.get(c, ty))).collect();
                self.emit.builder.ins().jump(block, &args);
            }
            (None, Target::Function { .. }) => {
                self.check_limits(-1);
                let word = self.emit.get(value[0], I64);
                self.emit.builder.ins().return_(&[word]);
            }
            (None, &Target::Kernel { layout, .. }) => {
                let known = if ty.is_tuple() { Cell::Constant(0) } else { value[0] };
                if let Cell::Constant(tag) = known {
                    return self.store_result(layout, value, ty, tag as u8);
                }
                for tag in 1..layout.results.len() {
                    let fits = self.equals(known, 255, tag as u64);
                    let next = self.go_on_if(fits);
                    self.store_result(layout, value, ty, tag as u8)?;
                    self.emit.builder.switch_to_block(next);
                }
                self.store_result(layout, value, ty, 0)?;
            }
        }
        Some(())
    }

    fn store_result(&mut self, layout: &Layout, value: &[Cell], ty: Type, tag: u8) -> Option<()> {
        let fields = value[self.first_field(ty, tag)?..].iter();
        let changed: Vec<_> = (fields.zip(&layout.results[usize::from(tag)]))
            .filter(|&(&cell, &place)| cell != Cell::Stored(place))
            .map(|(&cell, place)| (self.emit.get(cell, self.emit.natural_type(cell)), place))
            .collect();
        for (word, place) in changed {
            self.emit.store(word, self.emit.params[place.area], 8 * place.index);
        }
        let tag = self.emit.get(Cell::Constant(tag.into()), I64);
        self.emit.builder.ins().return_(&[tag]);
        Some(())
    }

    fn prim(&mut self, prim: Prim, expr: &'p Expr) -> Option<Cell> {
        let args = self.args(expr)?;
        let (a, b) = (args[0], args[args.len() - 1]);
        if !matches!(prim, Prim::Equal | Prim::Unequal) {
            return Some(self.emit.prim(prim, a, b));
        }
        if self.is_flat() {
            self.steps += 1;
            return (expr.args[0].ty == Type::bool()).then(|| self.emit.prim(prim, a, b));
        }
        let address = self.emit.get(Cell::Constant(equal as *const () as u64), I64);
        let same = Cell::Computed(self.call_with_run(address, vec![a, b]));
        Some(if prim == Prim::Equal { same } else { self.emit.prim(Prim::Not, same, same) })
    }
}

/// Whether some pattern surely fits. This knows only the usual ways.
fn is_exhaustive(patterns: &[Pattern]) -> bool {
    patterns.last().is_some_and(Pattern::is_irrefutable)
        || patterns == [Pattern::bool(true), Pattern::bool(false)]
}

/// Whether the arms of a `case` are so cheap, and so sure to succeed, that all may be computed.
fn is_eager(case: &Expr) -> bool {
    let is_cheap = |node: &Expr| match &node.kind {
        Kind::Prim(prim) => !prim.can_fail() && library_function(*prim).is_none(),
        Kind::Case(patterns) => is_exhaustive(patterns),
        Kind::Hole | Kind::Call(_) | Kind::Let(_) => false,
        Kind::Var(_) | Kind::Int(_) | Kind::Real(_) | Kind::Con(_) => true,
    };
    let mut nodes = case.args[1..].iter().flat_map(Expr::walk);
    is_cheap(case) && nodes.by_ref().take(MAX_EAGER_NODES).all(is_cheap) && nodes.next().is_none()
}

/// Whether the arms leave no choice of constructor, on which the caller would branch anyway.
fn has_one_tag(case: &Expr) -> bool {
    let arms = &case.args[1..];
    !case.ty.is_constructed()
        || case.ty == Type::bool()
        || arms.iter().all(|arm| matches!(arm.kind, Kind::Con(_)) && arm.kind == arms[0].kind)
}
