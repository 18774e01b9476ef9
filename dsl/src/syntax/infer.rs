//! Resolves the names in one top-level function and infers a monomorphic type for each node.

use super::parser::{Form, Node, within_nesting, within_type_size};
use super::{MAX_NESTING, Parsed, Span, fault};
use crate::interpreter::with_stack;
use crate::{Name, Prim, Program, Type, TypeKind};

/// What a node's name stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Meaning {
    #[default]
    Variable,
    Constructor(u8),
    Function {
        arity: usize,
    },
    Prim,
}

/// The type and the meaning of each node, by its id.
pub(super) struct Facts {
    pub types: Vec<Type>,
    pub meanings: Vec<Meaning>,
}

pub(super) fn function(program: &Program, node: &Node, nodes: usize) -> Parsed<Facts> {
    let Form::Fun(name) = node.form else { unreachable!("the parser read a function") };
    check_new_global(program, name, &node.span)?;
    let mut inference = Inference {
        program,
        terms: vec![Term::Unknown; nodes],
        meanings: vec![Meaning::Variable; nodes],
        scope: vec![],
        overloaded: vec![],
    };
    inference.function(node)?;
    // As in Standard ML, an operator that nothing else pins down works on ints.
    for operand in std::mem::take(&mut inference.overloaded) {
        let root = inference.root(operand);
        if inference.terms[root] == Term::Unknown {
            inference.terms[root] = Term::Named(Type::int());
        }
    }
    for part in &node.args {
        if inference.resolve(part.id, None, &mut 0).is_none() {
            return fault(&part.span, format!("`{name}` needs a type annotation here"));
        }
    }
    let resolved = |id| match inference.resolve(id, Some(Type::int()), &mut 0) {
        Some(ty) => within_type_size(ty, &node.span),
        None => fault(&node.span, "a type in this function is too large"),
    };
    Ok(Facts {
        types: (0..nodes).map(resolved).collect::<Parsed<_>>()?,
        meanings: inference.meanings,
    })
}

pub(super) fn check_new_global(program: &Program, name: Name, span: &Span) -> Parsed<()> {
    if program.function(name).is_some() || program.constructor(name).is_some() {
        return fault(span, format!("`{name}` is declared twice"));
    }
    check_not_built_in(name, span)
}

fn check_not_built_in(name: Name, span: &Span) -> Parsed<()> {
    let text = name.as_str();
    if Prim::spelled(text).next().is_some() || matches!(text, "true" | "false") {
        fault(span, format!("`{name}` is built in: choose another name"))
    } else if text.contains('.') {
        fault(span, "a name cannot hold a dot")
    } else {
        Ok(())
    }
}

/// A type with unknowns. Term `i` is the type of node `i`, and further terms follow those.
#[derive(Clone, PartialEq)]
enum Term {
    Unknown,
    Same(usize),
    Named(Type),
    List(usize),
    Tuple(Vec<usize>),
}

#[derive(Clone, Copy)]
enum Binding {
    Variable(usize),
    Function { param: usize, result: usize, arity: usize },
}

struct Inference<'a> {
    program: &'a Program,
    terms: Vec<Term>,
    meanings: Vec<Meaning>,
    scope: Vec<(Name, Binding)>,
    overloaded: Vec<usize>,
}

/// The parameters in a function's pattern: a tuple's fields, or else the pattern alone.
pub(super) fn params(pattern: &Node) -> &[Node] {
    match pattern.form {
        Form::Tuple => &pattern.args,
        Form::Typed(_) => params(&pattern.args[0]),
        _ => std::slice::from_ref(pattern),
    }
}

impl Inference<'_> {
    fn function(&mut self, node: &Node) -> Parsed<()> {
        let (Form::Fun(name), [param, body]) = (node.form, &node.args[..]) else {
            unreachable!("the parser read a function")
        };
        check_not_built_in(name, &node.span)?;
        if self.constructor(name).is_some() {
            return fault(&node.span, format!("`{name}` is a constructor"));
        }
        let (result, arity) = (self.term(Term::Unknown), params(param).len());
        self.scope.push((name, Binding::Function { param: param.id, result, arity }));
        self.arm(param, None, body, result)
    }

    /// Checks `body` with the variables of `pattern` in scope.
    fn arm(&mut self, pattern: &Node, tested: Option<usize>, body: &Node, ty: usize) -> Parsed<()> {
        let outer = self.scope.len();
        self.check(pattern, tested.unwrap_or(pattern.id), Some(outer))?;
        self.check(body, ty, None)?;
        self.scope.truncate(outer);
        Ok(())
    }

    /// Checks that `node` has the type `wanted`. In a pattern, `binding` is where the pattern's
    /// own variables start in the scope.
    fn check(&mut self, node: &Node, wanted: usize, binding: Option<usize>) -> Parsed<()> {
        self.terms[node.id] = if wanted == node.id { Term::Unknown } else { Term::Same(wanted) };
        let ids = || node.args.iter().map(|arg| arg.id);
        with_stack(|| match (node.form, binding) {
            (Form::Int(_), _) => self.is(node, Type::int()),
            (Form::Real(_), None) => self.is(node, Type::real()),
            (Form::Raise, None) | (Form::Wildcard, Some(_)) => Ok(()),
            (Form::Typed(ty), _) => {
                self.is(node, ty)?;
                self.check(&node.args[0], wanted, binding)
            }
            (Form::Tuple, _) => {
                let fields: Vec<_> = ids().map(|_| self.term(Term::Unknown)).collect();
                let tuple = self.term(Term::Tuple(fields.clone()));
                self.agree(node, tuple)?;
                node.args.iter().zip(fields).try_for_each(|(arg, ty)| self.check(arg, ty, binding))
            }
            (Form::List, _) => {
                within_nesting(node.args.len(), &node.span)?;
                let (item, list) = self.list();
                self.agree(node, list)?;
                node.args.iter().try_for_each(|arg| self.check(arg, item, binding))
            }
            (Form::Ident(name) | Form::Apply(name), _) => self.named(node, name, binding),
            (Form::As(name), Some(first)) if self.constructor(name).is_none() => {
                self.bind(node, name, first)?;
                self.check(&node.args[0], wanted, binding)
            }
            (Form::Case, None) => {
                let tested = node.args[0].id;
                self.check(&node.args[0], tested, None)?;
                let mut arms = node.args[1..].chunks(2);
                arms.try_for_each(|arm| self.arm(&arm[0], Some(tested), &arm[1], wanted))
            }
            (Form::Let, None) => {
                self.function(&node.args[0])?;
                self.check(&node.args[1], wanted, None)?;
                self.scope.pop();
                Ok(())
            }
            (_, Some(_)) => fault(&node.span, "this cannot stand in a pattern"),
            (_, None) => fault(&node.span, "this can stand only in a pattern"),
        })
    }

    fn bind(&mut self, node: &Node, name: Name, first: usize) -> Parsed<()> {
        check_not_built_in(name, &node.span)?;
        if self.scope[first..].iter().any(|&(bound, _)| bound == name) {
            return fault(&node.span, format!("this pattern binds `{name}` twice"));
        }
        self.scope.push((name, Binding::Variable(node.id)));
        Ok(())
    }

    fn named(&mut self, node: &Node, name: Name, binding: Option<usize>) -> Parsed<()> {
        let found = match (self.constructor(name), binding) {
            (Some(constructor), _) => Some(constructor),
            (None, Some(first)) if node.args.is_empty() => return self.bind(node, name, first),
            (None, Some(_)) => return fault(&node.span, format!("`{name}` is not a constructor")),
            (None, None) => self.lookup(name).or_else(|| self.prim(name)),
        };
        let Some((meaning, param, result)) = found else {
            return fault(&node.span, format!("`{name}` is not defined here"));
        };
        self.meanings[node.id] = meaning;
        match (param, node.args.first()) {
            (Some(param), Some(argument)) => {
                self.agree(node, result)?;
                self.check(argument, param, binding)
            }
            (None, None) => self.agree(node, result),
            (Some(_), None) => fault(&node.span, format!("`{name}` needs an argument")),
            (None, Some(_)) => fault(&node.span, format!("`{name}` takes no argument")),
        }
    }

    /// A name's meaning, with the type that it takes, if any, and the type that it gives.
    fn constructor(&mut self, name: Name) -> Option<(Meaning, Option<usize>, usize)> {
        if let Some((ty, tag)) = self.program.constructor(name) {
            let fields = self.program.declared(ty)[usize::from(tag)].fields.clone();
            let param = (!fields.is_empty()).then(|| self.known(Type::tuple(fields)));
            return Some((Meaning::Constructor(tag), param, self.known(ty)));
        }
        let (tag, param, result) = match name.as_str() {
            "false" => (0, None, self.known(Type::bool())),
            "true" => (1, None, self.known(Type::bool())),
            "nil" => (0, None, self.list().1),
            "::" => {
                let (item, list) = self.list();
                (1, Some(self.term(Term::Tuple(vec![item, list]))), list)
            }
            _ => return None,
        };
        Some((Meaning::Constructor(tag), param, result))
    }

    fn lookup(&mut self, name: Name) -> Option<(Meaning, Option<usize>, usize)> {
        Some(match self.scope.iter().rfind(|&&(bound, _)| bound == name).map(|entry| entry.1) {
            Some(Binding::Variable(ty)) => (Meaning::Variable, None, ty),
            Some(Binding::Function { param, result, arity }) => {
                (Meaning::Function { arity }, Some(param), result)
            }
            None => {
                let signature = &self.program.function(name)?.signature;
                let param = self.known(Type::tuple(signature.param_types()));
                let arity = signature.params.len();
                (Meaning::Function { arity }, Some(param), self.known(signature.result))
            }
        })
    }

    fn prim(&mut self, name: Name) -> Option<(Meaning, Option<usize>, usize)> {
        let mut overloads = Prim::spelled(name.as_str());
        let prim = overloads.next()?;
        let params = prim.params()?;
        let mut result = self.known(prim.result());
        let mut operand = self.known(params[0]);
        if overloads.next().is_some() {
            operand = self.term(Term::Unknown);
            self.overloaded.push(operand);
            if prim.result() != Type::bool() {
                result = operand;
            }
        }
        let param =
            if params.len() == 1 { operand } else { self.term(Term::Tuple(vec![operand; 2])) };
        Some((Meaning::Prim, Some(param), result))
    }

    fn term(&mut self, term: Term) -> usize {
        self.terms.push(term);
        self.terms.len() - 1
    }

    fn list(&mut self) -> (usize, usize) {
        let item = self.term(Term::Unknown);
        (item, self.term(Term::List(item)))
    }

    fn known(&mut self, ty: Type) -> usize {
        let term = match ty.kind() {
            TypeKind::List(item) => Term::List(self.known(*item)),
            TypeKind::Tuple(fields) => Term::Tuple(fields.iter().map(|&f| self.known(f)).collect()),
            _ => Term::Named(ty),
        };
        self.term(term)
    }

    fn is(&mut self, node: &Node, ty: Type) -> Parsed<()> {
        let found = self.known(ty);
        self.agree(node, found)
    }

    fn agree(&mut self, node: &Node, found: usize) -> Parsed<()> {
        if self.unify(node.id, found, &mut 0) {
            return Ok(());
        }
        let unknown = Type::new(TypeKind::Data(Name::new("_")));
        match [node.id, found].map(|term| self.resolve(term, Some(unknown), &mut 0)) {
            [Some(wanted), Some(found)] => {
                fault(&node.span, format!("expected type `{wanted}`, but this has type `{found}`"))
            }
            _ => fault(&node.span, "the type of this is too large"),
        }
    }

    fn root(&self, mut term: usize) -> usize {
        while let Term::Same(next) = self.terms[term] {
            term = next;
        }
        term
    }

    /// There is no occurs check: `visited` stops at a circular type, as at any that is too large.
    fn unify(&mut self, a: usize, b: usize, visited: &mut usize) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        *visited += 1;
        match (self.terms[a].clone(), self.terms[b].clone()) {
            _ if *visited > MAX_NESTING => return false,
            _ if a == b => {}
            (Term::Unknown, _) => self.terms[a] = Term::Same(b),
            (_, Term::Unknown) => self.terms[b] = Term::Same(a),
            (Term::List(a), Term::List(b)) => return self.unify(a, b, visited),
            (Term::Tuple(a), Term::Tuple(b)) if a.len() == b.len() => {
                return a.into_iter().zip(b).all(|(a, b)| self.unify(a, b, visited));
            }
            (a, b) => return a == b,
        }
        true
    }

    fn resolve(&self, term: usize, unknown: Option<Type>, visited: &mut usize) -> Option<Type> {
        *visited += 1;
        match &self.terms[self.root(term)] {
            _ if *visited > MAX_NESTING => None,
            Term::Named(ty) => Some(*ty),
            Term::List(item) => self.resolve(*item, unknown, visited).map(Type::list),
            Term::Tuple(fields) => {
                let fields = fields.iter().map(|&field| self.resolve(field, unknown, visited));
                fields.collect::<Option<_>>().map(Type::tuple)
            }
            _ => unknown,
        }
    }
}
