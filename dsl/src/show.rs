//! Prints values.

use crate::interpreter::with_stack;
use crate::printer::number;
use crate::{Heap, Program, Type, TypeKind, Word};

impl Program {
    /// A value of type `ty`, as text that [`parse_value`](crate::parse_value) reads if its reals
    /// are finite and it is under 256 MB.
    pub fn show_value(&self, heap: &Heap, value: Word, ty: Type) -> String {
        self.abridge_value(heap, value, ty, 1 << 28)
    }

    /// The same, cut short after about `most` bytes. Shared structure can make a value vast.
    pub fn abridge_value(&self, heap: &Heap, value: Word, ty: Type, most: usize) -> String {
        let mut writer = Writer { program: self, heap, most, text: String::new() };
        if writer.value(value, ty).is_none() {
            writer.text.push_str("...");
        }
        writer.text
    }
}

struct Writer<'a> {
    program: &'a Program,
    heap: &'a Heap,
    most: usize,
    text: String,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) -> Option<()> {
        (self.text.len() < self.most).then(|| self.text.push_str(text))
    }

    fn value(&mut self, value: Word, ty: Type) -> Option<()> {
        let heap = self.heap;
        match ty.kind() {
            TypeKind::Int => self.put(&number(value.to_int())),
            TypeKind::Real => self.put(&number(value.to_real())),
            TypeKind::Bool => self.put(&value.to_bool().to_string()),
            &TypeKind::List(item) => {
                let rest = |cell: &&[Word]| cell.get(1).map(|&tail| heap.fields(tail));
                let cells = std::iter::successors(Some(heap.fields(value)), rest);
                self.enclosed(["[", "]"], cells.filter_map(|cell| Some((*cell.first()?, item))))
            }
            TypeKind::Tuple(types) => self.fields(value, types, "("),
            TypeKind::Data(_) => {
                let constructor = &self.program.declared(ty)[usize::from(value.tag())];
                self.put(constructor.name.as_str())?;
                if value.arity() == 0 {
                    Some(())
                } else {
                    self.fields(value, &constructor.fields, " (")
                }
            }
        }
    }

    fn fields(&mut self, value: Word, types: &[Type], open: &str) -> Option<()> {
        self.enclosed(
            [open, ")"],
            self.heap.fields(value).iter().copied().zip(types.iter().copied()),
        )
    }

    fn enclosed(
        &mut self,
        [open, close]: [&str; 2],
        items: impl Iterator<Item = (Word, Type)>,
    ) -> Option<()> {
        self.put(open)?;
        for (index, (value, ty)) in items.enumerate() {
            self.put(if index == 0 { "" } else { ", " })?;
            with_stack(|| self.value(value, ty))?;
        }
        self.put(close)
    }
}
