//! The machine against the interpreter.

use evoseg_dsl::{Heap, Limits, Machine, Name, Returned, interpret, parse, parse_value, random};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[test]
fn the_machine_equals_the_interpreter() {
    let (f, mut returned) = (Name::new("f"), 0);
    for seed in 0..2000 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let program = random::program(rng);
        let function = program.function(f).unwrap();
        let mut slot = vec![];
        while let count @ 1.. = function.body.at(&slot).args.len()
            && rng.random_ratio(3, 4)
        {
            slot.push(rng.random_range(0..count));
        }
        let mut machine = Machine::new(&program, f, Some(&slot));
        let same = machine.compile(function.body.at(&slot));
        machine.plug(same);
        for _ in 0..4 {
            let heap = &mut Heap::default();
            let types = function.signature.param_types();
            let args: Vec<_> =
                types.iter().map(|&ty| random::value(rng, &program, ty, heap, 3)).collect();
            let limits = Limits { steps: rng.random_range(10..500), heap: 60, depth: 30 };
            let results =
                [interpret(&program, f, &args, heap, limits), machine.run(&args, heap, limits)];
            let show = |r: Returned| (program.show_value(heap, r.value, function.body.ty), r.steps);
            let [expected, found] = results.map(|result| result.map(show));
            assert_eq!(found, expected, "seed {seed}:\n{program}");
            returned += usize::from(found.is_ok());
        }
    }
    assert!(returned > 4000, "only {returned} runs returned");
}

#[test]
fn deep_recursion_fits_on_any_stack() {
    let source =
        format!("fun f (N : int) : int = if N = 0 then 0 else f (N - 1){}", " + 1".repeat(200));
    let program = parse(&source).unwrap();
    let heap = &mut Heap::default();
    let args = [parse_value("5000", evoseg_dsl::Type::int(), &program, heap).unwrap()];
    let returned = Machine::new(&program, Name::new("f"), None).run(&args, heap, Limits::MAX);
    assert_eq!(returned.unwrap().value.to_int(), 1_000_000);
}
