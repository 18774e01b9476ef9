//! Machine code against the interpreter.

use std::collections::HashSet;

use evoseg_dsl::jit::{AREAS, Compiled, Kernel, Layout, Place};
use evoseg_dsl::{
    Failure, Heap, Limits, MAX_INT, MIN_INT, Name, Prim, Program, Returned, Type, Word, interpret,
    parse, random,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn f() -> Name {
    Name::new("f")
}

/// Equal bits, or both NaN. An int of 63 bits can look like a NaN, so the type decides.
fn same(ty: Type, a: Word, b: Word) -> bool {
    a == b || ty == Type::real() && a.to_real().is_nan() && b.to_real().is_nan()
}

/// Runs both evaluators on copies of `heap`, and returns what they agree on.
fn agreed(
    program: &Program,
    compiled: &Compiled,
    args: &[Word],
    heap: &Heap,
    limits: Limits,
) -> Result<Returned, Failure> {
    let (mut slow, mut fast) = (heap.clone(), heap.clone());
    let expected = interpret(program, f(), args, &mut slow, limits);
    let found = compiled.call(args, &mut fast);
    let steps = |result: Result<Returned, Failure>| result.map(|returned| returned.steps);
    assert_eq!(steps(found), steps(expected), "{program}\n{args:?} {limits:?}");
    let ty = program.function(f()).unwrap().signature.result;
    let mut pending = vec![(ty, expected?.value, found?.value)];
    let mut seen = HashSet::new();
    while let Some((ty, a, b)) = pending.pop() {
        assert!(same(ty, a, b), "{a:?} is not {b:?} in\n{program}\n{args:?}");
        if ty.is_constructed() && seen.insert(a) {
            let types = program.variants(ty).swap_remove(a.tag().into());
            let fields = slow.fields(a).iter().zip(fast.fields(b));
            pending.extend(types.into_iter().zip(fields).map(|(ty, (&a, &b))| (ty, a, b)));
        }
    }
    expected
}

fn run(text: &str, arg: i64, limits: Limits) -> Result<Returned, Failure> {
    let program = parse(text).unwrap();
    let compiled = Compiled::new(&program, f(), limits).unwrap();
    agreed(&program, &compiled, &[Word::int(arg)], &Heap::default(), limits)
}

fn random_limits(rng: &mut ChaCha8Rng) -> Limits {
    let mut limit =
        |tight, wide| if rng.random_bool(0.2) { rng.random_range(0..tight) } else { wide };
    Limits { steps: limit(60, 3000), heap: limit(12, 1000), depth: limit(4, 500) }
}

#[test]
fn random_programs_agree() {
    let mut outcomes = HashSet::new();
    for seed in 0..2000 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (program, limits) = (random::program(rng), random_limits(rng));
        let compiled = Compiled::new(&program, f(), limits).unwrap();
        for _ in 0..6 {
            let mut heap = Heap::default();
            let types = program.function(f()).unwrap().signature.param_types().into_iter();
            let args: Vec<_> =
                types.map(|ty| random::value(rng, &program, ty, &mut heap, 3)).collect();
            outcomes.insert(agreed(&program, &compiled, &args, &heap, limits).err());
        }
    }
    assert_eq!(outcomes.len(), 8, "success and every failure should occur: {outcomes:?}");
}

#[test]
fn built_in_functions_agree_on_awkward_numbers() {
    let ints =
        [0, 1, -1, 2, -2, 7, -7, 1 << 31, -(1 << 31), 1 << 33, MAX_INT, MIN_INT].map(Word::int);
    let reals =
        [0.0, 0.5, 3.0, 1e-310, 2f64.powi(62), 2f64.powi(63), 1e300, f64::INFINITY, f64::NAN];
    let reals: Vec<_> = reals.iter().flat_map(|&x| [x, -x]).map(Word::real).collect();
    for prim in Prim::ALL.iter().filter(|&&prim| prim != Prim::Not) {
        let Some(types) = prim.params() else { continue };
        let (name, ty, result) = (prim.spelling(), types[0], prim.result());
        let body = match (prim.precedence(), types.len()) {
            (Some(_), _) => format!("X {name} Y"),
            (None, 2) => format!("{name} (X, Y)"),
            _ => format!("{name} X"),
        };
        let program = parse(&format!("fun f (X : {ty}, Y : {ty}) : {result} = {body}")).unwrap();
        let limits = Limits { heap: 0, ..Limits::default() };
        let compiled = Compiled::new(&program, f(), limits).unwrap();
        let values = if ty == Type::int() { &ints[..] } else { &reals };
        for args in values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])) {
            agreed(&program, &compiled, &args, &Heap::default(), limits).ok();
        }
    }
}

#[test]
fn the_widest_limits_stop_a_run_on_a_small_stack() {
    let check = || {
        let count = "fun f (N : int) : int = if N = 0 then 0 else 1 + f (N - 1)";
        assert_eq!(run(count, 99_999, Limits::MAX).unwrap().value, Word::int(99_999));
        assert_eq!(run(count, -1, Limits::MAX), Err(Failure::Depth));
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn comparing_shared_structure_stops_at_the_step_limit() {
    let text = "datatype t = leaf | node of t * t
        fun grow (N : int) : t = if N = 0 then leaf else case grow (N - 1) of T => node (T, T)
        fun f (N : int) : bool = grow N = grow N";
    assert_eq!(run(text, 5, Limits::default()).unwrap().value, Word::bool(true));
    assert_eq!(run(text, 60, Limits::default()), Err(Failure::Steps));
}

#[test]
fn a_local_function_keeps_the_variables_of_its_declaration() {
    let text = "fun f (X : int) : int =
        let fun g (Y : int) : int = X + Y in
          case 100 of X => let fun h (Z : int) : int = g Z + X in case 5 of X => h X end
        end";
    assert_eq!(run(text, 1, Limits::default()).unwrap().value, Word::int(106));
}

const KERNEL: &str = "datatype result = none | one of int | two of (real * bool) * int
    fun helper (X : real, N : int) : result = none
    fun f (X : real, (Y : real, B : bool), N : int) : result = none";

/// The results overwrite the arguments.
fn layout() -> Layout {
    let places = |count| (0..count).map(|area| Place { area, index: 0 }).collect();
    Layout { args: places(4), results: vec![vec![], places(1), places(3)] }
}

#[test]
fn random_kernels_agree() {
    let (mut flat, mut boxed) = (0, 0);
    for seed in 0..3000 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut program = parse(KERNEL).unwrap();
        for name in [Name::new("helper"), f()] {
            let depth = rng.random_range(1..5);
            program.function_mut(name).unwrap().body = random::body(rng, &program, name, depth);
        }
        let limits = random_limits(rng);
        let compiled = Kernel::compile(&program, f(), &layout(), limits).unwrap();
        let interpreted = Kernel::interpret(&program, f(), &layout(), limits);
        *if compiled.is_flat() { &mut flat } else { &mut boxed } += 1;
        for _ in 0..6 {
            let types = [Type::real(), Type::real(), Type::bool(), Type::int()];
            let args = types.map(|ty| random::value(rng, &program, ty, &mut Heap::default(), 0));
            let [found, expected] = [&compiled, &interpreted].map(|kernel| {
                let mut memory = args;
                let tag = kernel.call(&mut memory, [0, 1, 2, 3]);
                if tag == Ok(2) && memory[0].to_real().is_nan() {
                    memory[0] = Word::real(f64::NAN);
                }
                (tag, memory)
            });
            assert_eq!(found, expected, "{program}\n{args:?} {limits:?}");
        }
    }
    assert!(flat > 500 && boxed > 500, "both kinds should be common: {flat}, {boxed}");
}

#[test]
fn calls_that_double_at_each_level_are_not_inlined() {
    let mut text = "fun g0 (X : real) : real = X + 1.0\n".to_owned();
    for i in 1..60 {
        text += &format!("fun g{i} (X : real) : real = g{0} (g{0} X)\n", i - 1);
    }
    let program = parse(&(text + "fun f (X : real) : real * real = (g59 X, X)")).unwrap();
    let place = Place { area: 0, index: 0 };
    let layout = Layout { args: vec![place], results: vec![vec![place; 2]] };
    let kernel = Kernel::compile(&program, f(), &layout, Limits::default()).unwrap();
    assert_eq!(kernel.call(&mut [Word(0)], [0; AREAS]), Err(Failure::Steps));
}
