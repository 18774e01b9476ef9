//! Hashes of values and programs that are the same on every machine and in every process.

use evoseg_dsl::{Expr, Heap, Kind, Name, Pattern, Prim, Program, Shape, Type, Word};

use super::code::evolving;

#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x9e37_79b9_7f4a_7c15);
    (product >> 64) as u64 ^ product as u64
}

/// A constructed value's digest holds its count of constructors above this bit, and its hash below.
const SIZE_SHIFT: u32 = 48;

/// The most constructors that [`digest`] follows. Shared structure can make a value vast.
const MOST_CONSTRUCTORS: u64 = 2000;

/// The digest of a constructor whose fields have these digests. A bool's digest is its tag.
#[inline]
pub fn digest_of(tag: u8, fields: impl ExactSizeIterator<Item = (u64, bool)>) -> u64 {
    if fields.len() == 0 {
        return tag.into();
    }
    let (mut hash, mut size) = (u64::from(tag), 1);
    for (field, constructed) in fields {
        hash = mix(hash, field);
        size += if constructed { size_of(field) } else { 0 };
    }
    size.min(u16::MAX.into()) << SIZE_SHIFT | hash >> (64 - SIZE_SHIFT)
}

/// How many constructors with fields a constructed value has.
pub fn size_of(digest: u64) -> u64 {
    digest >> SIZE_SHIFT
}

/// A word that stands for a value wherever it lies in the heap: a number itself, or else a hash.
/// A value that is too large has none.
#[inline]
pub fn digest(heap: &Heap, value: Word, ty: Type) -> Option<u64> {
    if !ty.is_constructed() {
        return Some(value.0);
    }
    let mut fuel = MOST_CONSTRUCTORS;
    let digest = follow(heap, value, &mut fuel);
    (fuel > 0).then_some(digest)
}

fn follow(heap: &Heap, value: Word, fuel: &mut u64) -> u64 {
    if *fuel == 0 {
        return 0;
    }
    *fuel -= 1;
    let field = |(index, &word): (usize, &Word)| match value.field_is_constructed(index) {
        true if word.arity() > 0 => (follow(heap, word, fuel), true),
        constructed => (word.0, constructed),
    };
    digest_of(value.tag(), heap.fields(value).iter().enumerate().map(field))
}

/// A hash of `f` that ignores its names, and the order of operands where that changes nothing.
pub fn fingerprint(program: &Program) -> u64 {
    let function = evolving(program);
    let mut scope = vec![];
    let params = patterns(&function.signature.params, &mut scope);
    mix(params, expr(&function.body, &mut scope))
}

fn patterns(list: &[Pattern], scope: &mut Vec<Option<Name>>) -> u64 {
    list.iter().fold(0, |hash, pattern| {
        scope.push(pattern.name);
        let own = match &pattern.shape {
            Shape::Any => 0,
            Shape::Int(value) => mix(1, *value as u64),
            Shape::Con(tag, fields) => mix(2 + u64::from(*tag), patterns(fields, scope)),
        };
        mix(hash, own)
    })
}

fn expr(node: &Expr, scope: &mut Vec<Option<Name>>) -> u64 {
    let outer = scope.len();
    if let Kind::Let(signature) = &node.kind {
        scope.push(Some(signature.name));
    }
    let operand = |(index, arg)| {
        let around = scope.len();
        let hash = mix(patterns(node.binders(index), scope), expr(arg, scope));
        scope.truncate(around);
        hash
    };
    let mut operands: Vec<_> = node.args.iter().enumerate().map(operand).collect();
    scope.truncate(outer);
    let own = match &node.kind {
        Kind::Var(name) | Kind::Call(name) => match scope.iter().rposition(|n| *n == Some(*name)) {
            Some(level) => mix(0, level as u64),
            None => name.as_str().bytes().fold(1, |hash, byte| mix(hash, byte.into())),
        },
        Kind::Int(value) => mix(2, *value as u64),
        Kind::Real(bits) => mix(3, *bits),
        Kind::Con(tag) => mix(4, u64::from(*tag)),
        Kind::Prim(prim @ (Prim::Gt | Prim::Ge)) => {
            operands.reverse();
            mix(5, if *prim == Prim::Gt { Prim::Lt } else { Prim::Le } as u64)
        }
        Kind::Prim(prim) => {
            if matches!(prim, Prim::Add | Prim::Mul | Prim::IntAdd | Prim::IntMul | Prim::IntEq) {
                operands.sort_unstable();
            }
            mix(5, *prim as u64)
        }
        Kind::Hole => 6,
        Kind::Case(_) => 7,
        Kind::Let(_) => 8,
    };
    operands.into_iter().fold(own, mix)
}
