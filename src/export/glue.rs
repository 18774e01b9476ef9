//! The functions between a rule and its loop, in evoseg's own language.
//!
//! A component is its threshold and the cues that the rule reads. `lone` makes that of one pixel,
//! `firstConstant` starts the image's state, and `step` calls the rule and unites two components.
//! A loop that calls these three needs to know nothing of cues or of wider states.

use std::sync::Arc;

use crate::dsl::{self, Expr, Function, Kind, Name, Program, Type};
use crate::search::F;
use crate::segment::Cue;

/// What `lone` may need to know about its pixel.
const INPUTS: [&str; 9] =
    ["Scale", "X", "Y", "ImageWidth", "ImageHeight", "Intensity", "Red", "Green", "Blue"];

pub struct Glue {
    /// The rule's verdict, and the three functions. They call those of the rule.
    pub program: Program,
    /// The parameters of `lone`.
    pub inputs: Vec<&'static str>,
    pub threshold: Type,
    pub constant: Type,
    pub component: Type,
    pub verdict: Type,
    /// The functions of the rule that the glue calls.
    pub calls: Vec<Name>,
}

impl Glue {
    /// `rule` has been checked to be a merge rule.
    pub fn new(rule: &Program) -> Self {
        let f = rule.function(*F).expect("rules have `f`");
        let (params, verdict) = (&f.signature.params, f.signature.result);
        let (threshold, constant) = (params[2].ty, params[6].ty);
        let extras: Vec<_> = params[7..].iter().filter_map(|param| param.name).collect();
        let is_read = |name: &Name| f.body.walk().any(|node| node.kind == Kind::Var(*name));
        let reads = |cue: Cue| {
            extras.iter().any(|name| name.as_str().starts_with(cue.name()) && is_read(name))
        };
        let is_kept = |&cue: &Cue| reads(cue) || cue == Cue::Mean && reads(Cue::Variance);
        let cues: Vec<_> = Cue::ALL.into_iter().filter(is_kept).collect();
        let component = Type::tuple([vec![threshold], vec![Type::real(); cues.len()]].concat());

        let tuple = |first: &str, cue: &dyn Fn(Cue) -> String| {
            let fields = std::iter::once(first.to_owned()).chain(cues.iter().copied().map(cue));
            format!("({})", fields.collect::<Vec<_>>().join(", "))
        };
        let start = |name: &str| match rule.function(Name::new(name)) {
            Some(_) => format!("{name} Scale"),
            None => "Scale".to_owned(),
        };
        let lone = tuple(&start("startThreshold"), &|cue| of_pixel(cue).into());
        let mentions = |input: &&str| lone.split([' ', '(', ')', ',']).any(|word| word == *input);
        let inputs: Vec<_> = INPUTS.into_iter().filter(mentions).collect();
        let lone_params = inputs.iter().map(|name| format!("{name} : real")).collect::<Vec<_>>();
        let lone_params = lone_params.join(", ");

        let [a, b] = ["A", "B"]
            .map(|side| tuple(&format!("Threshold{side}"), &|cue| format!("{}{side}", cue.name())));
        let argument =
            |name: &Name| format!(", {}", if is_read(name) { name.as_str() } else { "0.0" });
        let arguments: String = extras.iter().map(argument).collect();
        let mut joined = format!("(true, {}, Next)", tuple("Threshold", &of_union));
        if joined.contains("Share") {
            joined = format!("let val Share = SizeB / (SizeA + SizeB) in {joined} end");
        }
        let parts = (1..=constant.components().len()).map(|i| format!("Next{i}"));
        let kept = parts.collect::<Vec<_>>().join(", ");
        let first_constant = start("startConstant");

        // Parsing against the signatures alone keeps the rule's other names out of the way.
        let mut program = signatures(rule, verdict);
        let calls: Vec<_> = program.functions.iter().map(|f| f.signature.name).collect();
        let text = format!(
            "{program}
            fun lone ({lone_params}) : {component} = {lone}
            fun firstConstant (Scale : real) : {constant} = {first_constant}
            fun step (W : real, SizeA : real, A : {component}, SizeB : real, B : {component},
                      ASurvives : bool, Constant : {constant}, ImageWidth : real,
                      ImageHeight : real) : bool * ({component}) * ({constant}) =
              let val {a} = A val {b} = B in
                case f (W, SizeA, ThresholdA, SizeB, ThresholdB, ASurvives, Constant{arguments}) of
                  join (Threshold, Next) => {joined}
                | keep ({kept}) => (false, A, ({kept}))
              end"
        );
        program = dsl::parse(&text).expect("the glue fits every merge rule");
        program.functions.drain(..calls.len());
        Self { program, inputs, threshold, constant, component, verdict, calls }
    }
}

/// The verdict, and the functions that a loop calls, with no bodies and no names inside.
fn signatures(rule: &Program, verdict: Type) -> Program {
    let is_verdict = |datatype: &&dsl::Datatype| datatype.name.as_str() == verdict.to_string();
    let bare = |name: &str| {
        let mut signature = rule.function(Name::new(name))?.signature.clone();
        signature.params.iter_mut().for_each(|param| *param = dsl::Pattern::wildcard(param.ty));
        Some(Arc::new(Function { body: Expr::hole(signature.result), signature }))
    };
    Program {
        datatypes: Arc::new(rule.datatypes.iter().filter(is_verdict).cloned().collect()),
        functions: ["startThreshold", "startConstant", "f"].into_iter().filter_map(bare).collect(),
    }
}

fn of_pixel(cue: Cue) -> &'static str {
    match cue {
        Cue::Mean => "Intensity",
        Cue::Variance => "0.0",
        Cue::Border => {
            "if X < 1.0 orelse Y < 1.0 orelse X + 1.0 >= ImageWidth orelse Y + 1.0 >= ImageHeight \
             then 1.0 else 0.0"
        }
        Cue::Left | Cue::Right => "X",
        Cue::Top | Cue::Bottom => "Y",
        Cue::Red | Cue::Green | Cue::Blue => cue.name(),
    }
}

/// The order of operations is that of the merge loop, so that every bit agrees.
fn of_union(cue: Cue) -> String {
    let name = cue.name();
    let mean = format!("{name}A + ({name}B - {name}A) * Share");
    match cue {
        Cue::Mean | Cue::Red | Cue::Green | Cue::Blue => mean,
        Cue::Variance => mean + " + (MeanB - MeanA) * (MeanB - MeanA) * (Share * (1.0 - Share))",
        Cue::Border => "BorderA + BorderB".into(),
        Cue::Left | Cue::Top => format!("Real.min ({name}A, {name}B)"),
        Cue::Right | Cue::Bottom => format!("Real.max ({name}A, {name}B)"),
    }
}
