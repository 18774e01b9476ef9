//! What each evaluator costs to set up and to run, on a small list program.

use std::hint::black_box;
use std::time::Instant;

use evoseg::dsl::{Heap, Limits, Machine, Name, Type, interpret, jit, parse, parse_value};

const SORT: &str = "
    fun f (Xs : int list) : int list =
      case Xs of
        [] => []
      | X :: Rest =>
          let fun g (Ys : int list) : int list =
            case Ys of [] => [X] | Y :: Zs => if X < Y then X :: Ys else Y :: g Zs
          in g (f Rest) end";

/// The best of several rounds, in microseconds a call.
fn time<T>(mut work: impl FnMut() -> T) -> f64 {
    const CALLS: u32 = 200;
    let round = |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| drop(black_box(work())));
        start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS)
    };
    (0..20).map(round).fold(f64::INFINITY, f64::min)
}

fn main() {
    let (program, f, limits) =
        (parse(SORT).expect("it is valid"), Name::new("f"), Limits::default());
    let heap = &mut Heap::default();
    let input = parse_value("[2, 0, 1]", Type::list(Type::int()), &program, heap);
    let (args, floor) = ([input.expect("it is a list")], heap.words.len());
    let mut row = |name: &str, set_up: f64, run: &mut dyn FnMut(&mut Heap) -> bool| {
        let run = time(|| {
            heap.words.truncate(floor);
            assert!(run(heap));
        });
        println!("{name:12} {set_up:8.2} us to set up {run:8.3} us to sort three items");
    };
    row("interpreter", 0.0, &mut |heap| interpret(&program, f, &args, heap, limits).is_ok());
    let machine = || Machine::new(&program, f, None);
    let mut ready = machine();
    row("machine", time(machine), &mut |heap| ready.run(&args, heap, limits).is_ok());
    let compile = || jit::Compiled::new(&program, f, limits).expect("it compiles");
    let ready = compile();
    row("JIT", time(compile), &mut |heap| ready.call(&args, heap).is_ok());
}
