//! Renaming, and names that say what a variable holds.

use std::sync::Arc;

use crate::dsl::{Expr, Function, Kind, Name, Pattern, Prim, Program, Shape, Signature, TypeKind};
use crate::search::F;

/// Gives everything called `old` the name `wanted`, with a number if that is taken.
pub(crate) fn rename(program: &mut Program, old: Name, wanted: &str) {
    let mut taken = vec![];
    each_name(program, &mut |name| taken.push(name.as_str()));
    let spellings = std::iter::once(wanted.into()).chain((2..).map(|i| format!("{wanted}{i}")));
    let mut free = spellings.filter(|text: &String| !taken.contains(&text.as_str()));
    let new = Name::new(&free.next().expect("numbers are endless"));
    each_name(program, &mut |name| *name = if *name == old { new } else { *name });
}

/// Replaces the names that a search makes up in `f`, such as `V1`, where the code suggests better.
/// Names that `start` has are the user's, and stay.
pub fn with_meaningful_names(mut program: Program, start: &Program) -> Program {
    let Some(f) = program.function(*F) else { return program };
    let mut wishes = vec![];
    for node in f.body.walk() {
        match &node.kind {
            Kind::Case(patterns) => {
                for pattern in patterns {
                    wishes.extend(pattern.name.zip(name_for(&node.args[0])));
                    if let (TypeKind::List(_), [head, tail]) = (pattern.ty.kind(), pattern.fields())
                    {
                        wishes.extend(head.name.zip(Some("Head".into())));
                        wishes.extend(tail.name.zip(Some("Tail".into())));
                    }
                }
            }
            Kind::Let(signature) => {
                let call = node.args[1].walk().find(|e| e.kind == Kind::Call(signature.name));
                for (param, arg) in signature.params.iter().zip(call.iter().flat_map(|c| &c.args)) {
                    wishes.extend(param.name.zip(name_for(arg)));
                }
            }
            _ => {}
        }
    }
    for (old, wanted) in wishes {
        if is_made_up(old) && !start.functions.iter().any(|function| function.binds(old)) {
            rename(&mut program, old, &wanted);
        }
    }
    program
}

/// A capital, any plurals and any number.
fn is_made_up(name: Name) -> bool {
    let stem = name.as_str().trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('s');
    matches!(stem.as_bytes(), [letter] if letter.is_ascii_uppercase())
}

/// `MinSize` for `Real.min (SizeA, SizeB)`, and so on.
fn name_for(value: &Expr) -> Option<String> {
    let Kind::Prim(prim) = value.kind else { return None };
    let operation = match prim {
        Prim::Add | Prim::IntAdd => "Sum",
        Prim::Sub | Prim::IntSub => "Gap",
        Prim::Mul | Prim::IntMul => "Product",
        Prim::Div | Prim::IntDiv => "Ratio",
        Prim::Min | Prim::IntMin => "Min",
        Prim::Max | Prim::IntMax => "Max",
        Prim::Sqrt => "Root",
        Prim::Abs | Prim::IntAbs => return name_for(&value.args[0]),
        Prim::Lt | Prim::Le | Prim::IntLt | Prim::IntLe => "IsLess",
        Prim::Gt | Prim::Ge | Prim::IntGt | Prim::IntGe => "IsGreater",
        _ => return None,
    };
    let mut stems = value.walk().filter_map(|node| match node.kind {
        Kind::Var(name) => Some(name.as_str().strip_suffix(['A', 'B']).unwrap_or(name.as_str())),
        _ => None,
    });
    let subject = stems.next().filter(|first| first.len() > 2 && stems.all(|stem| stem == *first));
    Some(format!("{operation}{}", subject.unwrap_or_default()))
}

/// Visits the names of constructors, functions and variables, wherever they stand.
fn each_name(program: &mut Program, visit: &mut dyn FnMut(&mut Name)) {
    fn in_pattern(pattern: &mut Pattern, visit: &mut dyn FnMut(&mut Name)) {
        pattern.name.iter_mut().for_each(&mut *visit);
        if let Shape::Con(_, fields) = &mut pattern.shape {
            fields.iter_mut().for_each(|field| in_pattern(field, visit));
        }
    }
    fn in_signature(signature: &mut Signature, visit: &mut dyn FnMut(&mut Name)) {
        visit(&mut signature.name);
        signature.params.iter_mut().for_each(|param| in_pattern(param, visit));
    }
    let datatypes = Arc::make_mut(&mut program.datatypes).iter_mut();
    datatypes.flat_map(|datatype| &mut datatype.constructors).for_each(|c| visit(&mut c.name));
    for Function { signature, body } in program.functions.iter_mut().map(Arc::make_mut) {
        in_signature(signature, visit);
        let mut pending = vec![body];
        while let Some(Expr { kind, args, .. }) = pending.pop() {
            match kind {
                Kind::Var(name) | Kind::Call(name) => visit(name),
                Kind::Case(patterns) => patterns.iter_mut().for_each(|p| in_pattern(p, visit)),
                Kind::Let(signature) => in_signature(signature, visit),
                _ => {}
            }
            pending.extend(args);
        }
    }
}
