//! Each fast path of the merge loop against its plain reference, on seeded random inputs.

use evoseg::data::{Image, Labels, Metric, Scores};
use evoseg::dsl::{Failure, Name, Word, random};
use evoseg::segment::{
    Cue, MergeRule, PixelGraph, PreparedCase, Scratch, Settings, Stop, Trial, plain,
};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Noisy blocks, of which some are objects. Few grey levels give many equal weights.
fn scene(rng: &mut ChaCha8Rng, width: usize, height: usize) -> (Image, Labels, Settings) {
    let settings = Settings {
        sigma: *[0.0, 0.5, 1.2].choose(rng).unwrap(),
        scale: *[0.0, 3.0, 30.0, 100.0, 300.0, 3000.0].choose(rng).unwrap(),
        min_size: rng.random_range(0..12),
        color: rng.random_bool(0.3),
        white: None,
    };
    let (side, count) = (rng.random_range(3..15), rng.random_range(2..7));
    let blocks: Vec<u32> = (0..37).map(|_| rng.random_range(0..count)).collect();
    let block = |i: usize| blocks[(i % width / side + 7 * (i / width / side)) % blocks.len()];
    let ids: Vec<u32> = (0..width * height).map(block).collect();
    let noise = *[1, 3, 40].choose(rng).unwrap();
    let plane = |_| ids.iter().map(|id| (30 * id + rng.random_range(0..noise)) as f32).collect();
    let planes = (0..if settings.color { 3 } else { 1 }).map(plane).collect();
    let truth = Labels { width, height, ids, count: count as usize };
    (Image { width, height, planes }, truth, settings)
}

fn small_scene(rng: &mut ChaCha8Rng) -> (Image, Labels, Settings) {
    let (width, height) = (rng.random_range(1..36), rng.random_range(1..36));
    scene(rng, width, height)
}

fn cue_names(color: bool) -> Vec<String> {
    let cues = Cue::ALL.into_iter().filter(|cue| color || !cue.needs_color());
    let names = cues.flat_map(|cue| ["A", "B"].map(|side| format!("{}{side}", cue.name())));
    names.chain(["ImageWidth".into(), "ImageHeight".into()]).collect()
}

/// A rule with widened states and every cue declared. `nudge` is left to be written.
fn wide_rule(settings: Settings, body: &str) -> MergeRule {
    let cues: String = cue_names(settings.color).iter().map(|c| format!(", {c} : real")).collect();
    let state = "(real * int) * bool";
    let text = format!(
        "datatype verdict = keep of real * real | join of ({state}) * (real * real)
         fun startThreshold (Scale : real) : {state} = ((Scale, 0), true)
         fun startConstant (Scale : real) : real * real = (Scale, 0.5)
         fun nudge (X : real, Y : real, Z : real, N : int, B : bool) : real = X
         fun f (W : real, SizeA : real, ((A : real, NA : int), FA : bool), SizeB : real,
                ((B : real, NB : int), FB : bool), ASurvives : bool, (C : real, D : real){cues})
             : verdict = {body}"
    );
    MergeRule::new(evoseg::dsl::parse(&text).unwrap(), settings).unwrap()
}

/// Either anything at all, or `fh` with a random term, which refuses at any stage.
fn random_rule(rng: &mut ChaCha8Rng, settings: Settings) -> MergeRule {
    let cues = cue_names(settings.color);
    let [x, y] = [(); 2].map(|()| cues.choose(rng).unwrap());
    let body = format!(
        "if W > A orelse W > B orelse {x} + SizeA > 400.0 * D + {y} then keep (C, D + 0.25)
         else case nudge (D, {x}, {y}, NA - NB, FA) of E =>
           join (((W + (C + E) / (SizeA + SizeB), NA + NB + 1), ASurvives <> FB), (C, D))"
    );
    let mut program = wide_rule(settings, &body).program().clone();
    let (name, depth) =
        (Name::new(["f", "nudge", "nudge"].choose(rng).unwrap()), rng.random_range(0..4));
    program.function_mut(name).unwrap().body = random::body(rng, &program, name, depth);
    MergeRule::new(program, settings).unwrap()
}

/// The plain loop with an interpreted [`wide_rule`], whose cues come from `recorded` calls.
fn plain_labels(rule: &MergeRule, image: &Image, recorded: &[Vec<Word>]) -> Labels {
    let (settings, rule) = (rule.settings(), rule.interpreted());
    let graph = PixelGraph::new(image, settings).unwrap();
    let scale = Word::real(settings.scale);
    let mut thresholds = vec![vec![scale, Word::int(0), Word::bool(true)]; graph.pixels()];
    let (mut constant, mut calls) = (vec![scale, Word::real(0.5)], recorded.iter());
    plain::segment(&graph, &graph.sorted_edges(), settings.min_size, |weight, a, b, a_survives| {
        let mut args = vec![Word::real(weight)];
        for side in [a, b] {
            args.push(Word::real(side.size.into()));
            args.extend(&thresholds[side.root]);
        }
        args.push(Word::bool(a_survives));
        args.extend(&constant);
        args.extend(&calls.next().unwrap()[args.len()..]);
        let mut memory = vec![];
        let verdict = rule.compiled().verdict(&args, &mut memory).unwrap();
        constant = verdict.constant.to_vec();
        let survivor = if a_survives { a.root } else { b.root };
        verdict.threshold.map(|threshold| thresholds[survivor] = threshold.to_vec()).is_some()
    })
}

/// Checks every metric of fast scoring, and returns the number of refusals.
fn check_scores(
    case: &PreparedCase,
    rule: &MergeRule,
    expected: Scores,
    scratch: &mut Scratch,
) -> usize {
    let refusals = [Metric::F, Metric::RandF, Metric::RandError].map(|metric| {
        let Settings { scale, min_size, .. } = *rule.settings();
        let trial = Trial { scale, min_size, metric, max_refusals: None };
        let scored = case.score(rule.compiled(), trial, scratch).unwrap();
        assert_eq!(scored.score.to_bits(), metric.of(&expected).to_bits(), "{metric:?}\n{rule}");
        scored.refusals
    });
    refusals[0]
}

#[test]
fn edges_are_those_of_a_stable_sort() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let sizes = [(1, 1), (1, 50), (50, 1), (2, 2), (17, 16), (90, 70), (300, 200), (620, 500)];
    for (width, height) in sizes.repeat(3) {
        let (image, _, settings) = scene(rng, width, height);
        let graph = PixelGraph::new(&image, &settings).unwrap();
        let mut expected = vec![];
        for (a, x, y) in (0..width * height).map(|a| (a, a % width, a / width)) {
            for (x, y) in [(x + 1, y), (x, y + 1), (x + 1, y + 1), (x + 1, y.wrapping_sub(1))] {
                if x < width && y < height {
                    let b = y * width + x;
                    let squares = graph.planes.iter().map(|plane| (plane[a] - plane[b]).powi(2));
                    expected.push((squares.sum::<f32>().sqrt(), [a as u32, b as u32]));
                }
            }
        }
        expected.sort_by(|a, b| a.0.total_cmp(&b.0));
        let found = graph.sorted_edges().into_iter().map(|e| (e.weight(), graph.ends(e.id())));
        assert!(found.eq(expected), "{width}x{height} {settings:?}");
    }
}

#[test]
fn fh_equals_the_plain_loop() {
    let (fh, scratch) = (MergeRule::built_in("fh").unwrap(), &mut Scratch::default());
    assert!(fh.compiled().is_flat());
    for seed in 0..400 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (image, truth, settings) =
            if seed < 3 { scene(rng, 700, 500) } else { small_scene(rng) };
        let graph = PixelGraph::new(&image, &settings).unwrap();
        let expected = plain::fh(&graph, &graph.sorted_edges(), settings.scale, settings.min_size);
        let fh = fh.clone().with_settings(settings).unwrap();
        assert!(fh.segment(&image).unwrap() == expected, "seed {seed}");
        let case = PreparedCase::new(&image, &truth, &settings).unwrap();
        check_scores(&case, &fh, Scores::of(&expected, &truth), scratch);
    }
}

#[test]
fn an_image_beyond_the_caches_equals_the_plain_loop() {
    let (image, _, settings) = scene(&mut ChaCha8Rng::seed_from_u64(0), 1100, 1000);
    let settings = Settings { sigma: 0.5, scale: 100.0, ..settings };
    let graph = PixelGraph::new(&image, &settings).unwrap();
    let expected = plain::fh(&graph, &graph.sorted_edges(), settings.scale, settings.min_size);
    let with_cue = MergeRule::BUILT_IN[0].1.replace(") : verdict", ", MeanA : real) : verdict");
    for text in [MergeRule::BUILT_IN[0].1, &with_cue.replace("if W", "if MeanA > ~1.0 andalso W")] {
        let rule = MergeRule::parse(text).unwrap().with_settings(settings).unwrap();
        assert!(rule.segment(&image).unwrap() == expected && expected.count > 100);
    }
}

#[test]
fn random_rules_equal_the_interpreter_in_the_plain_loop() {
    let (scratch, mut failed, mut varied) = (&mut Scratch::default(), 0, 0);
    for seed in 0..300 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (image, truth, settings) = small_scene(rng);
        let rule = random_rule(rng, settings);
        let case = PreparedCase::new(&image, &truth, &settings).unwrap();
        let (mut calls, mut refusals) = (vec![], 0);
        let recorded =
            case.record(rule.interpreted().compiled(), settings.scale, scratch, |args, joined| {
                let verdict =
                    rule.compiled().verdict(args, &mut vec![]).map(|v| v.threshold.is_some());
                assert_eq!(verdict, Ok(joined), "{rule}");
                calls.push(args.to_vec());
                refusals += usize::from(!joined);
            });
        let capped = |max_refusals, scratch: &mut Scratch| {
            let Settings { scale, min_size, .. } = settings;
            let trial = Trial { scale, min_size, metric: Metric::F, max_refusals };
            case.score(rule.compiled(), trial, scratch).err()
        };
        if let Err(stop) = recorded {
            assert_eq!(capped(None, scratch), Some(stop), "{rule}");
            assert_eq!(rule.segment(&image).unwrap_err().to_string(), stop.to_string());
            failed += 1;
            continue;
        }
        let expected = plain_labels(&rule, &image, &calls);
        assert!(rule.segment(&image).unwrap() == expected, "seed {seed}\n{rule}");
        assert_eq!(check_scores(&case, &rule, Scores::of(&expected, &truth), scratch), refusals);
        assert_eq!(capped(Some(refusals), scratch), None);
        if refusals > 0 {
            assert_eq!(capped(Some(refusals - 1), scratch), Some(Stop::Refusals));
            varied += usize::from(expected.count > 1);
        }
    }
    assert!(failed > 5 && varied > 100, "{failed} rules failed, and {varied} cut the image");
}

#[test]
fn cues_are_those_of_the_components_pixels() {
    for seed in 0..30 {
        let (image, truth, settings) = small_scene(&mut ChaCha8Rng::seed_from_u64(seed));
        let body = "if W < 9.0 then join (((A, NA), FA), (C, D)) else keep (C, D)";
        let (rule, mut calls) = (wide_rule(settings, body), vec![]);
        let case = PreparedCase::new(&image, &truth, &settings).unwrap();
        let keep = |args: &[Word], _| calls.push(args[12..].to_vec());
        case.record(rule.compiled(), 1.0, &mut Scratch::default(), keep).unwrap();

        let graph = PixelGraph::new(&image, &settings).unwrap();
        let mut members: Vec<_> = (0..graph.pixels()).map(|pixel| vec![pixel]).collect();
        let mut calls = calls.into_iter();
        plain::segment(&graph, &graph.sorted_edges(), 0, |weight, a, b, a_survives| {
            let [of_a, of_b] = [a, b].map(|side| plain_cues(&graph, &members[side.root]));
            let expected = of_a.into_iter().zip(of_b).flat_map(<[f64; 2]>::from);
            let expected: Vec<_> =
                expected.chain([image.width as f64, image.height as f64]).collect();
            let found: Vec<_> = calls.next().unwrap().into_iter().map(Word::to_real).collect();
            assert_eq!(found.len(), expected.len());
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-7), "{found:?}");
            let (survivor, other) = if a_survives { (a, b) } else { (b, a) };
            if weight < 9.0 {
                let moved = std::mem::take(&mut members[other.root]);
                members[survivor.root].extend(moved);
            }
            weight < 9.0
        });
        assert_eq!(calls.next(), None);
    }
}

fn plain_cues(graph: &PixelGraph, pixels: &[usize]) -> Vec<f64> {
    let mean = |value: &dyn Fn(usize) -> f64| {
        pixels.iter().map(|&pixel| value(pixel)).sum::<f64>() / pixels.len() as f64
    };
    let intensity = |pixel| f64::from(graph.intensity(pixel as u32));
    let centre = mean(&intensity);
    let xs = || pixels.iter().map(|pixel| pixel % graph.width);
    let ys = || pixels.iter().map(|pixel| pixel / graph.width);
    let is_outer =
        |(x, y): &_| [0, graph.width - 1].contains(x) || [0, graph.height - 1].contains(y);
    let border = Some(xs().zip(ys()).filter(is_outer).count());
    let mut cues = vec![centre, mean(&|pixel| (intensity(pixel) - centre).powi(2))];
    cues.extend(
        [border, xs().min(), ys().min(), xs().max(), ys().max()].map(|n| n.unwrap() as f64),
    );
    if graph.planes.len() == 3 {
        cues.extend(graph.planes.iter().map(|plane| mean(&|pixel| plane[pixel].into())));
    }
    cues
}

#[test]
fn a_failing_start_fails_the_rule() {
    let (image, truth, settings) = small_scene(&mut ChaCha8Rng::seed_from_u64(0));
    let text =
        format!("{}\nfun startConstant (S : real) : real = raise Hole", MergeRule::BUILT_IN[0].1);
    let rule = MergeRule::parse(&text).unwrap();
    let case = PreparedCase::new(&image, &truth, &settings).unwrap();
    let recorded = case.record(rule.compiled(), 1.0, &mut Scratch::default(), |_, _| {});
    assert_eq!(recorded, Err(Stop::Failed(Failure::Hole)));
}
