//! Runs that are killed, damaged, moved and resumed, through the binary.

#![cfg(unix)]

mod common;
mod evolve_common;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use common::{Scratch, assert_mentions};
use evolve_common::{
    ENDLESS, Running, assert_same_result, files, open, save_scene, small_fh, stderr,
};
use evoseg::run::{Run, Stop};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const NEWEST: &str = "run/checkpoint.bin";
const PREVIOUS: &str = "run/checkpoint.previous.bin";

/// Takes `run` a little further, and compares it with a run that went there in one go.
fn assert_lost_nothing(dir: &Scratch, spec: &str, run: &str) {
    let evaluations = open(dir, run).search.evaluations + 500;
    let resumed =
        Running::evoseg(dir, &format!("resume \"{run}\" --evaluations {evaluations}")).finish();
    assert!(resumed.status.success(), "{}", stderr(&resumed));
    dir.run(&format!("evolve {spec} --evaluations {evaluations} --out whole"));
    assert_same_result(dir, [run, "whole"]);
}

/// Each kill comes once the run is more than `lead` rounds further.
fn kill_twenty_times(spec: &str, lead: u64) -> Run {
    let (dir, mut rng) = (small_fh(), ChaCha8Rng::seed_from_u64(1));
    let mut running =
        Running::evoseg(&dir, &format!("evolve {spec} {ENDLESS} --threads 1 --out run"));
    let mut rounds = 0;
    for kill in 0..20 {
        // Every fourth kill does not wait for a round, so it may land while the run is taken up.
        if kill % 4 != 3 {
            running.wait_past(&dir, "run", rounds + lead);
        }
        std::thread::sleep(Duration::from_micros(rng.random_range(0..15_000)));
        assert_eq!(running.signal("KILL").status.signal(), Some(9));
        let saved = open(&dir, "run").search.rounds;
        assert!(saved >= rounds, "the run went back");
        rounds = saved;
        running = Running::evoseg(&dir, "resume run --threads 1 --checkpoint-every 0s");
    }
    drop(running);
    assert_lost_nothing(&dir, spec, "run");
    assert!(files(&dir, "run").keys().all(|name| !name.starts_with('.')), "a draft is left");
    open(&dir, "run")
}

#[test]
fn twenty_kills_change_nothing_in_a_run_on_images() {
    assert!(kill_twenty_times("fh.toml", 1).search.sample > 1, "there was no fresh start");
}

#[test]
fn twenty_kills_change_nothing_in_a_run_on_examples() {
    kill_twenty_times("sort", 3);
}

#[test]
fn a_signal_saves_and_tells_how_to_go_on() {
    for signal in ["INT", "TERM", "USR1"] {
        let (dir, run) = (Scratch::new(), "it's; mine");
        let mut running = Running::evoseg(&dir, &format!("evolve sort {ENDLESS} --out \"{run}\""));
        running.wait_past(&dir, run, 3);
        let stopped = running.signal(signal);
        assert_eq!(stopped.status.code(), Some(1));
        assert!(stopped.stdout.starts_with(&dir.read(&format!("{run}/best.sml"))));
        assert_eq!(open(&dir, run).summary.stop, Some(Stop::Interrupted));
        assert!(!files(&dir, run).contains_key("report.html"));
        let message = stderr(&stopped);
        let command = message.rsplit_once("run: ").unwrap().1;
        assert_eq!(shlex::split(command).unwrap(), ["evoseg", "resume", run]);
        assert_lost_nothing(&dir, "sort", run);
    }
}

#[test]
fn a_live_run_can_be_read_but_not_resumed() {
    let dir = Scratch::new();
    let mut running =
        Running::evoseg(&dir, &format!("evolve sort {ENDLESS} --threads 1 --out run"));
    running.wait_past(&dir, "run", 0);
    assert_mentions(dir.refusal("resume run"), &["run", "another evoseg"]);
    (0..20).for_each(|_| assert!(open(&dir, "run").winner().is_some()));
}

#[test]
fn a_bare_resume_finishes_the_budget_that_was_last_given() {
    let dir = Scratch::new();
    dir.run("evolve sort --evaluations 2000 --out run");
    let short = files(&dir, "run");
    dir.run("resume run --evaluations 9000");
    dir.write(NEWEST, &short["checkpoint.bin"]);
    dir.run("evolve sort --evaluations 9000 --out whole");
    for _ in 0..2 {
        dir.run("resume run");
        assert_same_result(&dir, ["run", "whole"]);
    }
    let before = open(&dir, "run").summary.seconds;
    dir.run("resume run --time 10ms");
    let run = open(&dir, "run");
    assert_eq!((run.summary.stop, run.spec.keys.budget.evaluations), (Some(Stop::Time), None));
    assert!((run.spec.keys.budget.time.unwrap().as_secs_f64() - before - 0.01).abs() < 0.002);
}

/// A finished run whose two checkpoints are a round or more apart.
fn two_checkpoints() -> Scratch {
    let dir = Scratch::new();
    dir.run("evolve sort --evaluations 1000 --out run");
    dir.run("resume run --evaluations 4000");
    dir
}

fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[bit / 8] ^= 1 << (bit % 8);
    bytes
}

#[test]
fn a_damaged_checkpoint_gives_way_to_the_one_before() {
    let dir = two_checkpoints();
    dir.run("evolve sort --evaluations 4000 --out whole");
    let (newest, previous) = (dir.read(NEWEST), dir.read(PREVIOUS));
    for damaged in
        [vec![], newest[..newest.len() / 2].to_vec(), flipped(&newest, 3), flipped(&newest, 999)]
    {
        dir.write(NEWEST, damaged);
        let done = dir.command("resume run").assert().success();
        assert_mentions(
            stderr(done.get_output()),
            &["checkpoint.bin", "using checkpoint.previous.bin"],
        );
        assert_same_result(&dir, ["run", "whole"]);
        assert!(dir.read(PREVIOUS) == previous, "the damaged file took the whole one's place");
    }
}

#[test]
fn no_cut_or_flipped_bit_goes_unnoticed() {
    let dir = two_checkpoints();
    let whole = dir.read(NEWEST);
    fs::remove_file(dir.path(PREVIOUS)).unwrap();
    assert!(Run::open(&dir.path("run")).is_ok());
    let places = |end: usize| (0..160).chain((160..end).step_by(end / 100)).chain(end - 40..end);
    let cuts = places(whole.len()).map(|length| whole[..length].to_vec());
    for damaged in cuts.chain(places(8 * whole.len()).map(|bit| flipped(&whole, bit))) {
        dir.write(NEWEST, damaged);
        assert_mentions(Run::open(&dir.path("run")).unwrap_err(), &["no whole checkpoint"]);
    }
}

#[track_caller]
fn assert_refused(dir: &Scratch, arguments: &str, parts: &[&str]) {
    let before = files(dir, "run");
    assert_mentions(dir.refusal(&format!("resume run --evaluations 5000 {arguments}")), parts);
    assert!(files(dir, "run") == before, "a refusal changed the run");
}

#[test]
fn a_newer_format_and_a_run_with_no_whole_checkpoint_are_refused() {
    let dir = two_checkpoints();
    let mut newer = dir.read(NEWEST);
    newer.truncate(newer.len() - 4);
    newer[8] += 1;
    newer.extend(crc32fast::hash(&newer).to_le_bytes());
    dir.write(NEWEST, newer);
    assert_refused(&dir, "", &["checkpoint.bin", "newer format"]);
    dir.write(NEWEST, "");
    dir.write(PREVIOUS, &dir.read(PREVIOUS)[..100]);
    assert_refused(&dir, "", &["checkpoint.bin", "empty", "checkpoint.previous.bin", "checksum"]);
    assert_mentions(dir.refusal("resume ."), &["no run folder"]);
}

#[test]
fn changed_data_or_a_changed_spec_is_refused() {
    let dir = small_fh();
    dir.run("evolve fh.toml --evaluations 100 --out run");
    for name in [2, 3] {
        save_scene(&dir, name, 99);
        assert_refused(&dir, "", &["data", &format!("`{name}` or its truth has changed")]);
        save_scene(&dir, name, name);
    }
    for (file, old, new) in
        [("run/spec.toml", "seed = 1", "seed = 2"), ("run/start.sml", "<=", "<")]
    {
        let text = dir.text(file);
        dir.write(file, text.replace(old, new));
        assert_refused(&dir, "", &[file, "has changed"]);
        dir.write(file, text);
    }
    dir.run("resume run");
    save_scene(&dir, 6, 6);
    assert_refused(&dir, "", &["`6` is new"]);
}

#[test]
fn a_changed_colour_image_beside_an_unchanged_grey_one_is_refused() {
    let dir = Scratch::new();
    let colors = |blue| common::rgb(12, 12, |x, _| [20 * x as u8, 0, blue]);
    dir.save("data/cat/src_bw/cat.png", common::rgb(12, 12, |x, _| [x as u8; 3]));
    dir.save("data/cat/src_color/cat.png", colors(0));
    for voter in 1..=2 {
        let painted = common::rgb(12, 12, |x, _| if x < 6 { [255, 0, 0] } else { [255; 3] });
        dir.save(&format!("data/cat/human_seg/{voter}.png"), painted);
    }
    dir.run("evolve fh --data data --color --evaluations 0 --out run");
    dir.save("data/cat/src_color/cat.png", colors(9));
    assert_refused(&dir, "", &["a colour image has changed"]);
}

#[test]
fn moved_data_and_a_moved_run_are_found_again() {
    let dir = small_fh();
    dir.run("evolve fh.toml --evaluations 3000 --out old");
    fs::rename(dir.path("old"), dir.path("run")).unwrap();
    fs::rename(dir.path("data"), dir.path("moved")).unwrap();
    assert_refused(&dir, "", &["data", "--data"]);
    dir.run("resume run --data moved");
    assert_lost_nothing(&dir, "fh.toml --data moved", "run");
}

#[test]
fn a_full_disk_is_an_error_that_leaves_the_checkpoints_whole() {
    let dir = two_checkpoints();
    let before = [NEWEST, PREVIOUS].map(|file| dir.read(file));
    // A limit on the size of files fails a write halfway, as a full disk does.
    let line = "trap '' XFSZ; ulimit -f 16; exec \"$0\" resume run --evaluations 9000";
    let failed = Running::shell(&dir, line).finish();
    assert_eq!(failed.status.code(), Some(1));
    assert_mentions(stderr(&failed), &["cannot write run/checkpoint.bin"]);
    assert!([NEWEST, PREVIOUS].map(|file| dir.read(file)) == before);
    assert!(files(&dir, "run").keys().all(|name| !name.starts_with('.')), "a draft is left");
    assert_lost_nothing(&dir, "sort", "run");

    let failed =
        Running::shell(&dir, "trap '' XFSZ; ulimit -f 1; exec \"$0\" evolve sort").finish();
    assert_mentions(stderr(&failed), &["cannot write"]);
    assert!(files(&dir, "runs").is_empty());
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

#[test]
fn runs_in_the_first_format_open_and_go_on() {
    let dir = Scratch::new();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/run-v1"), dir.root());
    for name in ["fh", "sort"] {
        let (old, best) = (open(&dir, name), dir.text(&format!("{name}/best.sml")));
        let (winner, evaluations) = (old.winner().unwrap(), old.search.evaluations);
        assert_eq!((winner.id, evaluations), (old.summary.best.id, old.summary.evaluations));
        assert_eq!(winner.program, evoseg::dsl::parse(&best).unwrap());
        assert_eq!(old.search.lineage.ancestry(winner.id).last().unwrap().0, 0);

        dir.run(&format!("resume {name}"));
        assert_eq!(open(&dir, name).summary.best.scores, old.summary.best.scores);
        dir.run(&format!("resume {name} --evaluations {}", evaluations + 1));
        let new = open(&dir, name);
        assert!(new.search.evaluations > evaluations && new.history.0.starts_with(&old.history.0));
    }
}
