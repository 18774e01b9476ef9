//! Facts about a component that a rule may read, each kept at a constant cost per union.

use super::graph::PixelGraph;
use crate::dsl::Word;

/// A rule's parameter `MeanA` is component A's `Mean`, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// Of the smoothed intensity.
    Mean,
    Variance,
    /// The number of pixels on the image's border.
    Border,
    /// The bounding box: its first and last columns and rows, counted from 0.
    Left,
    Top,
    Right,
    Bottom,
    /// The mean colour.
    Red,
    Green,
    Blue,
}

impl Cue {
    pub const ALL: [Self; 10] = {
        use Cue::*;
        [Mean, Variance, Border, Left, Top, Right, Bottom, Red, Green, Blue]
    };

    pub fn name(self) -> &'static str {
        ["Mean", "Variance", "Border", "Left", "Top", "Right", "Bottom", "Red", "Green", "Blue"]
            [self as usize]
    }

    pub fn needs_color(self) -> bool {
        matches!(self, Self::Red | Self::Green | Self::Blue)
    }
}

/// Which cues are kept, and at which word of a component's row.
#[derive(Clone, Debug, Default)]
pub(super) struct Cues {
    /// A bit for each cue.
    kept: u32,
    places: [usize; Cue::ALL.len()],
    pub count: usize,
}

impl Cues {
    /// Adds a cue, with any that it depends on, after the `first` words and the earlier cues.
    pub fn keep(&mut self, cue: Cue, first: usize) {
        if cue == Cue::Variance {
            self.keep(Cue::Mean, first);
        }
        if self.place(cue).is_none() {
            self.places[cue as usize] = first + self.count;
            self.kept |= 1 << cue as u32;
            self.count += 1;
        }
    }

    #[inline(always)]
    pub fn place(&self, cue: Cue) -> Option<usize> {
        self.keeps_any(cue, cue).then_some(self.places[cue as usize])
    }

    /// Whether a cue depends on the pixels' values, and not only on where they are.
    pub fn read_pixels(&self) -> bool {
        self.keeps_any(Cue::Mean, Cue::Mean) || self.keeps_any(Cue::Red, Cue::Blue)
    }

    /// Writes the cues of a lone pixel into `row`, whose variance is 0 already.
    #[inline(always)]
    pub fn start(&self, row: &mut [Word], graph: &PixelGraph, pixel: u32) {
        macro_rules! set {
            ($cue:ident, $value:expr) => {
                if let Some(place) = self.place(Cue::$cue) {
                    row[place] = Word::real(f64::from($value));
                }
            };
        }
        set!(Mean, graph.intensity(pixel));
        if self.keeps_any(Cue::Border, Cue::Bottom) {
            let [x, y] = graph.position(pixel);
            let is_outer = |at: u32, length: usize| (at == 0) | (at as usize + 1 == length);
            let is_border = is_outer(x, graph.width) | is_outer(y, graph.height);
            set!(Border, f64::from(u8::from(is_border)) * graph.pitch);
            if self.keeps_any(Cue::Left, Cue::Bottom) {
                let [x, y] = [x, y].map(|at| f64::from(at) * graph.pitch);
                set!(Left, x);
                set!(Top, y);
                set!(Right, x);
                set!(Bottom, y);
            }
        }
        if self.keeps_any(Cue::Red, Cue::Blue) {
            let channel = |i: usize| graph.planes[i.min(graph.planes.len() - 1)][pixel as usize];
            set!(Red, channel(0));
            set!(Green, channel(1));
            set!(Blue, channel(2));
        }
    }

    /// Writes the cues of the union of the rows at `a` and `b` into that at `to`, which may be
    /// either of them. `share` is B's part of the union's pixels.
    #[inline(always)]
    pub fn join(&self, memory: &mut [Word], [a, b, to]: [usize; 3], share: f64) {
        macro_rules! update {
            ($cue:ident, $union:expr) => {
                if let Some(i) = self.place(Cue::$cue) {
                    let union = $union(memory[a + i].to_real(), memory[b + i].to_real());
                    memory[to + i] = Word::real(union);
                }
            };
        }
        let mean = |a: f64, b: f64| a + (b - a) * share;
        let least = |a: f64, b: f64| if a < b { a } else { b };
        let most = |a: f64, b: f64| if a > b { a } else { b };
        if let Some(i) = self.place(Cue::Variance).and(self.place(Cue::Mean)) {
            let gap = memory[b + i].to_real() - memory[a + i].to_real();
            update!(Variance, |a, b| mean(a, b) + gap * gap * (share * (1.0 - share)));
        }
        update!(Mean, mean);
        update!(Border, |a: f64, b: f64| a + b);
        if self.keeps_any(Cue::Left, Cue::Blue) {
            update!(Left, least);
            update!(Top, least);
            update!(Right, most);
            update!(Bottom, most);
            update!(Red, mean);
            update!(Green, mean);
            update!(Blue, mean);
        }
    }

    /// Whether a cue from `first` to `last` is kept. One test thus skips several cues.
    #[inline(always)]
    fn keeps_any(&self, first: Cue, last: Cue) -> bool {
        self.kept & ((2 << last as u32) - (1 << first as u32)) != 0
    }
}
