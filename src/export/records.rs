//! Tuples and datatypes as records of a fixed size. A datatype's record holds its tag and then the
//! fields of all its constructors, with zeros in those that are not in use.

use super::dialect::{Code, Dialect, fill};
use crate::dsl::{Program, Type, TypeKind};

pub struct Records<'a> {
    dialect: &'a Dialect,
    program: &'a Program,
    /// Names for the types that have a role.
    roles: Vec<(Type, &'static str)>,
    named: Vec<(Type, String)>,
    pub declarations: Vec<String>,
}

impl<'a> Records<'a> {
    pub fn new(dialect: &'a Dialect, program: &'a Program, roles: &[(Type, &'static str)]) -> Self {
        Self { dialect, program, roles: roles.to_vec(), named: vec![], declarations: vec![] }
    }

    /// The name of a type, which is declared when it is first needed.
    pub fn name(&mut self, ty: Type) -> Result<String, String> {
        let scalars = [Type::real(), Type::int(), Type::bool()];
        if let Some(index) = scalars.iter().position(|&scalar| scalar == ty) {
            return Ok(self.dialect.types[index].into());
        } else if let Some((_, name)) = self.named.iter().find(|named| named.0 == ty) {
            return Ok(name.clone());
        }
        let fields = self.fields(ty);
        if fields.iter().any(|&field| self.program.reachable_types(field).contains(&ty)) {
            return Err(format!("the rule uses `{ty}`, whose values have no fixed size"));
        }
        let [whole, field, separator] = self.dialect.record_type;
        let mut parts = vec![];
        for (index, ty) in fields.into_iter().enumerate() {
            parts.push(fill(field, &[&self.name(ty)?, &index.to_string()]));
        }
        let role = self.roles.iter().find(|role| role.0 == ty);
        let name = role.map_or(format!("Record{}", self.named.len() + 1), |role| role.1.into());
        let declaration = fill(whole, &[&name, &parts.join(separator)]);
        self.declarations.push(self.dialect.wrapped(&declaration));
        self.named.push((ty, name.clone()));
        Ok(name)
    }

    /// The value of a constructor of a tuple or of a datatype.
    pub fn build(&mut self, ty: Type, tag: u8, mut fields: Vec<Code>) -> Result<Code, String> {
        let name = self.name(ty)?;
        if !ty.is_tuple() {
            let zeros = self.fields(ty).into_iter().map(|field| self.zero(field));
            let (mut all, first) = (zeros.collect::<Result<Vec<_>, _>>()?, self.first(ty, tag));
            all[0] = self.dialect.int(tag.into());
            all.splice(first..first + fields.len(), fields);
            fields = all;
        }
        Ok(Code::atom(fill(self.dialect.record, &[&name, &Code::list(&fields)])))
    }

    pub fn zero(&mut self, ty: Type) -> Result<Code, String> {
        self.name(ty)?;
        match ty.kind() {
            TypeKind::Real => Ok(Code::atom("0.0")),
            TypeKind::Int => Ok(self.dialect.int(0)),
            TypeKind::Bool => Ok(self.dialect.bool(false)),
            TypeKind::Tuple(fields) => {
                let zeros =
                    fields.iter().map(|&field| self.zero(field)).collect::<Result<_, _>>()?;
                self.build(ty, 0, zeros)
            }
            _ => self.build(ty, 0, vec![]),
        }
    }

    /// Whether `value` was made by the constructor `tag`. A tuple always was.
    pub fn has_tag(&self, value: &Code, ty: Type, tag: u8) -> Option<Code> {
        match ty.kind() {
            TypeKind::Tuple(_) => None,
            TypeKind::Bool if tag == 1 => Some(value.clone()),
            TypeKind::Bool => Some(self.dialect.not(value)),
            _ => Some(self.slot(value, 0).compare("==", &self.dialect.int(tag.into()))),
        }
    }

    pub fn field(&self, value: &Code, ty: Type, tag: u8, index: usize) -> Code {
        self.slot(value, self.first(ty, tag) + index)
    }

    /// The tests that all hold if two values are equal.
    pub fn equal(&self, a: &Code, b: &Code, ty: Type) -> Vec<Code> {
        if !ty.is_constructed() || ty == Type::bool() {
            return vec![a.compare("==", b)];
        }
        let field = |(i, field)| self.equal(&self.slot(a, i), &self.slot(b, i), field);
        self.fields(ty).into_iter().enumerate().flat_map(field).collect()
    }

    fn slot(&self, value: &Code, index: usize) -> Code {
        Code::atom(fill(self.dialect.field, &[&value.text, &index.to_string()]))
    }

    /// Where the fields of a constructor start.
    fn first(&self, ty: Type, tag: u8) -> usize {
        usize::from(!ty.is_tuple()) + self.program.variants(ty)[..tag.into()].concat().len()
    }

    fn fields(&self, ty: Type) -> Vec<Type> {
        let mut fields = self.program.variants(ty).concat();
        if !ty.is_tuple() {
            // A tag alone gets a filler, since a tuple of one is spelt in a way of its own.
            fields.splice(..0, vec![Type::int(); 1 + usize::from(fields.is_empty())]);
        }
        fields
    }
}
