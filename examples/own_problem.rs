//! A problem written in Rust: find the greatest common divisor, with no expected outputs.
//!
//!     cargo run --release --example own_problem

use evoseg::dsl::{self, Word};
use evoseg::search::{Calls, Grader, Judge, Problem, Scoring, Search, Space, Strategy, Threads};

const PAIRS: [[i64; 2]; 9] =
    [[5, 0], [0, 7], [6, 3], [4, 12], [12, 18], [35, 14], [17, 5], [84, 120], [91, 156]];

struct Divisor {
    space: Space,
    inputs: Calls,
}

impl Problem for Divisor {
    fn space(&self) -> &Space {
        &self.space
    }

    fn scoring(&self) -> Scoring<'_> {
        Scoring::Outputs(self)
    }
}

impl Grader for Divisor {
    fn inputs(&self) -> &Calls {
        &self.inputs
    }

    fn judge(&self) -> Judge<'_> {
        Box::new(|case, _heap, output| {
            let [a, b] = PAIRS[case];
            let greatest = (1..=a.max(b)).rfind(|d| a % d == 0 && b % d == 0);
            (Some(output.to_int()) == greatest).into()
        })
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let seed = dsl::parse("fun f (A : int, B : int) : int = raise Hole")?;
    let space = Space::new(seed, &["0", "mod", "="])?;
    let args = PAIRS.iter().map(|pair| pair.map(Word::int).to_vec()).collect();
    let mut problem = Divisor { space, inputs: Calls { args, ..Calls::default() } };

    let mut search = Search::new(Strategy::default());
    while search.evaluations < 500_000 && !search.is_exhausted() {
        search.round(&mut problem, &Threads(|| false));
    }
    let winner = search.winner(&problem).expect("the first round scores the seed");
    println!("{}\n{} of {} cases right", winner.program, winner.standing.right, PAIRS.len());
    Ok(())
}
