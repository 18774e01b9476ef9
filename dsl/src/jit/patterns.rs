//! How values are laid out in cells: building them, and taking them apart with patterns.
//!
//! A boxed value is one [`Word`]. A flat one has a cell for each int, real and bool in it; a
//! datatype has its tag and then the fields of every constructor.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{self, InstBuilder};

use super::compiled::Run;
use super::emit::Cell;
use super::functions::Binding;
use super::translate::Translator;
use crate::{CONSTRUCTOR_STEPS, Expr, Pattern, Shape, Type, TypeKind, Word};

/// The most cells in a flat value.
const MAX_CELLS: usize = 64;

impl Translator<'_, '_, '_> {
    /// The register type of each cell of a value, or none if it should be flat and cannot be.
    pub fn cell_types(&self, ty: Type) -> Option<Vec<ir::Type>> {
        let (mut cells, mut pending) = (vec![], vec![ty]);
        while let Some(ty) = pending.pop() {
            if !(self.is_flat() && ty.is_tuple()) {
                cells.push(if ty == Type::real() { F64 } else { I64 });
            }
            if self.is_flat() {
                pending.extend(self.program.variants(ty).into_iter().flatten().rev());
            }
            if cells.len() > MAX_CELLS {
                return None;
            }
        }
        Some(cells)
    }

    /// Applies the constructor `expr` to the cells of its fields.
    pub fn construct(&mut self, expr: &Expr, tag: u8, fields: Vec<Cell>) -> Option<Vec<Cell>> {
        let count = expr.args.len();
        if count > 0 {
            self.steps += CONSTRUCTOR_STEPS + count as u64;
            self.fields += count;
        }
        if self.is_flat() {
            let mut cells = vec![Cell::Constant(0); self.cell_types(expr.ty)?.len()];
            cells[0] = Cell::Constant(tag.into());
            cells[self.first_field(expr.ty, tag)?..][..fields.len()].copy_from_slice(&fields);
            return Some(cells);
        }
        let header = Word::header(tag, expr.args.iter().map(|field| field.ty)).0;
        if count == 0 {
            return Some(vec![Cell::Constant(header)]);
        }
        let index = self.emit.advance(offset_of!(Run, top), count as i64);
        let address = self.emit.heap_address(index);
        for (i, field) in fields.into_iter().enumerate() {
            let word = self.emit.get(field, self.emit.natural_type(field));
            self.emit.store(word, address, 8 * i);
        }
        let index = self.emit.builder.ins().ishl_imm_u(index, i64::from(Word::INDEX_SHIFT));
        Some(vec![Cell::Computed(self.emit.builder.ins().bor_imm_u(index, header as i64))])
    }

    /// Where the fields of a constructor start in a flat value.
    pub fn first_field(&self, ty: Type, tag: u8) -> Option<usize> {
        let earlier = self.program.variants(ty).into_iter().take(tag.into()).flatten();
        let cells: Option<usize> = earlier.map(|field| Some(self.cell_types(field)?.len())).sum();
        Some(usize::from(!ty.is_tuple()) + cells?)
    }

    /// Brings a pattern's variables into scope, and returns whether it fits. This never branches.
    pub fn fit(&mut self, pattern: &Pattern, value: &[Cell]) -> Option<Cell> {
        let mut fits = match pattern.shape {
            Shape::Int(wanted) => self.equals(value[0], u64::MAX, wanted as u64),
            Shape::Con(1, _) if pattern.ty == Type::bool() => value[0],
            Shape::Con(tag, _) if !pattern.ty.is_tuple() => self.equals(value[0], 255, tag.into()),
            _ => Cell::Constant(1),
        };
        for (field, cells) in pattern.fields().iter().zip(self.split(pattern, value)?).rev() {
            let field_fits = crate::interpreter::with_stack(|| self.fit(field, &cells))?;
            fits = self.emit.and(fits, field_fits);
        }
        self.scope.extend(pattern.name.map(|name| Binding::Variable(name, value.to_vec())));
        Some(fits)
    }

    /// The fields that `value` has if it was built by the pattern's constructor.
    fn split(&mut self, pattern: &Pattern, value: &[Cell]) -> Option<Vec<Vec<Cell>>> {
        let (tag, fields) = match &pattern.shape {
            Shape::Con(tag, fields) if !fields.is_empty() => (*tag, fields),
            _ => return Some(vec![]),
        };
        if self.is_flat() {
            return self.divide(&value[self.first_field(pattern.ty, tag)?..], fields);
        }
        let word = self.emit.get(value[0], I64);
        let index = self.emit.builder.ins().ushr_imm_u(word, i64::from(Word::INDEX_SHIFT));
        // The tags are not yet known to fit, so `value` may be any word. This keeps reads safe.
        let top = self.emit.run_field(offset_of!(Run, top));
        let index = self.emit.builder.ins().umin(index, top);
        let address = self.emit.heap_address(index);
        let load = |(i, field): (usize, &Pattern)| {
            let ty = if *field.ty.kind() == TypeKind::Real { F64 } else { I64 };
            vec![Cell::Computed(self.emit.load(ty, address, 8 * i))]
        };
        Some(fields.iter().enumerate().map(load).collect())
    }

    /// Deals consecutive cells out to patterns.
    pub fn divide(&self, mut cells: &[Cell], patterns: &[Pattern]) -> Option<Vec<Vec<Cell>>> {
        let take = |p: &Pattern| Some(cells.split_off(..self.cell_types(p.ty)?.len())?.to_vec());
        patterns.iter().map(take).collect()
    }

    /// Whether the bits of `cell` under `mask` are `wanted`.
    pub fn equals(&mut self, cell: Cell, mask: u64, wanted: u64) -> Cell {
        if let Cell::Constant(word) = cell {
            return Cell::Constant((word & mask == wanted).into());
        }
        let word = self.emit.get(cell, I64);
        let bits = self.emit.builder.ins().band_imm_s(word, mask as i64);
        Cell::Computed(self.emit.builder.ins().icmp_imm_s(IntCC::Equal, bits, wanted as i64))
    }
}
