//! A fast evaluator that costs almost nothing to set up, for programs that run only a few times.
//!
//! One position of the program can be a *slot*, whose code is swapped in constant time. A search
//! compiles a parent once and then runs thousands of children through the slot.

mod compile;
mod run;

use crate::{Expr, Kind, Name, Prim, Program, Type, Word};

/// Compiled code: a cell in the newest frame of a function, or a node to evaluate.
#[derive(Clone, Copy, Debug)]
pub struct Code {
    function: u32,
    index: u32,
}

/// Stands for `Code::function` where the code is a node.
const NODE: u32 = u32::MAX;
/// Stands for `Code::function` where the code is a constant.
const CONSTANT: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
enum Node {
    Hole,
    Slot,
    /// A field of a tuple parameter.
    Field(Code, u32),
    Prim(Prim, [Code; 2]),
    Pair(Word, [Code; 2]),
    /// The fields are a run of `operands`, as long as the header's arity.
    Con(Word, u32),
    Call {
        function: u32,
        operands: u32,
        count: u32,
    },
    /// One flat arm for each tag, in a run of `jumps`.
    Switch {
        tested: Code,
        function: u32,
        jumps: u32,
        count: u16,
    },
    /// Any patterns, tried in turn.
    Match {
        tested: Code,
        function: u32,
        arms: u32,
    },
}

#[derive(Clone, Copy)]
struct Jump {
    /// The cell of the first field.
    fields: u32,
    body: Code,
}

/// A pattern whose value goes to `cell`.
struct Matcher {
    cell: u32,
    /// The bits of the value that must equal `wanted`.
    mask: u64,
    wanted: u64,
    fields: Vec<Matcher>,
}

#[derive(Clone, Copy)]
struct Routine {
    cells: u32,
    body: Code,
}

#[derive(Clone, Default)]
struct Scope {
    function: u32,
    variables: Vec<(Name, Code)>,
    functions: Vec<(Name, u32)>,
}

#[derive(Default)]
struct Compiled {
    nodes: Vec<Node>,
    constants: Vec<Word>,
    operands: Vec<Code>,
    jumps: Vec<Jump>,
    arms: Vec<Vec<(Matcher, Code)>>,
    routines: Vec<Routine>,
    /// The scope at the slot, and the code in it.
    slot: Option<(Scope, Code)>,
    watched: Vec<Code>,
}

/// One function of a program, ready to run. It agrees with [`interpret`](crate::interpret).
pub struct Machine {
    code: Compiled,
    entry: u32,
    stack: Vec<Word>,
    /// Where the newest frame of each function starts. Functions are not values, so a local
    /// function always finds its outer variables in the newest frames.
    frames: Vec<usize>,
    /// The watched variables at each of the last run's first visits to the slot.
    pub states: Vec<Word>,
    /// How often the last run reached the slot.
    pub visits: u64,
}

impl Machine {
    /// The visits of one run whose states are recorded.
    pub const WATCHED_VISITS: u64 = 16;

    /// Compiles `function`, with a slot at the path `slot` in its body.
    ///
    /// # Panics
    /// If the program has no such function.
    pub fn new(program: &Program, function: Name, slot: Option<&[usize]>) -> Self {
        let (mut code, mut scope) = (Compiled::default(), Scope::default());
        for f in &program.functions {
            let is_entry = f.signature.name == function;
            let entry = code.routine(&mut scope, &f.signature, &f.body, slot.filter(|_| is_entry));
            if is_entry {
                let frames = vec![0; code.routines.len()];
                return Self { code, entry, stack: vec![], frames, states: vec![], visits: 0 };
            }
        }
        panic!("the program has no function `{function}`")
    }

    /// Compiles an expression that may use the names in scope at the slot.
    pub fn compile(&mut self, expr: &Expr) -> Code {
        let (mut scope, plugged) = self.code.slot.take().expect("the machine has a slot");
        let code = self.code.expr(&mut scope, expr, None);
        self.code.slot = Some((scope, plugged));
        self.frames.resize(self.code.routines.len(), 0);
        code
    }

    /// Compiles a primitive, a constructor or a call, on operands that are compiled already.
    pub fn apply(&mut self, kind: &Kind, types: &[Type], operands: &[Code]) -> Code {
        let (scope, _) = self.code.slot.as_ref().expect("the machine has a slot");
        let function = scope.callee(kind);
        self.code.apply(kind, function, types.iter().copied(), operands)
    }

    pub fn plug(&mut self, code: Code) {
        self.code.slot.as_mut().expect("the machine has a slot").1 = code;
    }

    /// Makes later runs record these variables in [`Machine::states`].
    pub fn watch(&mut self, variables: impl IntoIterator<Item = Name>) {
        let (scope, _) = self.code.slot.as_ref().expect("the machine has a slot");
        self.code.watched = variables.into_iter().map(|name| scope.variable(name)).collect();
    }
}
