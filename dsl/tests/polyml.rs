//! The interpreter against Poly/ML, on random programs.

use std::fmt::Write as _;
use std::process::Command;

use evoseg_dsl::{Failure, Heap, Limits, Name, Program, Type, TypeKind, Word, interpret, random};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const PROGRAMS: u64 = 400;

/// Each value goes to text through the function that [`shower`] names. A real goes by its bits.
const PRELUDE: &str = r#"
    val NaN = 0.0 / 0.0 and inf = 1.0 / 0.0;
    fun byte (B, Text) = Text ^ StringCvt.padLeft #"0" 2 (Word8.toString B);
    fun showReal X = if Real.isNan X then "NaN" else Word8Vector.foldl byte "" (PackRealBig.toBytes X);
    fun node' (Tag, Fields) = "(" ^ String.concatWith " " (Int.toString Tag :: Fields) ^ ")";
    fun showBool B = node' (if B then 1 else 0, []);
    fun showList _ [] = node' (0, [])
      | showList show (X :: Xs) = node' (1, [show X, showList show Xs]);
    fun report run =
      print ("\n=" ^ (run () handle Match => "Match" | Div => "DivisionByZero"
                                  | Overflow => "Overflow" | Domain => "Overflow"
                                  | Other => exnName Other) ^ "\n");
"#;

fn shower(ty: Type) -> String {
    match ty.kind() {
        TypeKind::Int => "Int.toString".into(),
        TypeKind::Real => "showReal".into(),
        TypeKind::Bool => "showBool".into(),
        TypeKind::List(item) => format!("(showList {})", shower(*item)),
        TypeKind::Tuple(fields) => format!("(fn {})", arm("", 0, fields)),
        TypeKind::Data(name) => format!("show_{name}"),
    }
}

fn arm(constructor: &str, tag: usize, fields: &[Type]) -> String {
    let names: Vec<_> = (0..fields.len()).map(|i| format!("F{i}")).collect();
    let shown = fields.iter().zip(&names).map(|(&ty, name)| format!("{} {name}", shower(ty)));
    let pattern = if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) };
    format!("{constructor} {pattern} => node' ({tag}, [{}])", Vec::from_iter(shown).join(", "))
}

/// What the showers give for the same value.
fn shown(program: &Program, heap: &Heap, value: Word, ty: Type) -> String {
    match ty.kind() {
        TypeKind::Int => value.to_int().to_string().replace('-', "~"),
        TypeKind::Real if value.to_real().is_nan() => "NaN".into(),
        TypeKind::Real => format!("{:016X}", value.0),
        _ => {
            let types = &program.variants(ty)[usize::from(value.tag())];
            let field = |(&word, &ty)| format!(" {}", shown(program, heap, word, ty));
            let fields: String = heap.fields(value).iter().zip(types).map(field).collect();
            format!("({}{fields})", value.tag())
        }
    }
}

#[test]
#[ignore = "needs Poly/ML"]
fn poly_ml_gives_the_interpreters_results() {
    let (f, mut script, mut expected) = (Name::new("f"), PRELUDE.to_owned(), vec![]);
    for seed in 0..PROGRAMS {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let program = random::program(rng);
        let signature = &program.function(f).unwrap().signature;
        writeln!(script, "{program};").unwrap();
        for datatype in program.datatypes.iter() {
            let constructors = datatype.constructors.iter().enumerate();
            let arms: Vec<_> =
                constructors.map(|(tag, c)| arm(c.name.as_str(), tag, &c.fields)).collect();
            writeln!(script, "val rec show_{} = fn {};", datatype.name, arms.join(" | ")).unwrap();
        }
        for _ in 0..4 {
            let (heap, types) = (&mut Heap::default(), signature.param_types());
            let args: Vec<_> =
                types.iter().map(|&ty| random::value(rng, &program, ty, heap, 3)).collect();
            let result = match interpret(
                &program,
                f,
                &args,
                heap,
                Limits { steps: 2000, ..Limits::default() },
            ) {
                Ok(returned) => shown(&program, heap, returned.value, signature.result),
                // Poly/ML has no limits, and might never end.
                Err(Failure::Steps | Failure::Heap | Failure::Depth) => continue,
                Err(failure) => format!("{failure:?}"),
            };
            let texts = args.iter().zip(types).map(|(&arg, ty)| program.show_value(heap, arg, ty));
            let call = format!("f ({})", Vec::from_iter(texts).join(", ").replace("~inf", "~ inf"));
            writeln!(script, "report (fn () => {} ({call}));", shower(signature.result)).unwrap();
            expected.push((result, format!("seed {seed}: {call} in\n{program}")));
        }
    }
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("polyml.sml");
    std::fs::write(&path, script).unwrap();
    let done = Command::new("poly").arg("--script").arg(&path).output().expect("poly is installed");
    let output = String::from_utf8_lossy(&done.stdout);
    let found: Vec<_> = output.lines().filter_map(|line| line.strip_prefix('=')).collect();
    let differing = found.iter().zip(&expected).filter(|(found, expected)| **found != expected.0);
    let differences: Vec<_> = differing
        .map(|(found, (result, call))| format!("{found}, not {result}, for {call}"))
        .collect();
    assert!(differences.is_empty(), "Poly/ML gives {}", differences.join("\nand "));
    let last_words = Vec::from_iter(output.lines().rev().take(10));
    assert_eq!(found.len(), expected.len(), "Poly/ML stopped: {last_words:?}");
    for failure in ["Hole", "Match", "Overflow", "DivisionByZero"] {
        assert!(found.contains(&failure), "no run met {failure}");
    }
    assert!(found.len() > 1000, "only {} runs ended", found.len());
}
