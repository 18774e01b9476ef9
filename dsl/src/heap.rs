//! Values at run time. All evaluators share this layout.

use std::ops::Range;

use crate::{Failure, Type};

/// The most fields in a constructor or a tuple.
pub const MAX_FIELDS: usize = 24;

/// An int, the bits of a real, or a constructed value. From its low end, a constructed value has
/// 8 bits of tag, 5 of arity, 24 that mark the fields which are constructed too, and 27 for the
/// heap index of its first field. So a value can be walked without its type, and one with no
/// fields, such as a bool, is just its tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Word(pub u64);

impl Word {
    pub const INDEX_SHIFT: u32 = 37;

    #[inline]
    pub fn int(value: i64) -> Self {
        Self(value as u64)
    }

    #[inline]
    pub fn real(value: f64) -> Self {
        Self(value.to_bits())
    }

    #[inline]
    pub fn bool(value: bool) -> Self {
        Self(value.into())
    }

    /// A constructed value, all but its heap index.
    pub fn header(tag: u8, fields: impl IntoIterator<Item = Type>) -> Self {
        let field =
            |(i, ty): (usize, Type)| (1 << 8) + (u64::from(ty.is_constructed()) << (13 + i));
        Self(u64::from(tag) + fields.into_iter().enumerate().map(field).sum::<u64>())
    }

    #[inline]
    pub fn to_int(self) -> i64 {
        self.0 as i64
    }

    #[inline]
    pub fn to_real(self) -> f64 {
        f64::from_bits(self.0)
    }

    #[inline]
    pub fn to_bool(self) -> bool {
        self.0 != 0
    }

    #[inline]
    pub fn tag(self) -> u8 {
        self.0 as u8
    }

    #[inline]
    pub fn arity(self) -> usize {
        (self.0 >> 8) as usize & 31
    }

    #[inline]
    pub fn field_is_constructed(self, field: usize) -> bool {
        self.0 >> (13 + field) & 1 == 1
    }

    #[inline]
    fn span(self) -> Range<usize> {
        let first = (self.0 >> Self::INDEX_SHIFT) as usize;
        first..first + self.arity()
    }
}

/// The fields of constructed values. Nothing is collected: a caller truncates it between runs.
#[derive(Clone, Debug, Default)]
pub struct Heap {
    pub words: Vec<Word>,
}

impl Heap {
    #[inline]
    pub fn alloc(&mut self, header: Word, fields: &[Word]) -> Word {
        if fields.is_empty() {
            return header;
        }
        let word = Word(header.0 | (self.words.len() as u64) << Word::INDEX_SHIFT);
        self.words.extend_from_slice(fields);
        word
    }

    #[inline]
    pub fn fields(&self, value: Word) -> &[Word] {
        &self.words[value.span()]
    }

    /// Compares two constructed values, depth first from the right, at one step for each pair of
    /// constructors. Shared structure can make that endless, hence the limit.
    pub fn equal(&self, a: Word, b: Word, steps: &mut u64, limit: u64) -> Result<bool, Failure> {
        let mut pending = vec![];
        let mut next = Some((a, b));
        while let Some((a, b)) = next {
            *steps += 1;
            if *steps > limit {
                return Err(Failure::Steps);
            }
            if a.tag() != b.tag() {
                return Ok(false);
            }
            for (i, (&x, &y)) in self.fields(a).iter().zip(self.fields(b)).enumerate() {
                if a.field_is_constructed(i) {
                    pending.push((x, y));
                } else if x != y {
                    return Ok(false);
                }
            }
            next = pending.pop();
        }
        Ok(true)
    }
}
