//! Learning and segmenting through the library, on generated images.

use evoseg::data::scores::mean;
use evoseg::data::{Dataset, Image, Labels, Reading, Sample, Scores};
use evoseg::segment::maximin::{Learner, Model, Options, Progress, Regularisation, Stage, learn};

const GREY: Reading = Reading { color: false, white: None };

fn generated(count: usize, reading: Reading) -> Vec<Sample> {
    Dataset::generated().load(&(0..count).collect::<Vec<_>>(), reading).unwrap()
}

fn quick(learner: Learner) -> Options {
    Options { iterations: 60, batch: 3, ..Options::new(learner) }
}

fn learnt(samples: &[Sample], options: Options) -> Model {
    learn(samples, GREY, &options, |_| {}).unwrap()
}

fn rand_error(model: &Model, samples: &[Sample]) -> f64 {
    mean(samples, |sample| Scores::of(&model.segment(&sample.image), &sample.truth).rand_error)
}

fn flat(width: usize, height: usize) -> Image {
    Image { width, height, planes: vec![vec![90.0; width * height]] }
}

#[test]
fn training_error_and_roc_curve_are_those_of_the_segments() {
    let samples = generated(4, GREY);
    for learner in Learner::ALL {
        let model = learnt(&samples, quick(learner));
        let error = rand_error(&model, &samples);
        assert!((model.training_error() - error).abs() < 1e-9, "{learner}");
        let least = model.roc_curve(&samples).iter().map(|p| p.rand_error).fold(1.0, f64::min);
        assert_eq!(least > error - 1e-9, learner != Learner::IidUntuned, "{learner}");
    }
}

#[test]
fn descent_improves_on_the_gradient_alone() {
    let samples = generated(6, GREY);
    for learner in [Learner::Cc, Learner::Wc] {
        let error = |iterations| {
            learnt(&samples, Options { iterations, ..Options::new(learner) }).training_error()
        };
        let (start, end) = (error(0), error(300));
        assert!(end < 0.9 * start, "{learner} went from {start} to {end}");
    }
}

#[test]
fn copies_of_a_lone_image_steer_learning_but_are_not_reported() {
    let samples = generated(1, GREY);
    let [alone, copied] =
        [1, 8].map(|batch| learnt(&samples, Options { batch, ..quick(Learner::Cc) }));
    assert_ne!(alone.weights(), copied.weights());
    assert_eq!(copied.trained_on(), [samples[0].id.clone()]);
    assert!((copied.training_error() - rand_error(&copied, &samples)).abs() < 1e-9);
}

#[test]
fn a_large_image_gets_no_copies() {
    let samples = [generated(1, GREY)[0].rescaled(9.0).unwrap()];
    let options = |batch| Options { batch, iterations: 5, ..Options::new(Learner::Cc) };
    assert_eq!(learnt(&samples, options(1)), learnt(&samples, options(8)));
}

#[test]
fn each_learner_has_its_own_lambda_under_shared_options() {
    let (samples, shared) = (generated(1, GREY), quick(Learner::Cc));
    let lambdas =
        Learner::ALL.map(|learner| learnt(&samples, Options { learner, ..shared }).lambda());
    assert_eq!(lambdas, [0.001, 0.003, 0.001, 0.001]);
}

#[test]
fn the_seed_decides_the_model_and_the_threads_do_not() {
    let samples = generated(5, GREY);
    for learner in [Learner::Cc, Learner::Wc, Learner::Iid] {
        let on = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| learnt(&samples, Options { seed, ..quick(learner) }))
        };
        let model = on(1, 5);
        assert!(model == on(2, 5) && model == on(7, 5), "{learner}");
        assert!(model != on(1, 6), "{learner}");
    }
}

#[test]
fn validation_picks_the_candidate_that_does_best_on_the_held_out_image() {
    // Twins make the held-out error that of training, which the progress reports show.
    let samples = vec![generated(1, GREY).remove(0); 2];
    let options = Options { regularisation: Regularisation::Validated, ..quick(Learner::Cc) };
    let mut ends = Vec::new();
    let record = |p: Progress| ends.extend((p.done == p.total).then_some((p.stage, p.rand_error)));
    let model = learn(&samples, GREY, &options, record).unwrap();

    let (stages, errors): (Vec<_>, Vec<_>) = ends.into_iter().unzip();
    let trials = Regularisation::CANDIDATES.map(|lambda| Stage::Validation { lambda });
    let last = Stage::Training { lambda: model.lambda() };
    assert_eq!(stages, [&[Stage::Features], &trials[..], &[last]].concat());
    let errors: Vec<f64> = errors[1..=trials.len()].iter().map(|error| error.unwrap()).collect();
    let chosen = Regularisation::CANDIDATES.iter().position(|&c| c == model.lambda()).unwrap();
    assert!(errors.iter().all(|&error| errors[chosen] < error + 1e-12), "{errors:?}");
    assert!(errors.iter().any(|&error| errors[chosen] < error - 1e-6), "{errors:?}");
}

#[test]
fn one_image_is_validated_on_its_quarters() {
    let mut samples = generated(1, GREY);
    let Image { width, height, .. } = samples[0].image;
    let options = Options { regularisation: Regularisation::Validated, ..quick(Learner::Wc) };
    samples[0].truth = Labels::from_keys(width, height, (0..width * height).map(|p| p / 999));
    assert!(Regularisation::CANDIDATES.contains(&learnt(&samples, options).lambda()));

    samples[0].truth = Labels::from_keys(width, height, (0..width * height).map(|p| p == 0));
    let error = learn(&samples, GREY, &options, |_| {}).unwrap_err();
    assert!(error.is_bad_input() && error.to_string().contains("no part to validate on"));
}

#[test]
fn flat_and_tiny_images_are_one_segment() {
    let mut blank = generated(1, GREY);
    blank[0].image = flat(blank[0].image.width, blank[0].image.height);
    for samples in [generated(1, GREY), blank] {
        for model in Learner::ALL.map(|learner| learnt(&samples, quick(learner))) {
            for (width, height) in [(1, 1), (1, 70), (70, 1), (2, 2), (200, 150), (0, 0), (0, 3)] {
                let (ids, count) = (vec![0; width * height], usize::from(width > 0));
                let whole = Labels { width, height, ids, count };
                assert_eq!(model.segment(&flat(width, height)), whole);
            }
        }
    }
}

#[test]
fn an_image_in_the_other_colour_mode_is_converted() {
    let color = Reading { color: true, white: None };
    let greys = generated(1, GREY);
    let image = &greys[0].image;
    let tripled = Image { planes: vec![image.planes[0].clone(); 3], ..*image };
    let colors = [Sample { image: tripled.clone(), ..greys[0].clone() }];
    let color_model = learn(&colors, color, &quick(Learner::Cc), |_| {}).unwrap();
    for model in [learnt(&greys, quick(Learner::Cc)), color_model] {
        assert!(model.segment(image).count > 1);
        assert!(model.segment(image) == model.segment(&tripled));
    }
}

#[test]
fn bad_requests_are_refused_with_the_cause() {
    let (samples, good) = (generated(1, GREY), quick(Learner::Cc));
    let refusal = |samples: &[Sample], reading, options| {
        let error = learn(samples, reading, &options, |_| {}).unwrap_err();
        assert!(error.is_bad_input());
        error.to_string()
    };
    assert!(refusal(&[], GREY, good).contains("no images"));
    assert!(refusal(&samples, Reading { color: true, white: None }, good).contains("colour mode"));
    assert!(refusal(&samples, GREY, Options { batch: 0, ..good }).contains("batch"));
    assert!(refusal(&samples, GREY, Options { sigma: -1.0, ..good }).contains("sigma"));
    for regularisation in [0.0, -1.0, f64::NAN, f64::INFINITY].map(Regularisation::Fixed) {
        assert!(refusal(&samples, GREY, Options { regularisation, ..good }).contains("lambda"));
    }
    let resized = Sample { image: flat(3, 3), ..samples[0].clone() };
    assert!(refusal(&[resized], GREY, good).contains("another size"));
    let mut glaring = samples[0].clone();
    glaring.image.planes[0].iter_mut().for_each(|value| *value *= 1e30);
    assert!(refusal(&[glaring], GREY, good).contains("not finite"));
}
