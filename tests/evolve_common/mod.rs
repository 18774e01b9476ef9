//! Small problems, and ways to watch, stop and compare their runs.

// Each test file uses its own part of this.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use evoseg::run::{Run, Summary};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::{Scratch, grey};

pub const EVOSEG: &str = env!("CARGO_BIN_EXE_evoseg");
/// A budget that no test reaches.
pub const ENDLESS: &str = "--evaluations 1000000000000 --checkpoint-every 0s";

/// A folder with six faint, noisy images in `data`, and `fh.toml`, which evolves a rule on them.
pub fn small_fh() -> Scratch {
    let dir = Scratch::new();
    (0..6).for_each(|index| save_scene(&dir, index, index));
    dir.run("init fh");
    let functions = r#"["join", "keep", "true", "false", "<", "+", "-", "*", "/"]"#;
    let images = "data = \"data\"\ncopies = 20\nmin-size = 4";
    dir.write(
        "fh.toml",
        format!("program = \"fh.sml\"\nfunctions = {functions}\n[images]\n{images}\n"),
    );
    dir
}

/// Saves the scene with this seed as the image and the mask called `name`.
pub fn save_scene(dir: &Scratch, name: u32, seed: u32) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed.into());
    let (left, top) = (rng.random_range(2..8), rng.random_range(2..8));
    let noise: Vec<u8> = (0..24 * 20).map(|_| rng.random_range(0..60)).collect();
    let inside = |x, y| (left..left + 12).contains(&x) && (top..top + 10).contains(&y);
    let value = |x, y| noise[(24 * y + x) as usize] + x as u8 + if inside(x, y) { 95 } else { 60 };
    dir.save(&format!("data/images/{name}.png"), grey(24, 20, value));
    dir.save(&format!("data/masks/{name}.png"), grey(24, 20, |x, y| inside(x, y).into()));
}

pub fn open(dir: &Scratch, run: &str) -> Run {
    Run::open(&dir.root().join(run)).unwrap()
}

/// Compares the winners, and all the state of the searches: front, lineage and counts.
#[track_caller]
pub fn assert_same_result(dir: &Scratch, runs: [&str; 2]) {
    let [a, b] = runs.map(|run| dir.text(&format!("{run}/best.sml")));
    assert_eq!(a, b, "the winners of {runs:?} differ");
    let [a, b] = runs.map(|run| open(dir, run));
    assert!(a.search.lineage.0.len() > 1, "the run is too short to tell anything");
    assert!(
        format!("{:?}", a.search) == format!("{:?}", b.search),
        "the states of {runs:?} differ"
    );
    let [a, b] =
        [a, b].map(|run| Vec::from_iter(run.history.0.iter().map(|m| (m.id, m.evaluations))));
    assert_eq!(a, b, "the histories of {runs:?} differ");
}

/// The content of each file in a folder.
pub fn files(dir: &Scratch, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(dir.root().join(folder)).unwrap().map(Result::unwrap);
    entries.map(|e| (e.file_name().into_string().unwrap(), fs::read(e.path()).unwrap())).collect()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// A process that does not outlive a failed test.
pub struct Running(Option<Child>);

impl Running {
    /// Runs a line of shell, in which `$0` is the binary. The line's process takes the shell's id.
    pub fn shell(dir: &Scratch, line: &str) -> Self {
        let mut command = Command::new("sh");
        command.current_dir(dir.root()).args(["-c", line, EVOSEG]).stdin(Stdio::null());
        Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    pub fn evoseg(dir: &Scratch, arguments: &str) -> Self {
        Self::shell(dir, &format!("exec \"$0\" {arguments}"))
    }

    /// Waits until the run has saved more rounds than this.
    pub fn wait_past(&mut self, dir: &Scratch, run: &str, rounds: u64) {
        let path = dir.root().join(run).join("summary.json");
        while !Summary::read(&path).is_ok_and(|summary| summary.rounds > rounds) {
            if self.0.as_mut().unwrap().try_wait().unwrap().is_some() {
                panic!("it ended early: {}", stderr(&self.finish()));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn signal(&mut self, name: &str) -> Output {
        signal(name, &self.0.as_ref().unwrap().id().to_string());
        self.finish()
    }

    pub fn finish(&mut self) -> Output {
        self.0.take().unwrap().wait_with_output().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None))) {
            self.signal("TERM");
        }
    }
}

pub fn signal(name: &str, pid: &str) {
    let sent = Command::new("sh").args(["-c", "kill -s $0 $1", name, pid.trim()]).status();
    assert!(sent.unwrap().success());
}
