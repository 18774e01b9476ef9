//! Held-out scores with the default settings, on the data sets in the folder `EVOSEG_DATA`.

use std::path::PathBuf;

use evoseg::data::{Dataset, Folders, Reading, Scores, SplitRule};
use evoseg::segment::maximin::{Learner, Options, learn};

/// The mean test scores of `cc`, `wc`, `iid` and `iid-untuned`, which it prints as well.
fn test_scores(set: &str, train: &[&str]) -> [Scores; 4] {
    let root = PathBuf::from(std::env::var_os("EVOSEG_DATA").expect("EVOSEG_DATA is not set"));
    let data = Dataset::open(&root.join(set), &Folders::default()).unwrap();
    let train = train.iter().map(|&glob| glob.into()).collect();
    let split = data.split(&SplitRule { train, ..SplitRule::default() }).unwrap();
    let reading = Reading { color: false, white: data.white(&split.train).unwrap() };
    let [train, test] = [split.train, split.test].map(|half| data.load(&half, reading).unwrap());
    Learner::ALL.map(|learner| {
        let model = learn(&train, reading, &Options::new(learner), |_| {}).unwrap();
        let scores =
            test.iter().map(|sample| Scores::of(&model.segment(&sample.image), &sample.truth));
        let mean = Scores::mean(&scores.collect::<Vec<_>>());
        println!("{set} {learner}: training error {:.4}, test {mean:.4?}", model.training_error());
        mean
    })
}

#[test]
#[ignore = "needs the data sets, in EVOSEG_DATA"]
fn on_nuclei_cc_errs_on_at_most_6_percent_of_pairs_and_beats_tuned_iid() {
    let [cc, _, iid, _] = test_scores("nuclei", &[]).map(|scores| scores.rand_error);
    assert!(cc <= 0.06 && cc < iid, "cc {cc}, iid {iid}");
}

#[test]
#[ignore = "needs the data sets, in EVOSEG_DATA"]
fn on_grains_wc_reaches_a_rand_f_of_70_percent_and_cc_beats_tuned_iid() {
    // CC falls short of 0.70 here. `docs/learned.md` has its figures.
    let [cc, wc, iid, _] = test_scores("grains", &["001"]).map(|scores| scores.rand_f);
    assert!(wc >= 0.70 && cc > iid, "cc {cc}, wc {wc}, iid {iid}");
}

#[test]
#[ignore = "needs the data sets, in EVOSEG_DATA"]
fn on_particles_and_photographs_cc_beats_the_plain_svm() {
    for set in ["particles", "weizmann"] {
        let [cc, .., svm] = test_scores(set, &[]).map(|scores| scores.rand_error);
        assert!(cc < svm, "{set}: cc {cc}, iid-untuned {svm}");
    }
}
