//! Flattens expressions into the machine's nodes.

use super::{CONSTANT, Code, Compiled, Jump, Matcher, NODE, Node, Routine, Scope};
use crate::{Expr, Kind, Name, Pattern, Shape, Signature, Type, Word};

impl Scope {
    pub(super) fn variable(&self, name: Name) -> Code {
        self.variables.iter().rfind(|entry| entry.0 == name).expect("variables are in scope").1
    }

    pub(super) fn callee(&self, kind: &Kind) -> Option<u32> {
        let Kind::Call(name) = kind else { return None };
        self.functions.iter().rfind(|entry| entry.0 == *name).map(|entry| entry.1)
    }
}

impl Compiled {
    fn node(&mut self, node: Node) -> Code {
        self.nodes.push(node);
        Code { function: NODE, index: self.nodes.len() as u32 - 1 }
    }

    fn constant(&mut self, value: Word) -> Code {
        self.constants.push(value);
        Code { function: CONSTANT, index: self.constants.len() as u32 - 1 }
    }

    /// Takes the next cell of the current frame, under `name` if there is one.
    fn cell(&mut self, scope: &mut Scope, name: Option<Name>) -> Code {
        let cells = &mut self.routines[scope.function as usize].cells;
        let code = Code { function: scope.function, index: *cells };
        *cells += 1;
        scope.variables.extend(name.map(|name| (name, code)));
        code
    }

    /// Compiles a function and leaves it in scope.
    pub(super) fn routine(
        &mut self,
        scope: &mut Scope,
        signature: &Signature,
        body: &Expr,
        slot: Option<&[usize]>,
    ) -> u32 {
        let function = self.routines.len() as u32;
        self.routines.push(Routine { cells: 0, body: Code { function: NODE, index: 0 } });
        scope.functions.push((signature.name, function));
        let outer = (std::mem::replace(&mut scope.function, function), scope.variables.len());
        let cells: Vec<_> = signature.params.iter().map(|p| self.cell(scope, p.name)).collect();
        for (param, cell) in signature.params.iter().zip(cells) {
            self.project(scope, param, cell);
        }
        self.routines[function as usize].body = self.expr(scope, body, slot);
        scope.function = outer.0;
        scope.variables.truncate(outer.1);
        function
    }

    /// Binds the names inside a tuple parameter to code that reads their fields.
    fn project(&mut self, scope: &mut Scope, pattern: &Pattern, whole: Code) {
        for (index, field) in pattern.fields().iter().enumerate() {
            let part = self.node(Node::Field(whole, index as u32));
            scope.variables.extend(field.name.map(|name| (name, part)));
            self.project(scope, field, part);
        }
    }

    pub(super) fn expr(&mut self, scope: &mut Scope, expr: &Expr, slot: Option<&[usize]>) -> Code {
        if slot == Some(&[]) {
            let code = self.expr(scope, expr, None);
            self.slot = Some((scope.clone(), code));
            return self.node(Node::Slot);
        }
        let below = |index: usize| slot.and_then(|path| path.strip_prefix(&[index]));
        match &expr.kind {
            Kind::Var(name) => scope.variable(*name),
            Kind::Int(value) => self.constant(Word::int(*value)),
            Kind::Real(bits) => self.constant(Word(*bits)),
            Kind::Hole => self.node(Node::Hole),
            Kind::Let(signature) => {
                self.routine(scope, signature, &expr.args[0], below(0));
                let rest = self.expr(scope, &expr.args[1], below(1));
                scope.functions.pop();
                rest
            }
            Kind::Case(patterns) => {
                let tested = self.expr(scope, &expr.args[0], below(0));
                let arm = |(index, pattern): (usize, &Pattern)| {
                    let outer = scope.variables.len();
                    let matcher = self.matcher(scope, pattern);
                    let body = self.expr(scope, &expr.args[index + 1], below(index + 1));
                    scope.variables.truncate(outer);
                    (matcher, body)
                };
                let arms = patterns.iter().enumerate().map(arm).collect();
                self.case(tested, scope.function, patterns, arms)
            }
            kind => {
                let operand = |(index, arg)| self.expr(scope, arg, below(index));
                let operands: Vec<_> = expr.args.iter().enumerate().map(operand).collect();
                self.apply(kind, scope.callee(kind), expr.args.iter().map(|a| a.ty), &operands)
            }
        }
    }

    fn matcher(&mut self, scope: &mut Scope, pattern: &Pattern) -> Matcher {
        let cell = self.cell(scope, pattern.name).index;
        let (mask, wanted) = match pattern.shape {
            Shape::Any => (0, 0),
            Shape::Int(value) => (u64::MAX, Word::int(value).0),
            Shape::Con(tag, _) => (u8::MAX.into(), tag.into()),
        };
        let fields = pattern.fields().iter().map(|field| self.matcher(scope, field)).collect();
        Matcher { cell, mask, wanted, fields }
    }

    fn case(
        &mut self,
        tested: Code,
        function: u32,
        patterns: &[Pattern],
        mut arms: Vec<(Matcher, Code)>,
    ) -> Code {
        let flat =
            |p: &Pattern| p.name.is_none() && p.fields().iter().all(|f| f.shape == Shape::Any);
        let arm_for = |tag: usize| {
            patterns
                .iter()
                .any(|p| matches!(p.shape, Shape::Con(t, _) if usize::from(t) == tag) && flat(p))
        };
        if !(0..patterns.len()).all(arm_for) {
            self.arms.push(arms);
            return self.node(Node::Match { tested, function, arms: self.arms.len() as u32 - 1 });
        }
        arms.sort_by_key(|(matcher, _)| matcher.wanted);
        let (jumps, count) = (self.jumps.len() as u32, arms.len() as u16);
        self.jumps.extend(
            arms.iter().map(|(matcher, body)| Jump { fields: matcher.cell + 1, body: *body }),
        );
        self.node(Node::Switch { tested, function, jumps, count })
    }

    pub(super) fn apply(
        &mut self,
        kind: &Kind,
        callee: Option<u32>,
        types: impl Iterator<Item = Type>,
        args: &[Code],
    ) -> Code {
        let operands = self.operands.len() as u32;
        let node = match (kind, args) {
            (&Kind::Con(tag), []) => return self.constant(Word(tag.into())),
            (&Kind::Con(tag), &[a, b]) => Node::Pair(Word::header(tag, types), [a, b]),
            (&Kind::Prim(prim), &[a, b]) => Node::Prim(prim, [a, b]),
            (&Kind::Prim(prim), &[a]) => Node::Prim(prim, [a, self.constant(Word(0))]),
            (&Kind::Con(tag), _) => {
                self.operands.extend(args);
                Node::Con(Word::header(tag, types), operands)
            }
            _ => {
                self.operands.extend(args);
                let function = callee.expect("calls are to functions in scope");
                Node::Call { function, operands, count: args.len() as u32 }
            }
        };
        self.node(node)
    }
}
