//! Geometric and tonal copies of a sample.

use evoseg::data::{Image, Labels, Sample, SampleId};

fn sample() -> Sample {
    Sample {
        id: SampleId { name: "a".into(), fingerprint: String::new() },
        image: Image { width: 3, height: 2, planes: vec![vec![0.0, 3.0, 6.0, 30.0, 33.0, 255.0]] },
        truth: Labels::from_keys(3, 2, [1, 0, 0, 0, 0, 2]),
    }
}

#[track_caller]
fn check(copy: Sample, width: usize, values: &[f32], ids: &[u32]) {
    assert_eq!((copy.image.width, copy.truth.width), (width, width));
    assert_eq!((&copy.image.planes[0][..], &copy.truth.ids[..]), (values, ids));
    assert_eq!(copy.truth.objects() as u32, *ids.iter().max().unwrap());
}

#[test]
fn flips_move_the_image_and_the_truth_together() {
    check(sample().flipped_left_right(), 3, &[6., 3., 0., 255., 33., 30.], &[0, 0, 1, 2, 0, 0]);
    check(sample().flipped_top_bottom(), 3, &[30., 33., 255., 0., 3., 6.], &[0, 0, 1, 2, 0, 0]);
    check(sample().transposed(), 2, &[0., 30., 3., 33., 6., 255.], &[1, 0, 0, 0, 0, 2]);
}

#[test]
fn a_crop_renumbers_the_objects_that_are_left() {
    check(sample().cropped(1, 1, 9, 9).unwrap(), 2, &[33., 255.], &[0, 1]);
    assert_eq!(sample().cropped(1, 0, 1, 2), None);
}

#[test]
fn rescaling_averages_by_area() {
    check(sample().rescaled(0.5).unwrap(), 2, &[16., 93.], &[0, 1]);
    assert_eq!(sample().rescaled(1.0), Some(sample()));
    assert_eq!(sample().rescaled(2.0).unwrap().rescaled(0.5), Some(sample()));
}
