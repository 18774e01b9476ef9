//! Turns a rule into functions of statements, for any [`Dialect`].
//!
//! An expression stays an expression where it can. A binding or a `case` becomes statements ahead
//! of it. A local function moves to the top level, with its free variables as further parameters.

use std::sync::Arc;

use serde_json::{Value, json};

use super::dialect::{Code, Dialect, fill};
use super::glue::Glue;
use super::names::{Names, snake_case};
use super::records::Records;
use crate::dsl::{
    Expr, Failure, Function, Kind, Name, Pattern, Prim, Program, Shape, Signature, Type,
};

/// A failure says what the targets cannot express.
type Translated<T> = Result<T, String>;

type Lines = Vec<String>;

/// The parts of a template: the types and functions of a rule and its glue.
pub fn rule(dialect: &Dialect, rule: &Program, glue: &Glue) -> Translated<Value> {
    let outcome = Type::tuple(vec![Type::bool(), glue.component, glue.constant]);
    let roles = [
        (glue.verdict, "Verdict"),
        (glue.threshold, "Threshold"),
        (glue.constant, "Constant"),
        (glue.component, "Component"),
        (outcome, "Outcome"),
    ];
    let functions = [&rule.functions[..], &glue.program.functions].concat();
    let mut translator = Translator {
        dialect,
        program: rule,
        functions: &functions,
        records: Records::new(dialect, rule, &roles),
        globals: Names::default(),
        translated: vec![None; functions.len()],
        constructors: vec![],
        definitions: vec![],
        scope: Scope::default(),
    };
    for index in rule.functions.len()..functions.len() {
        translator.top_level(index)?;
    }
    let Translator { mut records, definitions, .. } = translator;
    let functions = definitions.join(dialect.between_functions);
    let calls =
        |helpers: &[&str]| helpers.iter().any(|name| functions.contains(&format!("{name}(")));
    let overflows = calls(&["checked", "int_mul", "int_div", "int_floor"]);
    Ok(json!({
        "overflows": overflows,
        "fails": overflows || calls(&["fail", "int_mod"]),
        "component": records.name(glue.component)?,
        "constant": records.name(glue.constant)?,
        "outcome": records.name(outcome)?,
        "types": records.declarations.join("\n"),
        "functions": functions,
    }))
}

struct Translator<'a> {
    dialect: &'a Dialect,
    program: &'a Program,
    /// Those of the rule, and then those of the glue.
    functions: &'a [Arc<Function>],
    records: Records<'a>,
    globals: Names,
    /// The identifier of each function that has been needed.
    translated: Vec<Option<String>>,
    constructors: Vec<((Type, u8), String)>,
    /// Each comes after all that it calls.
    definitions: Vec<String>,
    scope: Scope,
}

/// An identifier and its type.
type Variable = (String, Type);

/// A function's identifier and free variables.
type Callee = (String, Vec<Variable>);

/// What is known inside one top-level function, where no identifier hides another.
#[derive(Default)]
struct Scope {
    function: usize,
    names: Names,
    variables: Vec<(Name, Variable)>,
    /// A local function cannot be called until its body is done.
    local_functions: Vec<(Name, Option<Callee>)>,
    used: Vec<Variable>,
}

/// Where the statements of an expression leave its value.
#[derive(Clone, Copy)]
enum Sink<'a> {
    Return,
    Assign(&'a str),
}

impl Translator<'_> {
    fn top_level(&mut self, index: usize) -> Translated<String> {
        if let Some(identifier) = &self.translated[index] {
            return Ok(identifier.clone());
        }
        let Function { signature, body } = &*self.functions[index];
        let identifier = match index < self.program.functions.len() {
            true => self.globals.global(signature.name.as_str()),
            false => snake_case(signature.name.as_str()),
        };
        let caller =
            std::mem::replace(&mut self.scope, Scope { function: index, ..Scope::default() });
        self.function(&identifier, signature, body)?;
        self.scope = caller;
        Ok(self.translated[index].insert(identifier).clone())
    }

    /// Defines a function, and gives its free variables.
    fn function(
        &mut self,
        identifier: &str,
        signature: &Signature,
        body: &Expr,
    ) -> Translated<Vec<Variable>> {
        let (outer, outer_used) =
            (self.scope.variables.len(), std::mem::take(&mut self.scope.used));
        let (mut params, mut lines) = (vec![], vec![]);
        for param in &signature.params {
            let first = param.variables().first().map(|variable| format!("{}Parts", variable.0));
            let wanted = param.name.map(|name| name.to_string()).or(first);
            let variable =
                (self.scope.names.local(wanted.as_deref().unwrap_or("unused")), param.ty);
            self.bind(param, &Code::atom(&variable.0), body, &mut lines)?;
            params.push(variable);
        }
        self.deliver(body, Sink::Return, &mut lines)?;
        self.scope.variables.truncate(outer);
        let mut free = std::mem::replace(&mut self.scope.used, outer_used);
        free.retain(|variable| self.scope.variables.iter().any(|known| known.1 == *variable));
        params.extend(free.clone());
        self.define(identifier, &params, signature.result, lines)?;
        Ok(free)
    }

    fn define(
        &mut self,
        name: &str,
        params: &[Variable],
        result: Type,
        mut body: Lines,
    ) -> Translated<()> {
        let dialect = self.dialect;
        let param =
            |(name, ty): &Variable| Ok(fill(dialect.param, &[name, &self.records.name(*ty)?]));
        let params = params.iter().map(param).collect::<Translated<Vec<_>>>()?.join(", ");
        let last = body.last_mut().expect("a function returns");
        *last = fill(dialect.result, &[last.trim_start_matches("return ").trim_end_matches(';')]);
        let head = fill(dialect.function, &[name, &params, &self.records.name(result)?]);
        let lines = head
            .lines()
            .map(String::from)
            .chain(indented(body))
            .chain(dialect.end.map(String::from));
        self.definitions
            .push(lines.map(|line| dialect.wrapped(&line)).collect::<Vec<_>>().join("\n"));
        Ok(())
    }

    /// The function that stands for a constructor of a datatype.
    fn constructor(&mut self, ty: Type, tag: u8) -> Translated<String> {
        if let Some((_, identifier)) = self.constructors.iter().find(|known| known.0 == (ty, tag)) {
            return Ok(identifier.clone());
        }
        self.records.name(ty)?;
        let constructor = &self.program.declared(ty)[usize::from(tag)];
        let identifier = match constructor.name.as_str() {
            name @ ("join" | "keep") => name.to_owned(),
            name => self.globals.global(name),
        };
        let params: Vec<_> =
            (1..).map(|i| format!("field{i}")).zip(constructor.fields.clone()).collect();
        let fields = params.iter().map(|param| Code::atom(&param.0)).collect();
        let value = self.records.build(ty, tag, fields)?;
        self.define(&identifier, &params, ty, vec![self.delivery(&value, Sink::Return)])?;
        self.constructors.push(((ty, tag), identifier.clone()));
        Ok(identifier)
    }

    /// Appends the statements that compute `expr` and hand it to `sink`.
    fn deliver(&mut self, expr: &Expr, sink: Sink, lines: &mut Lines) -> Translated<()> {
        match &expr.kind {
            Kind::Case(patterns) => self.case(patterns, expr, sink, lines),
            Kind::Let(signature) => {
                self.with_function(signature, expr, |this| this.deliver(&expr.args[1], sink, lines))
            }
            _ => {
                let value = self.value(expr, lines)?;
                lines.push(self.delivery(&value, sink));
                Ok(())
            }
        }
    }

    fn delivery(&self, value: &Code, sink: Sink) -> String {
        let value = self.dialect.breakable(value);
        let statement = match sink {
            Sink::Return => format!("return {value}"),
            Sink::Assign(variable) => format!("{variable} = {value}"),
        };
        fill(self.dialect.statement, &[&statement])
    }

    /// An expression for `expr`, after any statements that it needs.
    fn value(&mut self, expr: &Expr, lines: &mut Lines) -> Translated<Code> {
        self.records.name(expr.ty)?;
        let mut args = |this: &mut Self| -> Translated<Vec<_>> {
            expr.args.iter().map(|arg| this.value(arg, lines)).collect()
        };
        Ok(match &expr.kind {
            Kind::Var(name) => {
                let found = self.scope.variables.iter().rfind(|known| known.0 == *name);
                self.used(found.expect("variables are in scope").1.clone())
            }
            Kind::Int(value) => self.dialect.int(*value),
            Kind::Real(bits) => Code::number(format!("{:?}", f64::from_bits(*bits))),
            Kind::Hole => self.fail(Failure::Hole, expr.ty, lines)?,
            Kind::Prim(prim @ (Prim::Equal | Prim::Unequal)) if expr.args[0].ty != Type::bool() => {
                let [a, b] = [0, 1].map(|i| self.stored(&expr.args[i], "compared", lines));
                let equal = self.dialect.all(self.records.equal(&a?, &b?, expr.args[0].ty));
                let equal = equal.expect("a value has a field");
                if *prim == Prim::Equal { equal } else { self.dialect.not(&equal) }
            }
            Kind::Prim(prim) => self.dialect.prim(*prim, &args(self)?),
            Kind::Con(tag) if expr.ty == Type::bool() => self.dialect.bool(*tag == 1),
            Kind::Con(_) if expr.ty.is_tuple() => {
                let fields = args(self)?;
                self.records.build(expr.ty, 0, fields)?
            }
            Kind::Con(tag) => Code::call(&self.constructor(expr.ty, *tag)?, &args(self)?),
            Kind::Call(name) => {
                let mut args = args(self)?;
                let (identifier, free) = self.callee(*name)?;
                args.extend(free.into_iter().map(|variable| self.used(variable)));
                Code::call(&identifier, &args)
            }
            Kind::Let(signature) => {
                self.with_function(signature, expr, |this| this.value(&expr.args[1], lines))?
            }
            Kind::Case(patterns) => match expr.as_branch() {
                Some(parts) => self.choice(parts, lines)?,
                None => {
                    let variable = self.declare(expr.ty, lines)?;
                    self.case(patterns, expr, Sink::Assign(&variable), lines)?;
                    Code::atom(variable)
                }
            },
        })
    }

    /// An `if` as a value. It is an expression unless an arm needs statements.
    fn choice(&mut self, [test, yes, no]: [&Expr; 3], lines: &mut Lines) -> Translated<Code> {
        let (test, mut then, mut otherwise) = (self.value(test, lines)?, vec![], vec![]);
        let (a, b) = (self.value(yes, &mut then)?, self.value(no, &mut otherwise)?);
        if !then.is_empty() || !otherwise.is_empty() {
            let variable = self.declare(yes.ty, lines)?;
            let sink = Sink::Assign(&variable);
            then.push(self.delivery(&a, sink));
            otherwise.push(self.delivery(&b, sink));
            lines.extend(self.branch(&test, then, otherwise, sink));
            Ok(Code::atom(variable))
        } else if *no == Expr::bool(false) {
            Ok(self.dialect.all([test, a]).expect("there are two tests"))
        } else if *yes == Expr::bool(true) {
            Ok(self.dialect.either(&test, &b))
        } else {
            Ok(self.dialect.choice([&test, &a, &b]))
        }
    }

    fn case(
        &mut self,
        patterns: &[Pattern],
        expr: &Expr,
        sink: Sink,
        lines: &mut Lines,
    ) -> Translated<()> {
        let tested = match expr.as_branch() {
            Some([test, ..]) => self.value(test, lines)?,
            None => {
                let name = patterns[0].name.map_or("tested", Name::as_str);
                self.stored(&expr.args[0], name, lines)?
            }
        };
        let (mut arms, mut untested) = (vec![], self.program.variants(expr.args[0].ty).len());
        let mut tags = vec![];
        for (pattern, arm) in patterns.iter().zip(&expr.args[1..]) {
            let (outer, mut block) = (self.scope.variables.len(), vec![]);
            self.bind(pattern, &tested, arm, &mut block)?;
            self.deliver(arm, sink, &mut block)?;
            self.scope.variables.truncate(outer);
            let mut test = self.dialect.all(self.fits(pattern, &tested));
            if let Shape::Con(tag, fields) = &pattern.shape
                && fields.iter().all(Pattern::is_irrefutable)
                && !tags.contains(tag)
            {
                tags.push(*tag);
                untested -= 1;
                test = test.filter(|_| untested > 0);
            }
            let Some(test) = test else {
                lines.extend(self.chain(arms, block, sink));
                return Ok(());
            };
            arms.push((test, block));
        }
        let mut block = vec![];
        let zero = self.fail(Failure::Match, expr.ty, &mut block)?;
        block.push(self.delivery(&zero, sink));
        lines.extend(self.chain(arms, block, sink));
        Ok(())
    }

    fn chain(&self, arms: Vec<(Code, Lines)>, last: Lines, sink: Sink) -> Lines {
        arms.into_iter().rfold(last, |rest, (test, block)| self.branch(&test, block, rest, sink))
    }

    /// After an arm that returns, the other one needs no `else`.
    fn branch(&self, test: &Code, then: Lines, otherwise: Lines, sink: Sink) -> Lines {
        let dialect = self.dialect;
        let mut lines = vec![fill(dialect.test, &[&dialect.breakable(test)])];
        lines.extend(indented(then));
        let end = dialect.end.map(String::from);
        match sink {
            Sink::Return => lines.extend(end.into_iter().chain(otherwise)),
            Sink::Assign(_) => {
                lines.push(dialect.otherwise.into());
                lines.extend(indented(otherwise).chain(end));
            }
        }
        lines
    }

    /// The tests that all hold if `value` fits `pattern`.
    fn fits(&self, pattern: &Pattern, value: &Code) -> Vec<Code> {
        match &pattern.shape {
            Shape::Any => vec![],
            Shape::Int(wanted) => vec![value.compare("==", &self.dialect.int(*wanted))],
            Shape::Con(tag, fields) => {
                let field =
                    |(i, field)| self.fits(field, &self.records.field(value, pattern.ty, *tag, i));
                let own = self.records.has_tag(value, pattern.ty, *tag);
                own.into_iter().chain(fields.iter().enumerate().flat_map(field)).collect()
            }
        }
    }

    /// Brings into scope the variables of `pattern` that `user` mentions.
    fn bind(
        &mut self,
        pattern: &Pattern,
        value: &Code,
        user: &Expr,
        lines: &mut Lines,
    ) -> Translated<()> {
        if let Some(name) =
            pattern.name.filter(|&name| user.walk().any(|e| e.kind == Kind::Var(name)))
        {
            let identifier = self.store(value, pattern.ty, name.as_str(), lines)?;
            self.scope.variables.push((name, (identifier, pattern.ty)));
        }
        if let Shape::Con(tag, fields) = &pattern.shape {
            for (index, field) in fields.iter().enumerate() {
                self.bind(field, &self.records.field(value, pattern.ty, *tag, index), user, lines)?;
            }
        }
        Ok(())
    }

    fn stored(&mut self, expr: &Expr, name: &str, lines: &mut Lines) -> Translated<Code> {
        let value = self.value(expr, lines)?;
        self.store(&value, expr.ty, name, lines).map(Code::atom)
    }

    /// A variable that holds `value`: a new one, unless `value` is one already.
    fn store(
        &mut self,
        value: &Code,
        ty: Type,
        name: &str,
        lines: &mut Lines,
    ) -> Translated<String> {
        if self.scope.names.has(&value.text) {
            return Ok(value.text.clone());
        }
        let (identifier, value) = (self.scope.names.local(name), self.dialect.breakable(value));
        lines.push(fill(self.dialect.define, &[&identifier, &self.records.name(ty)?, &value]));
        Ok(identifier)
    }

    fn declare(&mut self, ty: Type, lines: &mut Lines) -> Translated<String> {
        let identifier = self.scope.names.local("value");
        lines.push(fill(self.dialect.declare, &[&identifier, &self.records.name(ty)?]));
        Ok(identifier)
    }

    fn used(&mut self, variable: Variable) -> Code {
        let code = Code::atom(&variable.0);
        if !self.scope.used.contains(&variable) {
            self.scope.used.push(variable);
        }
        code
    }

    /// C's `fail` returns, so a value must follow it.
    fn fail(&mut self, failure: Failure, ty: Type, lines: &mut Lines) -> Translated<Code> {
        lines.push(fill(self.dialect.statement, &[&format!("fail(\"{failure}\")")]));
        self.records.zero(ty)
    }

    /// Runs `rest` with the function of a `let fun` in scope.
    fn with_function<T>(
        &mut self,
        signature: &Signature,
        whole: &Expr,
        rest: impl FnOnce(&mut Self) -> Translated<T>,
    ) -> Translated<T> {
        let index = self.scope.local_functions.len();
        self.scope.local_functions.push((signature.name, None));
        if whole.args[1].walk().any(|node| node.kind == Kind::Call(signature.name)) {
            let identifier = self.globals.global(signature.name.as_str());
            let free = self.function(&identifier, signature, &whole.args[0])?;
            self.scope.local_functions[index].1 = Some((identifier, free));
        }
        let result = rest(self);
        self.scope.local_functions.truncate(index);
        result
    }

    fn callee(&mut self, name: Name) -> Translated<Callee> {
        let recurses = || format!("the rule's function `{name}` calls itself");
        if let Some((_, local)) = self.scope.local_functions.iter().rfind(|local| local.0 == name) {
            return local.clone().ok_or_else(recurses);
        }
        let earlier = &self.functions[..self.scope.function];
        let index = earlier.iter().rposition(|f| f.signature.name == name).ok_or_else(recurses)?;
        Ok((self.top_level(index)?, vec![]))
    }
}

fn indented(lines: Lines) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("    {line}"))
}
