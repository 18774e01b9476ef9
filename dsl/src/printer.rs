//! Prints programs as Standard ML, with the sugar put back. Parsing the text gives
//! the same program.

use std::fmt;

use pretty::RcDoc;

use crate::interpreter::with_stack;
use crate::{Expr, Kind, Pattern, Program, Shape, Signature, Type, TypeKind};

const WIDTH: usize = 92;

// How tightly a context binds. Infix operators lie between, at Standard ML's own levels.
/// Anything may stand here.
const OPEN: u8 = 0;
/// An arm may follow, which a `case` would take for its own.
const BEFORE_ARM: u8 = 1;
const ORELSE: u8 = 2;
const ANDALSO: u8 = 3;
const CONS: u8 = 5;
const APPLY: u8 = 9;
const ATOM: u8 = 10;

type Doc = RcDoc<'static>;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut parts = vec![];
        if self.functions.iter().any(|f| f.body.walk().any(|e| e.kind == Kind::Hole)) {
            parts.push(text("exception Hole"));
        }
        parts.extend(self.datatypes.iter().map(|datatype| {
            let constructors = datatype.constructors.iter().map(|c| match &c.fields[..] {
                [] => text(c.name),
                fields => text(format!("{} of {}", c.name, Type::tuple(fields.to_vec()))),
            });
            let constructors = Doc::intersperse(constructors, Doc::line().append("| "));
            hang(text(format!("datatype {} =", datatype.name)), constructors)
        }));
        parts.extend(self.functions.iter().map(|f| self.function_doc(&f.signature, &f.body)));
        let blank_line = Doc::hardline().append(Doc::hardline());
        with_stack(|| {
            Doc::intersperse(parts, blank_line).append(Doc::hardline()).render_fmt(WIDTH, f)
        })
    }
}

impl Program {
    /// An expression of this program, as text.
    pub fn show(&self, expr: &Expr) -> String {
        self.expr_doc(expr, OPEN).pretty(WIDTH).to_string()
    }

    fn function_doc(&self, signature: &Signature, body: &Expr) -> Doc {
        let param = |p: &Pattern| self.pattern_doc(p, APPLY).append(format!(" : {}", p.ty));
        let params =
            Doc::intersperse(signature.params.iter().map(param), text(",").append(Doc::softline()));
        let head = text(format!("fun {} (", signature.name))
            .append(params.nest(signature.name.as_str().len() as isize + 6).group())
            .append(format!(") : {} =", signature.result));
        hang(head, self.expr_doc(body, OPEN))
    }

    fn expr_doc(&self, expr: &Expr, context: u8) -> Doc {
        let child =
            |index: usize, context| with_stack(|| self.expr_doc(&expr.args[index], context));
        let (doc, level) = match &expr.kind {
            Kind::Var(name) => (text(name), ATOM),
            Kind::Int(value) => (text(number(value)), ATOM),
            Kind::Real(bits) => (text(number(f64::from_bits(*bits))), ATOM),
            Kind::Hole => (text("raise Hole"), BEFORE_ARM),
            Kind::Call(name) => applied(name, expr.args.len(), child),
            Kind::Con(tag) => match list_items(expr) {
                Some(items) => {
                    (enclosed("[", items.iter().map(|e| self.expr_doc(e, OPEN)), "]"), ATOM)
                }
                None => self.constructed(expr.ty, *tag, expr.args.len(), child),
            },
            Kind::Prim(prim) => {
                let evident = expr.args.iter().any(is_evident);
                let operand = |index: usize, context| match evident {
                    true => child(index, context),
                    false => self.tested_doc(&expr.args[index]),
                };
                match prim.precedence() {
                    Some(level) => {
                        infix(operand(0, level), prim.spelling(), operand(1, level + 1), level)
                    }
                    None => applied(prim.spelling(), expr.args.len(), operand),
                }
            }
            Kind::Case(_) | Kind::Let(_) if declares(expr) => (self.let_doc(expr), ATOM),
            Kind::Case(_) | Kind::Let(_) => self.case_doc(expr, context),
        };
        parenthesised(doc, level < context)
    }

    /// An expression whose context does not tell its type.
    fn tested_doc(&self, expr: &Expr) -> Doc {
        if is_evident(expr) {
            return with_stack(|| self.expr_doc(expr, ORELSE));
        }
        parenthesised(self.expr_doc(expr, APPLY).append(format!(" : {}", expr.ty)), true)
    }

    fn case_doc(&self, expr: &Expr, context: u8) -> (Doc, u8) {
        let doc = |expr, context| with_stack(|| self.expr_doc(expr, context));
        match expr.as_branch() {
            Some([test, yes, no]) if *no == Expr::bool(false) => {
                infix(doc(test, ANDALSO), "andalso", doc(yes, ANDALSO + 1), ANDALSO)
            }
            Some([test, yes, no]) if *yes == Expr::bool(true) => {
                infix(doc(test, ORELSE), "orelse", doc(no, ORELSE + 1), ORELSE)
            }
            Some([test, yes, no]) => {
                let last = doc(no, if context == BEFORE_ARM { BEFORE_ARM } else { OPEN });
                let otherwise = match no.as_branch() {
                    Some(_) => text("else ").append(last),
                    None => hang(text("else"), last),
                };
                let test = text("if ").append(doc(test, ORELSE).nest(3));
                let parts = [test, hang(text("then"), doc(yes, OPEN)), otherwise];
                (Doc::intersperse(parts, Doc::line()).group(), BEFORE_ARM)
            }
            None => {
                let mut whole =
                    text("case ").append(self.tested_doc(&expr.args[0]).nest(5)).append(" of");
                for (index, arm) in expr.args.iter().enumerate().skip(1) {
                    let pattern = self.pattern_doc(&expr.binders(index)[0], OPEN).append(" =>");
                    let body =
                        doc(arm, if index + 1 == expr.args.len() { OPEN } else { BEFORE_ARM });
                    whole =
                        whole.append(Doc::hardline()).append(if index == 1 { "  " } else { "| " });
                    whole = whole.append(hang(pattern, body).nest(2));
                }
                (whole, OPEN)
            }
        }
    }

    fn let_doc(&self, mut expr: &Expr) -> Doc {
        let mut declarations = vec![];
        while declares(expr) {
            declarations.push(with_stack(|| match &expr.kind {
                Kind::Let(signature) => self.function_doc(signature, &expr.args[0]),
                _ => {
                    let head = text("val ").append(self.pattern_doc(&expr.binders(1)[0], APPLY));
                    hang(head.append(" ="), self.tested_doc(&expr.args[0]))
                }
            }));
            expr = &expr.args[1];
        }
        let indented = |doc: Doc| Doc::hardline().append(doc).nest(2).append(Doc::hardline());
        text("let")
            .append(indented(Doc::intersperse(declarations, Doc::hardline())))
            .append("in")
            .append(indented(with_stack(|| self.expr_doc(expr, OPEN))))
            .append("end")
    }

    fn pattern_doc(&self, pattern: &Pattern, context: u8) -> Doc {
        let (doc, level) = match &pattern.shape {
            Shape::Any => return pattern.name.map_or(text("_"), text),
            Shape::Int(value) => (text(number(value)), ATOM),
            Shape::Con(tag, fields) => {
                self.constructed(pattern.ty, *tag, fields.len(), |i, context| {
                    with_stack(|| self.pattern_doc(&fields[i], context))
                })
            }
        };
        match pattern.name {
            Some(name) => parenthesised(text(format!("{name} as ")).append(doc), context > OPEN),
            None => parenthesised(doc, level < context),
        }
    }

    fn constructed(
        &self,
        ty: Type,
        tag: u8,
        arity: usize,
        field: impl Fn(usize, u8) -> Doc,
    ) -> (Doc, u8) {
        match ty.kind() {
            TypeKind::Bool => (text(tag == 1), ATOM),
            TypeKind::List(_) if tag == 0 => (text("[]"), ATOM),
            TypeKind::List(_) => infix(field(0, CONS + 1), "::", field(1, CONS), CONS),
            TypeKind::Tuple(_) => (enclosed("(", (0..arity).map(|i| field(i, OPEN)), ")"), ATOM),
            _ => applied(self.declared(ty)[usize::from(tag)].name, arity, field),
        }
    }
}

/// Whether this is printed as a declaration in a `let`.
fn declares(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Case(patterns) => matches!(&patterns[..], [only] if only.is_irrefutable()),
        kind => matches!(kind, Kind::Let(_)),
    }
}

/// Whether the text of this tells its type, with no help from around it.
fn is_evident(expr: &Expr) -> bool {
    match (&expr.kind, expr.ty.kind()) {
        (Kind::Hole, _) => false,
        (Kind::Con(_), TypeKind::List(_)) => expr.args.iter().any(is_evident),
        (Kind::Con(_), TypeKind::Tuple(_)) => expr.args.iter().all(is_evident),
        (Kind::Case(_) | Kind::Let(_), _) => expr.args[1..].iter().any(is_evident),
        _ => true,
    }
}

/// The items of a list that is written out to its end.
fn list_items(mut expr: &Expr) -> Option<Vec<&Expr>> {
    let mut items = vec![];
    while let (Kind::Con(_), TypeKind::List(_)) = (&expr.kind, expr.ty.kind()) {
        let [head, tail] = &expr.args[..] else { return Some(items) };
        items.push(head);
        expr = tail;
    }
    None
}

/// `Debug` gives the fewest digits that read back as the same real.
pub(crate) fn number(value: impl fmt::Debug) -> String {
    format!("{value:?}").replace('-', "~")
}

fn text(text: impl fmt::Display) -> Doc {
    Doc::as_string(text)
}

/// `body` after `head` if it fits on the line, or else indented below it.
fn hang(head: Doc, body: Doc) -> Doc {
    head.append(Doc::line().append(body).nest(2).group())
}

fn parenthesised(doc: Doc, needed: bool) -> Doc {
    if needed { text("(").append(doc.nest(1)).append(")") } else { doc }
}

fn enclosed(open: &str, items: impl Iterator<Item = Doc>, close: &str) -> Doc {
    let items = Doc::intersperse(items, text(",").append(Doc::line()));
    text(open).append(Doc::line_().append(items).nest(2)).append(text(close)).group()
}

fn infix(left: Doc, operator: &str, right: Doc, level: u8) -> (Doc, u8) {
    (left.append(Doc::line()).append(format!("{operator} ")).append(right.nest(2)).group(), level)
}

fn applied(
    name: impl fmt::Display,
    arity: usize,
    argument: impl Fn(usize, u8) -> Doc,
) -> (Doc, u8) {
    let arguments = match arity {
        0 => return (text(name), ATOM),
        1 => argument(0, ATOM),
        _ => enclosed("(", (0..arity).map(|index| argument(index, OPEN)), ")"),
    };
    (text(format!("{name} ")).append(arguments), APPLY)
}
