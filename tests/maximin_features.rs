//! Super-pixels, filters, edge features and the SVM, against plain references and worked cases.

use evoseg::data::{Image, Labels};
use evoseg::segment::maximin::{
    Code, Example, Extractor, FEATURES, FILTERS, FilterBank, Graph, LabelCounts, Standardiser,
    gradient_magnitude, linear_svm, scores, watershed_by_area,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn noise(width: usize, height: usize, planes: usize, rng: &mut ChaCha8Rng) -> Image {
    let mut plane = |_| (0..width * height).map(|_| rng.random_range(0.0..255.0)).collect();
    Image { width, height, planes: (0..planes).map(&mut plane).collect() }
}

fn plain_code(image: &Image, bank: &FilterBank, pixel: usize) -> Code {
    let near = |centre: usize, step: usize, length: usize| (centre + step).clamp(2, length + 1) - 2;
    let distances: Code = std::array::from_fn(|filter| {
        let square = |(i, tap): (usize, &Code)| {
            let x = near(pixel % image.width, i % 5, image.width);
            let y = near(pixel / image.width, i / 5 % 5, image.height);
            (image.planes[i / 25][y * image.width + x] - tap[filter]).powi(2)
        };
        bank.taps.iter().enumerate().map(square).sum::<f32>().sqrt()
    });
    distances.map(|distance| (distances.iter().sum::<f32>() / 8.0 - distance).max(0.0))
}

/// A region's size, and then its pooled code.
fn plain_summary(image: &Image, bank: &FilterBank, regions: &Labels, region: u32) -> Vec<f32> {
    let pixels = (0..regions.ids.len()).filter(|&pixel| regions.ids[pixel] == region);
    let codes: Vec<_> = pixels.map(|pixel| plain_code(image, bank, pixel)).collect();
    let total: f32 = codes.as_flattened().iter().sum();
    let pooled = (0..FILTERS).map(|f| codes.iter().map(|code| code[f]).sum::<f32>() / total);
    std::iter::once(codes.len() as f32).chain(pooled).collect()
}

#[test]
fn features_equal_their_definition() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (width, height, planes) in [(17, 13, 1), (12, 9, 3), (1, 70, 1), (60, 1, 3), (3, 150, 1)] {
        let image = noise(width, height, planes, &mut rng);
        let filters = FilterBank::learn(&[&image], &mut rng);
        let found =
            Extractor { sigma: 0.7, min_area: 3, filters: filters.clone() }.region_graph(&image);
        let (gradient, regions) = (gradient_magnitude(&image, 0.7), &found.regions);

        let mut boundaries = std::collections::BTreeMap::<[u32; 2], Vec<f32>>::new();
        for p in 0..width * height {
            let neighbours =
                |&q: &usize| (p % width).abs_diff(q % width) + (p / width).abs_diff(q / width) == 1;
            for q in
                (0..width * height).filter(neighbours).filter(|&q| regions.ids[p] < regions.ids[q])
            {
                let boundary = boundaries.entry([regions.ids[p], regions.ids[q]]).or_default();
                boundary.push((gradient[p] + gradient[q]) / 2.0);
            }
        }
        assert!(boundaries.len() > 3 && boundaries.len() == found.graph.edges.len());
        for (ends, features) in found.graph.edges.iter().zip(&found.features) {
            let mut values = boundaries.remove(ends).unwrap();
            values.sort_by(f32::total_cmp);
            let (min, max) = (values[0], values[values.len() - 1]);
            let mut expected =
                vec![min, max, values.iter().sum::<f32>() / values.len() as f32, max - min];
            let [a, b] = ends.map(|region| plain_summary(&image, &filters, regions, region));
            expected.extend(a.iter().zip(b).flat_map(|(a, b)| [(a + b) / 2.0, (a - b).abs()]));
            assert_eq!(expected.len(), FEATURES);
            let close = features.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4);
            assert!(close, "{features:?} is not {expected:?}");
        }
    }
}

#[test]
fn the_gradient_of_a_ramp_is_its_slope() {
    let ramp = |dx: usize, dy: usize| (0..9).map(|p| (p % 3 * dx + p / 3 * dy) as f32).collect();
    let centre = |planes| gradient_magnitude(&Image { width: 3, height: 3, planes }, 0.0)[4];
    assert_eq!(centre(vec![ramp(3, 4)]), 5.0);
    assert_eq!(centre(vec![ramp(2, 0), ramp(0, 3), ramp(6, 0)]), 7.0);
}

#[test]
fn a_small_lake_or_a_plateau_is_no_superpixel() {
    let flood = |relief: &[u8], min_area| {
        let relief: Vec<f32> = relief.iter().map(|&level| level.into()).collect();
        watershed_by_area(&relief, relief.len(), 1, min_area).ids
    };
    assert_eq!(flood(&[0, 0, 1, 9, 2, 0, 0], 3), [0, 0, 0, 0, 1, 1, 1]);
    assert_eq!(flood(&[0, 0, 1, 9, 2, 0, 0], 4), [0; 7]);
    assert_eq!(flood(&[5, 5, 5, 5, 5, 0, 0, 0], 2), [0; 8]);
    assert_eq!(watershed_by_area(&[7.0; 100], 10, 10, 1).count, 1);
}

#[test]
fn k_means_finds_the_means_of_eight_clusters() {
    let pixel = |value: f32| Image { width: 1, height: 1, planes: vec![vec![value]] };
    let images: Vec<_> =
        (0..16u8).map(|i| pixel(f32::from(i / 2 * 30) + f32::from(i % 2))).collect();
    let images: Vec<_> = images.iter().collect();
    for mut tap in FilterBank::learn(&images, &mut ChaCha8Rng::seed_from_u64(2)).taps {
        tap.sort_by(f32::total_cmp);
        assert_eq!(tap, [0.5, 30.5, 60.5, 90.5, 120.5, 150.5, 180.5, 210.5]);
    }
}

#[test]
fn standardising_gives_mean_0_and_variance_1_and_drops_a_constant() {
    let mut edges =
        [10.0, 16.0].map(|value| std::array::from_fn(|i| if i == 0 { 0.1 } else { value }));
    Standardiser::fit(edges.iter()).apply(&mut edges);
    assert_eq!(edges.map(|features| [features[0], features[21]]), [[0.0, -1.0], [0.0, 1.0]]);
}

#[test]
fn the_svm_finds_the_widest_margin() {
    // Edges inside an object have the feature 3 or 5, and the others 1 or -2: so 1 x - 2.
    let truth = Labels::from_keys(5, 1, [1, 1, 1, 2, 3]);
    let pixels = Labels { ids: (0..5).collect(), count: 5, ..truth };
    let features =
        [3.0, 5.0, 1.0, -2.0].map(|x| std::array::from_fn(|i| if i == 7 { x } else { 0.0 }));
    let labels = LabelCounts::of_regions(&pixels, &truth);
    let example = Example { graph: Graph::grid(5, 1), features: features.into(), labels };
    let (weights, threshold) = linear_svm(&[&example], 1e-4, &mut ChaCha8Rng::seed_from_u64(3));
    for (score, expected) in scores(&features, &weights).iter().zip([1.0, 3.0, -1.0, -4.0]) {
        assert!(
            (score - threshold - expected).abs() < 0.1 * f32::abs(expected),
            "{weights:?} {threshold}"
        );
    }
}
