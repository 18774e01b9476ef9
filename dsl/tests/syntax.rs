//! Parsing, type checking and printing.

use evoseg_dsl::{
    Failure, Heap, Limits, Name, Program, Word, interpret, parse, parse_value, random,
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

fn run(source: &str, argument: &str) -> Result<String, Failure> {
    let program = parse(source).unwrap_or_else(|error| panic!("{error}"));
    let signature = &program.function(Name::new("f")).unwrap().signature;
    let mut heap = Heap::default();
    let argument = parse_value(argument, signature.params[0].ty, &program, &mut heap).unwrap();
    let returned = interpret(&program, signature.name, &[argument], &mut heap, Limits::default())?;
    Ok(program.show_value(&heap, returned.value, signature.result))
}

fn reprinted(program: &Program) -> Program {
    parse(&program.to_string()).unwrap_or_else(|error| panic!("{error}\n{program}"))
}

#[test]
fn parsing_a_printed_program_gives_it_back() {
    for seed in 0..1500 {
        let program = random::program(&mut ChaCha8Rng::seed_from_u64(seed));
        assert!(reprinted(&program) == program, "seed {seed}:\n{program}");
    }
}

#[test]
fn sugar_is_printed_again() {
    let source = "\
fun f (Xs : int list, N : int) : int list =
  let
    val (A, B) = (N - (1 - N) * 2, ~3)
  in
    case Xs of
      [] => [A, B]
    | X :: Rest => if X < A andalso not (X = B) orelse Rest = [] then Rest else X :: Xs
  end
";
    assert_eq!(parse(source).unwrap().to_string(), source);
}

#[test]
fn awkward_reals_keep_their_bits() {
    let source = "fun f (X : real) : real list = [0.30000000000000004, ~0.0, 1e~30, X]";
    assert_eq!(parse(source).unwrap().to_string().trim(), source);
    assert_eq!(run(source, "-2").unwrap(), "[0.30000000000000004, ~0.0, 1e~30, ~2.0]");
}

#[test]
fn clauses_aliases_and_whole_tuples_are_read() {
    let source = "
        type pair = int * int
        fun add (A, B) = A + B
        fun f ([] : pair list) = 0
          | f (P :: Ps) = add P + f Ps";
    assert_eq!(run(source, "[(1, 2), (3, ~10)]").unwrap(), "~4");
}

#[test]
fn ints_follow_standard_ml() {
    let source = "fun f (N : int) = (N div 2, N mod 2, 7 mod N, N * N)";
    assert_eq!(run(source, "~3").unwrap(), "(~2, 1, ~2, 9)");
    assert_eq!(run(source, "0"), Err(Failure::DivisionByZero));
    assert_eq!(run(source, "2147483648"), Err(Failure::Overflow));
}

#[test]
fn endless_programs_are_stopped() {
    assert_eq!(run("fun f (N : int) : int = 1 + f N", "0"), Err(Failure::Depth));
    let wide = "fun f (N : int) : int = if N = 0 then 0 else f (N - 1) + f (N - 1)";
    assert_eq!(run(wide, "99"), Err(Failure::Steps));
}

#[test]
fn errors_give_the_place_and_the_text() {
    let error = parse("fun f (X : real) : real =\n  X + 1\n").unwrap_err().to_string();
    let expected = "line 2, column 7: expected type `real`, but this has type `int`";
    assert_eq!(error, format!("{expected}\n      X + 1\n          ^"));
    for (source, cause) in [
        ("fun f (X : real) = X = X", "reals have no `=`"),
        ("fun f (X : int) = Y", "`Y` is not defined"),
        ("fun f X = X", "needs a type annotation"),
        ("fun f X Y = X + Y", "one tuple"),
        ("fun f (X : int, X : int) = X", "binds `X` twice"),
        ("fun f (X : int) = X (* oops", "never closed"),
        ("fun f (X : int) = 4611686018427387904", "63 bits"),
        ("fun f (X : int) = let fun g Y = g [Y] in X end", "too large"),
        ("fun f (X : int) = X fun f (X : int) = X", "declared twice"),
        ("fun f (a : int) = a datatype t = a", "declare this type first"),
    ] {
        let error = parse(source).unwrap_err();
        assert!(error.message.contains(cause), "{source}: {error}");
    }
}

#[test]
fn deep_nesting_gets_a_located_error() {
    let deep = 100_000;
    for body in [
        format!("{}1{}", "(".repeat(deep), ")".repeat(deep)),
        format!("1{}", " + 1".repeat(deep)),
        format!("{}[]", "1 :: ".repeat(deep)),
        format!("[1{}]", ", 1".repeat(deep)),
        format!("let {} in 1 end", "val X = 1 ".repeat(deep)),
        format!("[] : int{}", " list".repeat(deep)),
    ] {
        let error = parse(&format!("fun f (N : int) =\n{body}")).unwrap_err();
        assert!(error.line == 2 && error.message.contains("500"), "{error}");
    }
}

#[test]
fn the_deepest_programs_print_and_run() {
    let source = format!("fun f (N : int) = {}N", "if N = 1 then 0 else ".repeat(490));
    assert_eq!(run(&source, "7").unwrap(), "7");
    let program = parse(&source).unwrap();
    assert!(reprinted(&program) == program);
}

#[test]
fn a_vast_value_is_cut_short() {
    let source = "datatype t = tip | fork of t * t
        fun f (N : int) : t = if N = 0 then tip else let val T = f (N - 1) in fork (T, T) end";
    assert_eq!(run(source, "1").unwrap(), "fork (tip, tip)");
    let (program, heap) = (parse(source).unwrap(), &mut Heap::default());
    let f = &program.functions[0].signature;
    let vast = interpret(&program, f.name, &[Word::int(200)], heap, Limits::default()).unwrap();
    assert_eq!(program.abridge_value(heap, vast.value, f.result, 12), "fork (fork (...");
}
