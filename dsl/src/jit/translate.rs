//! Expressions to Cranelift's IR, in one of two ways.
//!
//! A kernel is one function, with every call inlined and every value flat in registers. Its
//! translation gives up, with `None`, on whatever could need the heap or reach a limit.
//! Otherwise each function becomes one of its own, which gets its free variables as arguments.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;

use super::compiled::{Run, equal};
use super::emit::{Cell, Emitter, library_function};
use super::kernel::Layout;
use crate::interpreter::with_stack;
use crate::{
    CALL_STEPS, CASE_STEPS, Expr, Failure, Kind, Limits, Name, Pattern, Prim, Program, Signature,
    Type,
};

/// The most cells that a kernel computes. Inlining can multiply a program's size without bound.
const MAX_KERNEL_CELLS: usize = 8192;
/// The most nodes in the arms of a `case` that are all computed, to spare a branch.
const MAX_EAGER_NODES: usize = 24;

#[derive(Clone)]
pub(super) enum Binding<'p> {
    /// It has no cells inside a function that does not capture it.
    Variable(Name, Vec<Cell>),
    Function(Callee<'p>),
}

#[derive(Clone)]
pub(super) struct Callee<'p> {
    signature: &'p Signature,
    body: &'p Expr,
    /// How many bindings at the start of the scope its body sees, its own included.
    sees: usize,
    /// The positions in the scope of the variables that it needs.
    captures: Vec<usize>,
}

/// The functions that get machine code of their own, in the order of their first calls.
pub(super) struct Functions<'p> {
    program: &'p Program,
    called: Vec<(Callee<'p>, Vec<Binding<'p>>)>,
    pub may_recurse: bool,
    /// The most fields that one body's constructors have in all.
    pub fields: usize,
}

pub(super) struct Translator<'a, 'f, 'p> {
    pub emit: Emitter<'a, 'f>,
    pub program: &'p Program,
    /// Innermost last.
    pub scope: Vec<Binding<'p>>,
    /// The steps not yet added to the [`Run`]. In a kernel, those of all paths together.
    pub steps: u64,
    /// The fields of all constructors so far.
    pub fields: usize,
    target: Target<'a, 'p>,
}

enum Target<'a, 'p> {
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
type Exit = Option<Block>;

pub(super) fn translate_kernel(
    builder: &mut FunctionBuilder,
    program: &Program,
    function: Name,
    layout: &Layout,
    limits: Limits,
) -> Option<()> {
    let target = Target::Kernel { layout, inlining: vec![], calls: 0, cells: 0 };
    let mut translator = Translator::new(builder, program, target);
    let args: Vec<_> = layout.args.iter().map(|&place| Cell::Stored(place)).collect();
    translator.inline(function, &args, None)?;
    let Target::Kernel { calls, .. } = translator.target else { return None };
    limits.check(translator.steps, translator.fields as u64, calls).ok()?;
    translator.emit.close(false);
    Some(())
}

/// The function that Rust calls, with the [`Run`] and the address of the arguments.
pub(super) fn translate_entry(
    builder: &mut FunctionBuilder,
    functions: &mut Functions,
    function: Name,
    params: usize,
) -> Option<()> {
    let program = functions.program;
    let mut translator =
        Translator::new(builder, program, Target::Function { functions, later: 0 });
    let emit = &mut translator.emit;
    let args = (0..params).map(|i| Cell::Computed(emit.load(I64, emit.params[1], 8 * i))).collect();
    let result = translator.call(function, args);
    translator.emit.builder.ins().return_(&[result]);
    translator.emit.close(true);
    Some(())
}

pub(super) fn translate_function(
    builder: &mut FunctionBuilder,
    functions: &mut Functions,
    number: usize,
) -> Option<()> {
    let (program, (callee, scope)) = (functions.program, functions.called[number].clone());
    let target = Target::Function { functions: &mut *functions, later: number + 1 };
    let mut translator = Translator { scope, ..Translator::new(builder, program, target) };
    let passed: Vec<_> = translator.emit.params[1..].iter().map(|&v| Cell::Computed(v)).collect();
    let (args, captured) = passed.split_at(callee.signature.params.len());
    for (position, binding) in translator.scope.iter_mut().enumerate() {
        if let Binding::Variable(_, cells) = binding {
            *cells = callee.captures.binary_search(&position).map_or(vec![], |i| vec![captured[i]]);
        }
    }
    translator.steps = CALL_STEPS;
    translator.check_limits(1);
    translator.enter(&callee, args, None)?;
    let fields = translator.fields;
    translator.emit.close(true);
    functions.fields = functions.fields.max(fields);
    Some(())
}

impl<'p> Functions<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self { program, called: vec![], may_recurse: false, fields: 0 }
    }

    /// How many words the function with this number takes, if there is one.
    pub fn words_passed(&self, number: usize) -> Option<usize> {
        let (callee, _) = self.called.get(number)?;
        Some(1 + callee.signature.params.len() + callee.captures.len())
    }
}

impl<'a, 'f, 'p> Translator<'a, 'f, 'p> {
    fn new(builder: &'a mut FunctionBuilder<'f>, program: &'p Program, to: Target<'a, 'p>) -> Self {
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
    fn finish(&mut self, expr: &'p Expr, exit: Exit) -> Option<()> {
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

    fn variable(&self, name: Name) -> Option<usize> {
        self.scope.iter().rposition(|b| matches!(b, Binding::Variable(own, _) if *own == name))
    }

    fn cells_at(&self, position: usize) -> Vec<Cell> {
        match &self.scope[position] {
            Binding::Variable(_, cells) => cells.clone(),
            Binding::Function(_) => vec![],
        }
    }

    fn local_function(&self, name: Name) -> Option<&Callee<'p>> {
        self.scope.iter().rev().find_map(|binding| match binding {
            Binding::Function(callee) if callee.signature.name == name => Some(callee),
            _ => None,
        })
    }

    fn callee(&self, name: Name) -> Callee<'p> {
        self.local_function(name).cloned().unwrap_or_else(|| {
            let function = self.program.function(name).expect("calls are to functions in scope");
            Callee {
                signature: &function.signature,
                body: &function.body,
                sees: 0,
                captures: vec![],
            }
        })
    }

    /// Captures every variable whose name the body mentions, and all that its callees capture.
    fn declare(&mut self, signature: &'p Signature, body: &'p Expr) {
        let mut captures = vec![];
        for node in body.walk() {
            match node.kind {
                Kind::Var(name) => captures.extend(self.variable(name)),
                Kind::Call(name) => {
                    captures.extend(self.local_function(name).iter().flat_map(|f| &f.captures));
                }
                _ => {}
            }
        }
        captures.sort_unstable();
        captures.dedup();
        let sees = self.scope.len() + 1;
        self.scope.push(Binding::Function(Callee { signature, body, sees, captures }));
    }

    fn enter(&mut self, callee: &Callee<'p>, args: &[Cell], exit: Exit) -> Option<()> {
        let params = &callee.signature.params;
        for (param, cells) in params.iter().zip(self.divide(args, params)?).rev() {
            self.fit(param, &cells)?;
        }
        self.finish(callee.body, exit)
    }

    fn inline(&mut self, name: Name, args: &[Cell], exit: Exit) -> Option<()> {
        let callee = self.callee(name);
        let Target::Kernel { inlining, calls, .. } = &mut self.target else { return None };
        if inlining.iter().any(|&body| std::ptr::eq(body, callee.body)) {
            return None;
        }
        inlining.push(callee.body);
        *calls += 1;
        self.steps += CALL_STEPS;
        let hidden = self.scope.split_off(callee.sees);
        self.enter(&callee, args, exit)?;
        self.scope.splice(callee.sees.., hidden);
        let Target::Kernel { inlining, .. } = &mut self.target else { return None };
        inlining.pop().map(drop)
    }

    fn call(&mut self, name: Name, mut args: Vec<Cell>) -> Value {
        let callee = self.callee(name);
        args.extend(callee.captures.iter().flat_map(|&position| self.cells_at(position)));
        let Target::Function { functions, later } = &mut self.target else {
            unreachable!("a kernel inlines its calls")
        };
        let known = functions.called.iter().position(|f| std::ptr::eq(f.0.body, callee.body));
        let number = known.unwrap_or_else(|| {
            let scope = self.scope[..callee.sees].to_vec();
            functions.called.push((callee, scope));
            functions.called.len() - 1
        });
        functions.may_recurse |= number < *later;
        let table = self.emit.run_field(offset_of!(Run, functions));
        let address = self.emit.load(I64, table, 8 * number);
        self.call_with_run(address, args)
    }

    fn call_with_run(&mut self, address: Value, args: Vec<Cell>) -> Value {
        self.count_steps();
        let mut words = vec![self.emit.params[0]];
        words.extend(args.into_iter().map(|arg| self.emit.get(arg, I64)));
        let result = self.emit.call(address, &words);
        let failure = self.emit.run_field(offset_of!(Run, failure));
        self.emit.fail_if(failure, None);
        result
    }

    fn count_steps(&mut self) {
        if !self.is_flat() && self.steps > 0 {
            self.emit.advance(offset_of!(Run, steps), std::mem::take(&mut self.steps) as i64);
        }
    }

    /// Mirrors [`Limits::check`], on entering a function or leaving it.
    fn check_limits(&mut self, deeper: i64) {
        self.count_steps();
        self.emit.advance(offset_of!(Run, depth), deeper);
        let checks = [
            (offset_of!(Run, steps), offset_of!(Run, max_steps), Failure::Steps),
            (offset_of!(Run, top), offset_of!(Run, max_top), Failure::Heap),
            (offset_of!(Run, depth), offset_of!(Run, max_depth), Failure::Depth),
        ];
        for &(used, limit, failure) in &checks[..if deeper > 0 { 3 } else { 2 }] {
            let (used, limit) = (self.emit.run_field(used), self.emit.run_field(limit));
            let past = self.emit.builder.ins().icmp(IntCC::UnsignedGreaterThan, used, limit);
            self.emit.fail_if(past, Some(failure));
        }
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
