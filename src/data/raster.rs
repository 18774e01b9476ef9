//! Images and label images in memory.

/// Pixels in scan order, scaled so that white is 255.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    /// One plane of intensity, or three of red, green and blue.
    pub planes: Vec<Vec<f32>>,
}

/// One id per pixel, in scan order. In ground truth, 0 is background and objects count from 1.
/// In a segmentation, segments count from 0 in the order of their first pixel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    pub width: usize,
    pub height: usize,
    pub ids: Vec<u32>,
    /// One more than the greatest id.
    pub count: usize,
}
