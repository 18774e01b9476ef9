//! Positions, scopes and names in the evolving function.
//!
//! The search keeps the names in `f` apart: none hides another. So code can move without
//! capturing a variable, and a name's mention is always a use of the one thing so named.

use std::sync::LazyLock;

use evoseg_dsl::{Expr, Function, Kind, Name, Pattern, Program, Shape, Signature, Type, TypeKind};

/// The name of the function that evolves.
pub static F: LazyLock<Name> = LazyLock::new(|| Name::new("f"));

/// Argument indices from the body of `f` down to a node.
pub type Path = Vec<usize>;

pub fn evolving(program: &Program) -> &Function {
    program.function(*F).expect("a space's programs have `f`")
}

pub fn evolving_mut(program: &mut Program) -> &mut Function {
    program.function_mut(*F).expect("a space's programs have `f`")
}

/// A copy of `program` with `expr` at `path`.
pub fn replaced(program: &Program, path: &[usize], expr: Expr) -> Program {
    let mut program = program.clone();
    *evolving_mut(&mut program).body.at_mut(path) = expr;
    program
}

pub fn child(path: &[usize], index: usize) -> Path {
    [path, &[index]].concat()
}

/// Every node of `expr` with its path from there, parents first.
pub fn positions(expr: &Expr) -> Vec<(Path, &Expr)> {
    let (mut found, mut pending) = (vec![], vec![(vec![], expr)]);
    while let Some((path, expr)) = pending.pop() {
        pending.extend(expr.args.iter().enumerate().rev().map(|(i, arg)| (child(&path, i), arg)));
        found.push((path, expr));
    }
    found
}

/// What can be named at a position.
pub struct Scope<'a> {
    pub variables: Vec<(Name, Type)>,
    /// `f` and the local functions, each with whether the position lies in its body.
    pub functions: Vec<(&'a Signature, bool)>,
    /// What the enclosing `case` expressions have tested.
    pub tested: Vec<&'a Expr>,
    program: &'a Program,
}

impl<'a> Scope<'a> {
    pub fn at(program: &'a Program, path: &[usize]) -> Self {
        let Function { signature, body } = evolving(program);
        let variables = bound(&signature.params).collect();
        let mut scope =
            Self { variables, functions: vec![(signature, true)], tested: vec![], program };
        let mut expr = body;
        for &index in path {
            match &expr.kind {
                Kind::Let(signature) => scope.functions.push((signature, index == 0)),
                Kind::Case(_) if index > 0 => scope.tested.push(&expr.args[0]),
                _ => {}
            }
            scope.variables.extend(bound(expr.binders(index)));
            expr = &expr.args[index];
        }
        scope
    }

    /// Whether `expr` could stand here.
    pub fn covers(&self, expr: &Expr) -> bool {
        let inner = std::cell::LazyCell::new(|| binders(expr));
        expr.walk().filter_map(mention).all(|name| {
            self.variables.iter().any(|variable| variable.0 == name)
                || self.functions.iter().any(|function| function.0.name == name)
                || self.program.function(name).is_some()
                || inner.contains(&name)
        })
    }
}

pub fn bound(patterns: &[Pattern]) -> impl Iterator<Item = (Name, Type)> {
    patterns.iter().flat_map(Pattern::variables)
}

/// Every name that is bound inside `expr`.
fn binders(expr: &Expr) -> Vec<Name> {
    let mut names = vec![];
    for node in expr.walk() {
        if let Kind::Let(signature) = &node.kind {
            names.push(signature.name);
        }
        names.extend((0..node.args.len()).flat_map(|i| bound(node.binders(i))).map(|v| v.0));
    }
    names
}

fn mention(expr: &Expr) -> Option<Name> {
    match expr.kind {
        Kind::Var(name) | Kind::Call(name) => Some(name),
        _ => None,
    }
}

pub fn mentions(expr: &Expr, name: Name) -> usize {
    usize::from(mention(expr) == Some(name))
        + expr.args.iter().map(|a| mentions(a, name)).sum::<usize>()
}

pub fn uses_any(expr: &Expr, patterns: &[Pattern]) -> bool {
    bound(patterns).any(|(name, _)| mentions(expr, name) > 0)
}

/// Applies `change` to each node, children first.
pub fn rewrite(expr: &mut Expr, change: &mut impl FnMut(&mut Expr)) {
    expr.args.iter_mut().for_each(|arg| rewrite(arg, change));
    change(expr);
}

/// Whether one of `patterns` fits every value. It may say no where nested patterns would.
pub fn is_exhaustive(program: &Program, patterns: &[Pattern]) -> bool {
    let takes_all = |tag: usize| {
        patterns.iter().any(|pattern| {
            matches!(&pattern.shape, Shape::Con(own, fields)
                if usize::from(*own) == tag && fields.iter().all(Pattern::is_irrefutable))
        })
    };
    let ty = patterns[0].ty;
    patterns.iter().any(Pattern::is_irrefutable)
        || ty.is_constructed() && (0..program.variants(ty).len()).all(takes_all)
}

/// Whether `expr` surely gives a value, so that it can be run sooner, later or never.
pub fn is_total(program: &Program, expr: &Expr) -> bool {
    expr.walk().all(|node| match &node.kind {
        Kind::Hole | Kind::Call(_) => false,
        Kind::Prim(prim) => !prim.can_fail(),
        Kind::Case(patterns) => is_exhaustive(program, patterns),
        _ => true,
    })
}

/// Whether running `expr` always runs the node at `path`.
pub fn is_strict(mut expr: &Expr, path: &[usize]) -> bool {
    path.iter().all(|&index| {
        let always = match expr.kind {
            Kind::Case(_) => index == 0,
            Kind::Let(_) => index == 1,
            _ => true,
        };
        expr = &expr.args[index];
        always
    })
}

/// A supply of names that a program does not use.
pub struct Names(Vec<Name>);

impl Names {
    pub fn unused_in(program: &Program) -> Self {
        let mut names = Self::unused_outside(program);
        let function = evolving(program);
        names.0.extend(bound(&function.signature.params).map(|variable| variable.0));
        names.0.extend(binders(&function.body));
        names
    }

    fn unused_outside(program: &Program) -> Self {
        let constructors = program.datatypes.iter().flat_map(|d| &d.constructors).map(|c| c.name);
        Self(program.functions.iter().map(|f| f.signature.name).chain(constructors).collect())
    }

    /// `wanted` if it is free, or else its stem with a number.
    pub fn like(&mut self, wanted: &str) -> Name {
        let stem = wanted.trim_end_matches(|c: char| c.is_ascii_digit());
        let spellings =
            std::iter::once(wanted.to_owned()).chain((1..).map(|i| format!("{stem}{i}")));
        let mut free = spellings.filter(|text| self.0.iter().all(|taken| taken.as_str() != text));
        let name = Name::new(&free.next().expect("numbers are endless"));
        self.0.push(name);
        name
    }

    pub fn variable(&mut self, ty: Type) -> Name {
        self.like(&stem(ty))
    }
}

fn stem(ty: Type) -> String {
    match ty.kind() {
        TypeKind::Int => "X".into(),
        TypeKind::Real => "V".into(),
        TypeKind::Bool => "B".into(),
        TypeKind::Tuple(_) => "P".into(),
        TypeKind::List(item) => stem(*item) + "s",
        TypeKind::Data(name) => name.as_str()[..1].to_uppercase(),
    }
}

/// Gives each thing that `f` binds a name of its own, keeping the names that already are.
pub fn rename_apart(program: &mut Program) {
    let mut renaming = Renaming { names: Names::unused_outside(program), scope: vec![] };
    let Function { signature, body } = evolving_mut(program);
    signature.params.iter_mut().for_each(|param| renaming.pattern(param));
    renaming.expr(body);
}

struct Renaming {
    names: Names,
    /// Each name in scope, with its new one.
    scope: Vec<(Name, Name)>,
}

impl Renaming {
    fn bind(&mut self, name: &mut Name) {
        let new = self.names.like(name.as_str());
        self.scope.push((std::mem::replace(name, new), new));
    }

    fn pattern(&mut self, pattern: &mut Pattern) {
        if let Some(name) = &mut pattern.name {
            self.bind(name);
        }
        if let Shape::Con(_, fields) = &mut pattern.shape {
            fields.iter_mut().for_each(|field| self.pattern(field));
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        let outer = self.scope.len();
        match &mut expr.kind {
            Kind::Var(name) | Kind::Call(name) => {
                *name =
                    self.scope.iter().rfind(|pair| pair.0 == *name).map_or(*name, |pair| pair.1);
            }
            Kind::Let(signature) => self.bind(&mut signature.name),
            _ => {}
        }
        for (index, arg) in expr.args.iter_mut().enumerate() {
            let around = self.scope.len();
            match &mut expr.kind {
                Kind::Case(patterns) if index > 0 => self.pattern(&mut patterns[index - 1]),
                Kind::Let(own) if index == 0 => own.params.iter_mut().for_each(|p| self.pattern(p)),
                _ => {}
            }
            self.expr(arg);
            self.scope.truncate(around);
        }
        self.scope.truncate(outer);
    }
}
