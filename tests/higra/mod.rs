//! Higra, the peer of the tests and the benchmark, in a Python process.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use evoseg::segment::maximin::Graph;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Higra {
    python: Child,
    answers: BufReader<ChildStdout>,
}

impl Higra {
    /// Starts the Python that `EVOSEG_PYTHON` names, or else `python3`.
    pub fn start() -> Self {
        let program = std::env::var_os("EVOSEG_PYTHON").unwrap_or("python3".into());
        let mut python = Command::new(&program)
            .args(["-c", include_str!("peer.py")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap_or_else(|cause| panic!("cannot run {program:?}: {cause}; set EVOSEG_PYTHON"));
        Self { answers: BufReader::new(python.stdout.take().unwrap()), python }
    }

    /// Asks about `graph`. `peer.py` lists the questions.
    pub fn ask<T: DeserializeOwned>(&mut self, graph: &Graph, mut question: Value) -> T {
        const ADVICE: &str = "Python gave no answer: does EVOSEG_PYTHON have higra installed?";
        question["vertices"] = json!(graph.vertices);
        question["edges"] = json!(graph.edges);
        let questions = self.python.stdin.as_mut().unwrap();
        questions.write_all(format!("{question}\n").as_bytes()).expect(ADVICE);
        let mut answer = String::new();
        self.answers.read_line(&mut answer).expect(ADVICE);
        serde_json::from_str(&answer).expect(ADVICE)
    }
}

impl Drop for Higra {
    fn drop(&mut self) {
        // Waiting closes Python's input, which ends it.
        let _ = self.python.wait();
    }
}
