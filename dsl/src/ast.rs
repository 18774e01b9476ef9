//! Well-typed programs. Every expression is one uniform node, so that a transformation can
//! walk and rebuild code without knowing each kind.

use std::sync::Arc;

use crate::{Constructor, Datatype, Name, Prim, Type, TypeKind};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub datatypes: Arc<Vec<Datatype>>,
    /// Each may call itself and those before it. No two share a name.
    pub functions: Vec<Arc<Function>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub signature: Signature,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: Name,
    /// At least one. These patterns cannot fail: they hold only names and tuples.
    pub params: Vec<Pattern>,
    pub result: Type,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Type,
    pub args: Vec<Expr>,
}

/// Scoping is lexical, and an inner name hides an outer one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Var(Name),
    Int(i64),
    /// The bits of a finite `f64`.
    Real(u64),
    /// `raise`: fails the run.
    Hole,
    Prim(Prim),
    /// The constructor of the node's type with this tag. Bools, lists and tuples count too.
    Con(u8),
    Call(Name),
    /// `args[0]` is tested, and the first pattern `i` that fits it selects `args[i + 1]`.
    Case(Vec<Pattern>),
    /// `let fun`: `args[0]` is the function's body and `args[1]` the code that may call it.
    Let(Box<Signature>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// Binds the whole value.
    pub name: Option<Name>,
    pub ty: Type,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Any,
    Int(i64),
    Con(u8, Vec<Pattern>),
}

impl Program {
    pub fn function(&self, name: Name) -> Option<&Function> {
        self.functions.iter().map(|f| &**f).find(|f| f.signature.name == name)
    }

    pub fn function_mut(&mut self, name: Name) -> Option<&mut Function> {
        self.functions.iter_mut().find(|f| f.signature.name == name).map(Arc::make_mut)
    }

    /// The constructors of a declared datatype. Other types have none.
    pub fn declared(&self, ty: Type) -> &[Constructor] {
        let named = |d: &&Datatype| *ty.kind() == TypeKind::Data(d.name);
        self.datatypes.iter().find(named).map_or(&[], |d| &d.constructors)
    }

    /// The type and the tag of a declared constructor.
    pub fn constructor(&self, name: Name) -> Option<(Type, u8)> {
        self.datatypes.iter().find_map(|datatype| {
            let tag = datatype.constructors.iter().position(|c| c.name == name)?;
            Some((Type::new(TypeKind::Data(datatype.name)), tag as u8))
        })
    }

    /// `ty`, then the type of every value that one of its values can hold.
    pub fn reachable_types(&self, ty: Type) -> Vec<Type> {
        let (mut found, mut opened) = (vec![ty], 0);
        while let Some(&next) = found.get(opened) {
            opened += 1;
            for field in self.variants(next).into_iter().flatten() {
                if !found.contains(&field) {
                    found.push(field);
                }
            }
        }
        found
    }

    /// The field types of each constructor of `ty`, by tag.
    pub fn variants(&self, ty: Type) -> Vec<Vec<Type>> {
        match ty.kind() {
            TypeKind::Int | TypeKind::Real => vec![],
            TypeKind::Bool => vec![vec![], vec![]],
            TypeKind::List(item) => vec![vec![], vec![*item, ty]],
            TypeKind::Tuple(fields) => vec![fields.clone()],
            TypeKind::Data(_) => self.declared(ty).iter().map(|c| c.fields.clone()).collect(),
        }
    }
}

impl Function {
    /// Whether a parameter, a pattern or a local function in here has this name.
    pub fn binds(&self, name: Name) -> bool {
        let any = |patterns: &[Pattern]| {
            patterns.iter().flat_map(Pattern::variables).any(|(bound, _)| bound == name)
        };
        any(&self.signature.params)
            || self.body.walk().any(|expr| match &expr.kind {
                Kind::Case(patterns) => any(patterns),
                Kind::Let(signature) => signature.name == name || any(&signature.params),
                _ => false,
            })
    }
}

impl Signature {
    pub fn param_types(&self) -> Vec<Type> {
        self.params.iter().map(|p| p.ty).collect()
    }
}

impl Expr {
    pub fn new(kind: Kind, ty: Type, args: Vec<Expr>) -> Self {
        Self { kind, ty, args }
    }

    pub fn var(name: Name, ty: Type) -> Self {
        Self::new(Kind::Var(name), ty, vec![])
    }

    pub fn int(value: i64) -> Self {
        Self::new(Kind::Int(value), Type::int(), vec![])
    }

    pub fn real(value: f64) -> Self {
        debug_assert!(value.is_finite(), "Standard ML has no literal for {value}");
        Self::new(Kind::Real(value.to_bits()), Type::real(), vec![])
    }

    pub fn bool(value: bool) -> Self {
        Self::new(Kind::Con(value.into()), Type::bool(), vec![])
    }

    pub fn hole(ty: Type) -> Self {
        Self::new(Kind::Hole, ty, vec![])
    }

    pub fn prim(prim: Prim, args: Vec<Expr>) -> Self {
        Self::new(Kind::Prim(prim), prim.result(), args)
    }

    /// The tuple of `fields`, or the field itself if there is only one.
    pub fn tuple(mut fields: Vec<Expr>) -> Self {
        if fields.len() == 1 {
            return fields.remove(0);
        }
        Self::new(Kind::Con(0), Type::tuple(fields.iter().map(|f| f.ty).collect()), fields)
    }

    pub fn case(tested: Expr, arms: impl IntoIterator<Item = (Pattern, Expr)>) -> Self {
        let (patterns, mut args): (Vec<_>, Vec<_>) = arms.into_iter().unzip();
        let ty = args[0].ty;
        args.insert(0, tested);
        Self::new(Kind::Case(patterns), ty, args)
    }

    pub fn branch(test: Expr, yes: Expr, no: Expr) -> Self {
        Self::case(test, [(Pattern::bool(true), yes), (Pattern::bool(false), no)])
    }

    pub fn let_fun(signature: Signature, body: Expr, rest: Expr) -> Self {
        Self::new(Kind::Let(Box::new(signature)), rest.ty, vec![body, rest])
    }

    /// The test and both arms, if this is an `if`.
    pub fn as_branch(&self) -> Option<[&Expr; 3]> {
        match (&self.kind, &self.args[..]) {
            (Kind::Case(patterns), [test, yes, no])
                if patterns[..] == [Pattern::bool(true), Pattern::bool(false)] =>
            {
                Some([test, yes, no])
            }
            _ => None,
        }
    }

    /// This node and all below it, parents first.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.args.iter().rev());
            Some(next)
        })
    }

    /// The node reached by taking argument `path[0]`, then its argument `path[1]`, and so on.
    pub fn at(&self, path: &[usize]) -> &Expr {
        path.iter().fold(self, |expr, &index| &expr.args[index])
    }

    pub fn at_mut(&mut self, path: &[usize]) -> &mut Expr {
        path.iter().fold(self, |expr, &index| &mut expr.args[index])
    }

    /// The patterns whose variables come into scope in argument `index`.
    pub fn binders(&self, index: usize) -> &[Pattern] {
        match &self.kind {
            Kind::Case(patterns) if index > 0 => &patterns[index - 1..index],
            Kind::Let(signature) if index == 0 => &signature.params,
            _ => &[],
        }
    }
}

impl Pattern {
    pub fn var(name: Name, ty: Type) -> Self {
        Self { name: Some(name), ty, shape: Shape::Any }
    }

    pub fn wildcard(ty: Type) -> Self {
        Self { name: None, ty, shape: Shape::Any }
    }

    pub fn con(ty: Type, tag: u8, fields: Vec<Pattern>) -> Self {
        Self { name: None, ty, shape: Shape::Con(tag, fields) }
    }

    pub fn bool(value: bool) -> Self {
        Self::con(Type::bool(), value.into(), vec![])
    }

    /// The tuple of `fields`, or the field itself if there is only one.
    pub fn tuple(mut fields: Vec<Pattern>) -> Self {
        if fields.len() == 1 {
            return fields.remove(0);
        }
        Self::con(Type::tuple(fields.iter().map(|f| f.ty).collect()), 0, fields)
    }

    pub fn fields(&self) -> &[Pattern] {
        match &self.shape {
            Shape::Con(_, fields) => fields,
            _ => &[],
        }
    }

    /// The variables that this binds, from left to right.
    pub fn variables(&self) -> Vec<(Name, Type)> {
        let own = self.name.map(|name| (name, self.ty));
        own.into_iter().chain(self.fields().iter().flat_map(Pattern::variables)).collect()
    }

    /// Whether this holds only names, wildcards and tuples, and so fits every value.
    pub fn is_irrefutable(&self) -> bool {
        self.shape == Shape::Any
            || self.ty.is_tuple() && self.fields().iter().all(Pattern::is_irrefutable)
    }
}
