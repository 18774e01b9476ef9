//! How Rust, C and Python spell each construct. In a form, `$0`, `$1` and `$2` stand for its parts.

use crate::dsl::Prim;

const WIDTH: usize = 100;

pub struct Dialect {
    /// Those of real, int and bool.
    pub types: [&'static str; 3],
    pub bools: [&'static str; 2],
    pub int: &'static str,
    /// Name and fields; a field's type and number; and what lies between two fields.
    pub record_type: [&'static str; 3],
    /// Type and fields.
    pub record: &'static str,
    /// Record and number.
    pub field: &'static str,
    pub and: &'static str,
    pub or: &'static str,
    pub not: &'static str,
    /// Test and both values.
    pub choice: &'static str,
    pub abs: &'static str,
    pub int_abs: &'static str,
    pub ln: &'static str,
    /// Name of a mathematical function, and argument.
    pub math: &'static str,
    pub to_real: &'static str,
    /// Name, type and value.
    pub define: &'static str,
    /// Name and type.
    pub declare: &'static str,
    pub param: &'static str,
    /// Name, parameters and result.
    pub function: &'static str,
    pub test: &'static str,
    pub otherwise: &'static str,
    /// A language with no line to end a block ends its statements at line breaks.
    pub end: Option<&'static str>,
    pub statement: &'static str,
    /// A function's last line.
    pub result: &'static str,
    pub between_functions: &'static str,
}

pub const RUST: Dialect = Dialect {
    types: ["f64", "i64", "bool"],
    bools: ["false", "true"],
    int: "$0_i64",
    record_type: ["type $0 = ($1);", "$0", ", "],
    record: "($1)",
    field: "$0.$1",
    and: "&&",
    or: "||",
    not: "!$0",
    choice: "if $0 { $1 } else { $2 }",
    abs: "f64::abs($0)",
    int_abs: "i64::abs($0)",
    ln: "f64::ln($0)",
    math: "f64::$0($1)",
    to_real: "$0 as f64",
    define: "let $0: $1 = $2;",
    declare: "let $0: $1;",
    param: "$0: $1",
    function: "fn $0($1) -> $2 {",
    test: "if $0 {",
    otherwise: "} else {",
    end: Some("}"),
    statement: "$0;",
    result: "$0",
    between_functions: "\n\n",
};

pub const C: Dialect = Dialect {
    types: ["double", "int64_t", "bool"],
    int: "$0LL",
    record_type: ["typedef struct { $1; } $0;", "$0 _$1", "; "],
    record: "($0){$1}",
    field: "$0._$1",
    choice: "$0 ? $1 : $2",
    abs: "fabs($0)",
    int_abs: "llabs($0)",
    ln: "log($0)",
    math: "$0($1)",
    to_real: "(double)$0",
    define: "$1 $0 = $2;",
    declare: "$1 $0;",
    param: "$1 $0",
    function: "static inline $2 $0($1) {",
    test: "if ($0) {",
    result: "return $0;",
    ..RUST
};

pub const PYTHON: Dialect = Dialect {
    types: ["float", "int", "bool"],
    bools: ["False", "True"],
    int: "$0",
    record_type: ["$0 = tuple[$1]", "$0", ", "],
    field: "$0[$1]",
    and: "and",
    or: "or",
    not: "not $0",
    choice: "$1 if $0 else $2",
    abs: "abs($0)",
    int_abs: "abs($0)",
    ln: "math.log($0)",
    math: "math.$0($1)",
    to_real: "float($0)",
    define: "$0 = $2",
    declare: "$0: $1",
    function: "@compiled\ndef $0($1) -> $2:",
    test: "if $0:",
    otherwise: "else:",
    end: None,
    statement: "$0",
    result: "return $0",
    between_functions: "\n\n\n",
    ..RUST
};

/// How tightly an expression binds. These levels hold in all three languages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Choice,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Atom,
}

/// An expression of the target language.
#[derive(Clone, Debug)]
pub struct Code {
    pub text: String,
    level: Level,
}

impl Code {
    pub fn atom(text: impl Into<String>) -> Self {
        Self { text: text.into(), level: Level::Atom }
    }

    pub fn number(text: String) -> Self {
        Self { level: if text.starts_with('-') { Level::Sign } else { Level::Atom }, text }
    }

    pub fn call(function: &str, args: &[Code]) -> Self {
        Self::atom(format!("{function}({})", Self::list(args)))
    }

    pub fn list(items: &[Code]) -> String {
        items.iter().map(|item| item.text.as_str()).collect::<Vec<_>>().join(", ")
    }

    pub fn compare(&self, operator: &str, other: &Self) -> Self {
        let text = format!("{} {operator} {}", self.at(Level::Sum), other.at(Level::Sum));
        Self { text, level: Level::Comparison }
    }

    /// Operators group to the left, and the order of floating-point operations must stay.
    fn infix(&self, operator: &str, other: &Self, level: Level) -> Self {
        let right =
            if other.level > level { other.text.clone() } else { format!("({})", other.text) };
        Self { text: format!("{} {operator} {right}", self.at(level)), level }
    }

    fn at(&self, level: Level) -> String {
        if self.level < level { format!("({})", self.text) } else { self.text.clone() }
    }
}

pub fn fill(form: &str, parts: &[&str]) -> String {
    // No part holds a dollar sign.
    (0..)
        .zip(parts)
        .fold(form.into(), |text: String, (i, part)| text.replace(&format!("${i}"), part))
}

impl Dialect {
    pub fn bool(&self, value: bool) -> Code {
        Code::atom(self.bools[usize::from(value)])
    }

    pub fn int(&self, value: i64) -> Code {
        Code::number(fill(self.int, &[&value.to_string()]))
    }

    pub fn not(&self, test: &Code) -> Code {
        Code { text: fill(self.not, &[&test.at(Level::Atom)]), level: Level::Not }
    }

    /// `None` if there is nothing to test.
    pub fn all(&self, tests: impl IntoIterator<Item = Code>) -> Option<Code> {
        tests.into_iter().reduce(|left, right| left.infix(self.and, &right, Level::And))
    }

    pub fn either(&self, left: &Code, right: &Code) -> Code {
        // C compilers warn of `&&` inside `||`.
        let side =
            |code: &Code| code.at(if code.level == Level::Or { Level::Or } else { Level::Not });
        Code { text: format!("{} {} {}", side(left), self.or, side(right)), level: Level::Or }
    }

    pub fn choice(&self, parts: [&Code; 3]) -> Code {
        // Rust's braces need no parentheses inside them.
        let arm = if self.choice.contains('{') { Level::Choice } else { Level::Or };
        let [test, yes, no] = [parts[0].at(Level::Or), parts[1].at(arm), parts[2].at(arm)];
        Code { text: fill(self.choice, &[&test, &yes, &no]), level: Level::Choice }
    }

    /// Any primitive on ints, reals and bools. The templates define the helpers that it calls.
    pub fn prim(&self, prim: Prim, args: &[Code]) -> Code {
        use Prim::*;
        let (a, b, spelling) = (&args[0], &args[args.len() - 1], prim.spelling());
        let checked = |value: Code| Code::call("checked", &[value]);
        let negated = || Code { text: format!("-{}", a.at(Level::Atom)), level: Level::Sign };
        let applied = |form| Code::atom(fill(form, &[&a.text]));
        match prim {
            Add | Sub => a.infix(spelling, b, Level::Sum),
            Mul | Div => a.infix(spelling, b, Level::Product),
            Lt | Le | Gt | Ge | IntLt | IntLe | IntGt | IntGe => a.compare(spelling, b),
            IntEq | Equal => a.compare("==", b),
            IntNe | Unequal => a.compare("!=", b),
            Neg => negated(),
            Not => self.not(a),
            Abs => applied(self.abs),
            Ln => applied(self.ln),
            Sqrt | Exp | Sin | Cos | Tanh => {
                Code::atom(fill(self.math, &[spelling.trim_start_matches("Math."), &a.text]))
            }
            ToReal => {
                Code { text: fill(self.to_real, &[&a.at(Level::Atom)]), level: Level::Choice }
            }
            IntAdd | IntSub => checked(a.infix(spelling, b, Level::Sum)),
            IntNeg => checked(negated()),
            IntAbs => checked(applied(self.int_abs)),
            IntMul => Code::call("int_mul", args),
            IntDiv => Code::call("int_div", args),
            IntMod => Code::call("int_mod", args),
            IntMin => Code::call("int_min", args),
            IntMax => Code::call("int_max", args),
            Floor => Code::call("int_floor", args),
            Min => Code::call("real_min", args),
            Max => Code::call("real_max", args),
        }
    }

    /// The text of an expression that is a whole statement's, so that it may run over lines.
    pub fn breakable(&self, code: &Code) -> String {
        let is_long = self.end.is_none() && code.text.len() > WIDTH / 2;
        code.at(if is_long { Level::Atom } else { Level::Choice })
    }

    /// Breaks a long line after commas and before operators, as far outside as it can.
    pub fn wrapped(&self, line: &str) -> String {
        let indent = line.len() - line.trim_start().len() + 8;
        let (mut breaks, mut depth) = (vec![], 0);
        for (at, letter) in line.char_indices() {
            depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
            if letter != ' ' || at < indent || self.end.is_none() && depth == 0 {
                continue;
            }
            let groups = ["if else ? :", "|| or", "&& and", "< <= > >= == !=", "+ -", "* /"];
            let next = line[at + 1..].split(' ').next().unwrap_or_default();
            let operator =
                groups.iter().position(|group| group.split(' ').any(|word| word == next));
            let rank =
                if line[..at].ends_with([',', ';']) { Some(0) } else { operator.map(|i| i + 1) };
            breaks.extend(rank.map(|rank| (at, (depth, rank))));
        }
        let (mut text, mut start, mut room) = (String::new(), 0, WIDTH);
        while line.len() - start > room {
            let fitting =
                breaks.iter().filter(|(at, _)| (start + room / 4..=start + room).contains(at));
            let Some(&(at, _)) = fitting.rev().min_by_key(|(_, rank)| *rank) else { break };
            text += &format!("{}\n{:indent$}", &line[start..at], "");
            (start, room) = (at + 1, WIDTH.saturating_sub(indent).max(WIDTH / 2));
        }
        text + &line[start..]
    }
}
