//! Reads types, and reads expressions into an untyped tree, removing their sugar. Patterns share
//! the grammar of expressions, and inference tells them apart.

use rustc_hash::FxHashMap;

use super::lexer::{Token, tokens};
use super::{MAX_NESTING, Parsed, Span, fault};
use crate::interpreter::with_stack;
use crate::{MAX_FIELDS, MAX_INT, Name, Prim, Type};

pub(super) struct Node {
    /// Indexes what inference learns about this node.
    pub id: usize,
    pub span: Span,
    pub form: Form,
    pub args: Vec<Node>,
    height: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Ident(Name),
    Int(i64),
    Real(f64),
    Wildcard,
    Raise,
    /// A function, constructor or operator, applied to its one argument.
    Apply(Name),
    Tuple,
    List,
    Typed(Type),
    As(Name),
    /// The tested expression, then a pattern and a body for each arm.
    Case,
    /// The parameter pattern and the body.
    Fun(Name),
    /// A `Fun` and the code that may call it.
    Let,
}

const KEYWORDS: &str = "abstype and andalso as case datatype div do else end exception fn fun \
    functor handle if in infix infixr let local mod nonfix of op open orelse raise rec sig \
    signature struct structure then type val while with withtype";

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, Span)>,
    at: usize,
    depth: usize,
    pub nodes: usize,
    pub types: FxHashMap<Name, Type>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Parsed<Self> {
        let types = [Type::int(), Type::real(), Type::bool()];
        let types = types.into_iter().map(|ty| (Name::new(&ty.to_string()), ty)).collect();
        Ok(Self { text, tokens: tokens(text)?, at: 0, depth: 0, nodes: 0, types })
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.at].0
    }

    pub fn span(&self) -> Span {
        self.tokens[self.at].1.clone()
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.peek() == Token::Word(word);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.peek() {
            Token::End => fault(&self.span(), format!("expected {what}, but the text ends here")),
            _ => fault(&self.span(), format!("expected {what}")),
        }
    }

    fn peek_name(&self) -> Option<Name> {
        let Token::Word(word) = self.peek() else { return None };
        let is_name = word.starts_with(|c: char| c.is_ascii_alphabetic())
            && !KEYWORDS.split(' ').any(|keyword| keyword == word);
        is_name.then(|| Name::new(word))
    }

    pub fn name(&mut self) -> Parsed<Name> {
        let Some(name) = self.peek_name() else { return self.expected("a name") };
        self.at += 1;
        Ok(name)
    }

    pub fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        within_nesting(self.depth, &self.span())?;
        let parsed = with_stack(|| parse(self));
        self.depth -= 1;
        parsed
    }

    /// A node that runs from `start` to the last token read.
    fn node(&mut self, start: usize, form: Form, args: Vec<Node>) -> Parsed<Node> {
        let span = start..self.tokens[self.at - 1].1.end;
        let height = 1 + args.iter().map(|arg| arg.height).max().unwrap_or(0);
        within_nesting(height, &span)?;
        if form == Form::Tuple {
            within_fields(args.len(), &span)?;
        }
        self.nodes += 1;
        Ok(Node { id: self.nodes - 1, span, form, args, height })
    }

    fn ident(&mut self, start: usize, name: &str) -> Parsed<Node> {
        self.node(start, Form::Ident(Name::new(name)), vec![])
    }

    fn tuple(&mut self, start: usize, mut fields: Vec<Node>) -> Parsed<Node> {
        if fields.len() == 1 { Ok(fields.remove(0)) } else { self.node(start, Form::Tuple, fields) }
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        let span = self.span();
        let fields = self.nested(|p| p.separated("*", Self::type_operand))?;
        within_fields(fields.len(), &span)?;
        within_type_size(Type::tuple(fields), &span)
    }

    fn type_operand(&mut self) -> Parsed<Type> {
        let span = self.span();
        let mut ty = if self.eat("(") {
            let inner = self.ty()?;
            self.expect(")")?;
            inner
        } else {
            let name = self.name()?;
            let Some(&ty) = self.types.get(&name) else {
                return fault(&span, format!("no type `{name}` is declared before this point"));
            };
            ty
        };
        while self.eat("list") {
            ty = within_type_size(Type::list(ty), &span)?;
        }
        Ok(ty)
    }

    pub fn expr(&mut self) -> Parsed<Node> {
        self.operators(0)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    fn operators(&mut self, least: u8) -> Parsed<Node> {
        self.nested(|p| {
            let mut left = p.operand()?;
            while let Token::Word(word) = p.peek()
                && let Some(level) = precedence(word).filter(|&level| level >= least)
            {
                p.at += 1;
                left = p.infix(left, word, level)?;
            }
            Ok(left)
        })
    }

    fn infix(&mut self, left: Node, operator: &str, level: u8) -> Parsed<Node> {
        let start = left.span.start;
        if operator == ":" {
            let ty = self.ty()?;
            return self.node(start, Form::Typed(ty), vec![left]);
        }
        let right = self.operators(level + u8::from(!matches!(operator, "::" | "as")))?;
        match operator {
            "andalso" => {
                let no = self.ident(start, "false")?;
                self.branch(start, [left, right, no])
            }
            "orelse" => {
                let yes = self.ident(start, "true")?;
                self.branch(start, [left, yes, right])
            }
            "as" => self.layered(left, right),
            _ => {
                let pair = self.node(start, Form::Tuple, vec![left, right])?;
                self.node(start, Form::Apply(Name::new(operator)), vec![pair])
            }
        }
    }

    fn layered(&mut self, mut name: Node, pattern: Node) -> Parsed<Node> {
        let start = name.span.start;
        match name.form {
            Form::Ident(bound) => self.node(start, Form::As(bound), vec![pattern]),
            Form::Typed(_) => {
                let inner = self.layered(name.args.remove(0), pattern)?;
                self.node(start, name.form, vec![inner])
            }
            _ => fault(&name.span, "only a name can stand before `as`"),
        }
    }

    fn branch(&mut self, start: usize, [test, yes, no]: [Node; 3]) -> Parsed<Node> {
        let test = self.node(test.span.start, Form::Typed(Type::bool()), vec![test])?;
        let args = vec![test, self.ident(start, "true")?, yes, self.ident(start, "false")?, no];
        self.node(start, Form::Case, args)
    }

    fn operand(&mut self) -> Parsed<Node> {
        let start = self.span().start;
        if self.eat("if") {
            let test = self.expr()?;
            self.expect("then")?;
            let yes = self.expr()?;
            self.expect("else")?;
            let no = self.expr()?;
            self.branch(start, [test, yes, no])
        } else if self.eat("case") {
            let tested = self.expr()?;
            self.expect("of")?;
            let arms = self.separated("|", |p| {
                let pattern = p.expr()?;
                p.expect("=>")?;
                Ok([pattern, p.expr()?])
            })?;
            self.node(
                start,
                Form::Case,
                [tested].into_iter().chain(arms.into_iter().flatten()).collect(),
            )
        } else if self.eat("raise") {
            self.name()?;
            self.at += usize::from(self.peek() == Token::Text);
            self.node(start, Form::Raise, vec![])
        } else if self.eat("~") {
            let operand = self.atom()?;
            self.node(start, Form::Apply(Name::new("~")), vec![operand])
        } else if self.eat("-") {
            // Standard ML wants `~3`, but everybody types `-3`.
            let form = match self.peek() {
                Token::Int(value @ 0..=MAX_INT) => Form::Int(-value),
                Token::Real(value) => Form::Real(-value),
                _ => return fault(&(start..start + 1), "negation is written `~`"),
            };
            self.at += 1;
            self.node(start, form, vec![])
        } else {
            let head = self.atom()?;
            let applied = match head.form {
                Form::Ident(name) if self.at_atom() => {
                    let argument = self.atom()?;
                    self.node(start, Form::Apply(name), vec![argument])?
                }
                _ => head,
            };
            self.refuse_currying()?;
            Ok(applied)
        }
    }

    fn at_atom(&self) -> bool {
        matches!(self.peek(), Token::Int(_) | Token::Real(_) | Token::Word("(" | "[" | "_" | "let"))
            || self.peek_name().is_some()
    }

    fn refuse_currying(&self) -> Parsed<()> {
        if self.at_atom() {
            return self.expected("an operator or a comma: several arguments go in one tuple");
        }
        Ok(())
    }

    fn atom(&mut self) -> Parsed<Node> {
        let start = self.span().start;
        if self.eat("(") {
            let fields = self.separated(",", Self::expr)?;
            self.expect(")")?;
            return self.tuple(start, fields);
        } else if self.eat("[") {
            let empty = self.peek() == Token::Word("]");
            let items = if empty { vec![] } else { self.separated(",", Self::expr)? };
            self.expect("]")?;
            return self.node(start, Form::List, items);
        } else if self.eat("let") {
            return self.declarations();
        }
        let form = match (self.peek(), self.peek_name()) {
            (Token::Int(value), _) => Form::Int(value),
            (Token::Real(value), _) => Form::Real(value),
            (Token::Word("_"), _) => Form::Wildcard,
            (Token::Word("fn"), _) => return self.expected("a value: functions are not values"),
            (_, Some(name)) => Form::Ident(name),
            _ => return self.expected("an expression"),
        };
        self.at += 1;
        self.node(start, form, vec![])
    }

    /// What follows `let`, up to and with its `end`.
    fn declarations(&mut self) -> Parsed<Node> {
        self.eat(";");
        let start = self.span().start;
        if self.eat("val") {
            let pattern = self.operators(ABOVE_EQUALS)?;
            let pattern = self.annotated(pattern)?;
            self.expect("=")?;
            let value = self.expr()?;
            let rest = self.nested(Self::declarations)?;
            self.node(start, Form::Case, vec![value, pattern, rest])
        } else if self.eat("fun") {
            let function = self.function()?;
            let rest = self.nested(Self::declarations)?;
            self.node(start, Form::Let, vec![function, rest])
        } else if self.eat("in") {
            let body = self.expr()?;
            self.expect("end")?;
            Ok(body)
        } else {
            self.expected("`val`, `fun` or `in`")
        }
    }

    fn annotated(&mut self, node: Node) -> Parsed<Node> {
        if self.eat(":") { self.infix(node, ":", 0) } else { Ok(node) }
    }

    /// What follows `fun`. Several clauses become one `case` on the parameters.
    pub fn function(&mut self) -> Parsed<Node> {
        let start = self.span().start;
        let name = self.name()?;
        let mut clauses = self.clause()?;
        while self.eat("|") {
            self.expect(name.as_str())?;
            clauses.extend(self.clause()?);
        }
        if self.peek() == Token::Word("and") {
            return fault(&self.span(), "for mutual recursion, nest one function in the other");
        }
        if clauses.len() > 2 {
            let arity = if clauses[0].form == Form::Tuple { clauses[0].args.len() } else { 1 };
            let names = (1..).map(|i| format!("Arg{i}")).filter(|name| !self.text.contains(name));
            let names: Vec<_> = names.take(arity).collect();
            let params = |p: &mut Self| {
                let fields =
                    names.iter().map(|name| p.ident(start, name)).collect::<Parsed<_>>()?;
                p.tuple(start, fields)
            };
            clauses.insert(0, params(self)?);
            clauses = vec![params(self)?, self.node(start, Form::Case, clauses)?];
        }
        self.node(start, Form::Fun(name), clauses)
    }

    fn clause(&mut self) -> Parsed<Vec<Node>> {
        let params = self.atom()?;
        self.refuse_currying()?;
        let result = if self.eat(":") { Some(self.ty()?) } else { None };
        self.expect("=")?;
        let mut body = self.expr()?;
        if let Some(ty) = result {
            body = self.node(body.span.start, Form::Typed(ty), vec![body])?;
        }
        Ok(vec![params, body])
    }
}

const ABOVE_EQUALS: u8 = 5;

fn precedence(operator: &str) -> Option<u8> {
    match operator {
        "as" => Some(0),
        "orelse" => Some(1),
        "andalso" => Some(2),
        ":" => Some(3),
        "::" => Some(5),
        _ => Prim::spelled(operator).next()?.precedence(),
    }
}

pub(super) fn within_nesting(depth: usize, span: &Span) -> Parsed<()> {
    if depth > MAX_NESTING {
        return fault(span, format!("this is nested past the limit of {MAX_NESTING} levels"));
    }
    Ok(())
}

fn within_fields(count: usize, span: &Span) -> Parsed<()> {
    // A parameter list is written as a tuple, and may be longer than one that is built.
    if count > 2 * MAX_FIELDS {
        return fault(span, format!("this has more than {} parts", 2 * MAX_FIELDS));
    }
    Ok(())
}

/// Aliases and inference can double a type at each step, so its written size has a limit too.
pub(super) fn within_type_size(ty: Type, span: &Span) -> Parsed<Type> {
    if ty.parts().nth(MAX_NESTING).is_some() {
        return fault(span, format!("this type has more than {MAX_NESTING} parts"));
    }
    Ok(ty)
}
