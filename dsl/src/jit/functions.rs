//! Functions and their scopes: entering, inlining and calling them, and checking the limits.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;

use super::compiled::Run;
use super::emit::Cell;
use super::kernel::Layout;
use super::translate::{Exit, Target, Translator};
use crate::{CALL_STEPS, Expr, Failure, Kind, Limits, Name, Program, Signature};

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
    let mut translator = Translator::new(builder, program, target);
    translator.scope = scope;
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

impl<'p> Translator<'_, '_, 'p> {
    pub fn variable(&self, name: Name) -> Option<usize> {
        self.scope.iter().rposition(|b| matches!(b, Binding::Variable(own, _) if *own == name))
    }

    pub fn cells_at(&self, position: usize) -> Vec<Cell> {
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
    pub fn declare(&mut self, signature: &'p Signature, body: &'p Expr) {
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

    pub fn inline(&mut self, name: Name, args: &[Cell], exit: Exit) -> Option<()> {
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

    pub fn call(&mut self, name: Name, mut args: Vec<Cell>) -> Value {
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

    pub fn call_with_run(&mut self, address: Value, args: Vec<Cell>) -> Value {
        self.count_steps();
        let mut words = vec![self.emit.params[0]];
        words.extend(args.into_iter().map(|arg| self.emit.get(arg, I64)));
        let result = self.emit.call(address, &words);
        let failure = self.emit.run_field(offset_of!(Run, failure));
        self.emit.fail_if(failure, None);
        result
    }

    pub fn count_steps(&mut self) {
        if !self.is_flat() && self.steps > 0 {
            self.emit.advance(offset_of!(Run, steps), std::mem::take(&mut self.steps) as i64);
        }
    }

    /// Mirrors [`Limits::check`], on entering a function or leaving it.
    pub fn check_limits(&mut self, deeper: i64) {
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
