//! The search on problems given by examples, through the library.

use evoseg::problems::{self, Examples, Experiment, Half};
use evoseg::search::{Search, Threads, Transformation};
use evoseg::spec::{Source, Spec};

/// A spec whose files are given as texts.
fn spec(keys: &str, program: &str, table: &str) -> Spec {
    let source = |name: &str, text: &str| Source { path: name.into(), text: text.into() };
    let read = |name: &str| Ok(source(name, if name == "f.sml" { program } else { table }));
    Spec::parse(source("spec.toml", &format!("program = 'f.sml'\n{keys}")), read).unwrap()
}

/// Searches until the budget or the space is spent.
fn solve(mut spec: Spec, evaluations: u64) -> (Box<dyn Experiment>, Search) {
    let mut problem = problems::open(&mut spec).unwrap();
    let mut search = Search::new(spec.keys.search.strategy());
    while search.evaluations < evaluations && !search.is_exhausted() {
        search.round(&mut *problem, &Threads(|| false));
    }
    (problem, search)
}

fn test_score((problem, search): &(Box<dyn Experiment>, Search)) -> f64 {
    problem.score(&search.winner(&**problem).unwrap().program, Half::Test).unwrap()
}

fn built_in(name: &str) -> Spec {
    Spec::load(name.as_ref()).unwrap()
}

#[test]
fn reverse_needs_an_invented_function_and_gets_one() {
    let solved = solve(built_in("reverse"), 300_000);
    assert_eq!(test_score(&solved), 1.0);
    let (problem, search) = solved;
    let ancestry: Vec<_> = search.lineage.ancestry(search.winner(&*problem).unwrap().id).collect();
    assert!(ancestry.iter().any(|(_, birth)| birth.steps.contains(&Transformation::Abstraction)));
    assert_eq!(ancestry.last().unwrap().1.program, problem.space().seed);
}

#[test]
fn a_program_that_skips_work_on_long_lists_does_not_win_by_speed() {
    for seed in 1..=3 {
        let mut spec = built_in("sort");
        spec.keys.search.seed = seed;
        assert_eq!(test_score(&solve(spec, 300_000)), 1.0, "seed {seed}");
    }
}

#[test]
fn a_called_off_round_changes_nothing() {
    let (mut problem, whole) = solve(built_in("sort"), 20_000);
    let mut broken = Search::new(whole.strategy);
    while broken.rounds < whole.rounds {
        broken.round(&mut *problem, &Threads(|| false)).unwrap();
        assert!(broken.round(&mut *problem, &Threads(|| true)).is_none());
    }
    assert_eq!((broken.evaluations, broken.yields), (whole.evaluations, whole.yields));
    assert!(broken.lineage == whole.lineage);
}

#[test]
fn a_judge_in_the_language_and_a_helper_are_used() {
    let program = "
        fun double (N : int) : int = 2 * N
        fun f (N : int) : int = raise Hole
        fun judge (N : int, Output : int) : bool = Output = 4 * N + 1";
    let keys = "functions = ['double', '+', '1']
        [cases]
        judge = 'judge'
        train = [{ input = 0 }, { input = 3 }, { input = -5 }]
        test = [{ input = 1000 }]";
    let solved = solve(spec(keys, program, ""), 20_000);
    assert_eq!(test_score(&solved), 1.0);
    let text = solved.0.text(&solved.1.winner(&*solved.0).unwrap().program);
    assert!(text.contains("double (double N)") && !text.contains("judge"), "{text}");
}

#[test]
fn a_real_constant_is_found_and_tuned() {
    let rows: String = (1..20).map(|x| format!("{x},{}\n", 0.37 * f64::from(x * x))).collect();
    let keys = "functions = ['+', '*']
        [cases]
        train-table = 'train.csv'
        test = [{ input = 7.5, output = 20.8125 }]";
    let spec = spec(keys, "fun f (X : real) : real = raise Hole", &format!("x,y\n{rows}"));
    assert_eq!(test_score(&solve(spec, 100_000)), 1.0);
}

#[test]
fn a_type_with_constants_only_is_built() {
    let program = "datatype light = red | green fun f (B : bool) : light = raise Hole";
    let keys = "functions = ['red', 'green']
        [cases]
        train = [{ input = true, output = 'green' }, { input = false, output = 'red' }]
        test = [{ input = false, output = 'red' }]";
    assert_eq!(test_score(&solve(spec(keys, program, ""), 2000)), 1.0);
}

#[test]
fn a_space_with_nothing_left_to_try_ends_the_search() {
    let keys = "functions = []\n[cases]\nrecursion = false\ntrain = [{ input = 1, output = 2 }]";
    let (_, search) = solve(spec(keys, "fun f (N : int) : int = raise Hole", ""), 100_000);
    assert!(search.is_exhausted() && search.evaluations < 100);
}

fn table(text: &str) -> evoseg::Result<Vec<String>> {
    let keys = "functions = []\n[cases]\ntrain-table = 'train.csv'";
    let program = "fun f (SepalLength : real, Wet : bool) : real = SepalLength";
    let examples = Examples::open(&spec(keys, program, text))?;
    let cases = examples.show(&evoseg::dsl::parse(program).unwrap(), Half::Train).into_iter();
    Ok(cases.map(|case| format!("{} {}", case.input, case.expected.unwrap())).collect())
}

#[test]
fn tables_read_as_people_save_them() {
    for text in [
        "SepalLength,Wet,y\n1.5,true,-2\n0.25,false,1e3\n",
        "y,wet,Sepal length\r\n-2,TRUE,1.5\r\n\r\n,,\r\n1000,FALSE,.25\r\n",
        "My data\n\nsepal_length;wet;y;\n1,5;true;-2;\n0,25;false;1000;\n",
        "\"SepalLength\"\tWet\ty\n 1.5 \ttrue\t~2\n+0.25\tfalse\t1.0E+3",
    ] {
        assert_eq!(table(text).unwrap(), ["(1.5, true) ~2.0", "(0.25, false) 1000.0"], "{text}");
    }
}

#[test]
fn an_ambiguous_table_is_refused_with_its_cause() {
    for (text, cause) in [
        ("length,Wet,y\n1,true,2\n", "no header row names"),
        ("SepalLength,Wet,y,z\n1,true,2,3\n", "name it with `output`"),
        ("SepalLength,Wet,y\n1,5,true,2\n", "line 2 has more cells"),
        ("SepalLength,Wet,y\n\"1,500\",true,2\n", "line 2, column `SepalLength`"),
        ("SepalLength;Wet;y\n1,5;true;1.000\n", "decimal comma"),
        ("SepalLength,Wet,y\n1,true,\n", "column `y`"),
        ("SepalLength,Wet,y\nNaN,true,2\n", "not a plain number"),
    ] {
        let message = table(text).unwrap_err().to_string();
        assert!(message.starts_with("train.csv") && message.contains(cause), "{message}");
    }
}
