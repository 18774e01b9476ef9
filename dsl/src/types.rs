//! Names, types and datatype declarations.

use std::fmt;
use std::sync::LazyLock;

use internment::Intern;

/// An interned identifier. It hashes by address, so no result may depend on a hash map's order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(Intern<str>);

impl Name {
    pub fn new(text: &str) -> Self {
        Self(Intern::from(text))
    }

    pub fn as_str(self) -> &'static str {
        self.0.as_ref()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An interned monomorphic type. Like a [`Name`], it hashes by address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(Intern<TypeKind>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Int,
    Real,
    /// `false` has tag 0 and `true` tag 1.
    Bool,
    /// `nil` has tag 0 and `::` tag 1.
    List(Type),
    /// Two or more fields, under tag 0.
    Tuple(Vec<Type>),
    /// Constructors are tagged in the order of their declaration.
    Data(Name),
}

impl Type {
    pub fn new(kind: TypeKind) -> Self {
        Self(Intern::new(kind))
    }

    #[inline]
    pub fn int() -> Self {
        static INT: LazyLock<Type> = LazyLock::new(|| Type::new(TypeKind::Int));
        *INT
    }

    #[inline]
    pub fn real() -> Self {
        static REAL: LazyLock<Type> = LazyLock::new(|| Type::new(TypeKind::Real));
        *REAL
    }

    #[inline]
    pub fn bool() -> Self {
        static BOOL: LazyLock<Type> = LazyLock::new(|| Type::new(TypeKind::Bool));
        *BOOL
    }

    pub fn list(item: Type) -> Self {
        Self::new(TypeKind::List(item))
    }

    /// The tuple of `fields`, or the field itself if there is only one.
    pub fn tuple(fields: Vec<Type>) -> Self {
        match fields[..] {
            [only] => only,
            _ => Self::new(TypeKind::Tuple(fields)),
        }
    }

    #[inline]
    pub fn kind(self) -> &'static TypeKind {
        self.0.as_ref()
    }

    /// The fields of a tuple, or else the type alone: the inverse of [`Type::tuple`].
    pub fn components(self) -> Vec<Type> {
        match self.kind() {
            TypeKind::Tuple(fields) => fields.clone(),
            _ => vec![self],
        }
    }

    /// This type and every type written inside it.
    pub fn parts(self) -> impl Iterator<Item = Type> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            match next.kind() {
                TypeKind::List(item) => pending.push(*item),
                TypeKind::Tuple(fields) => pending.extend(fields),
                _ => {}
            }
            Some(next)
        })
    }

    /// Whether values are built by constructors: everything but `int` and `real`.
    #[inline]
    pub fn is_constructed(self) -> bool {
        !matches!(self.kind(), TypeKind::Int | TypeKind::Real)
    }

    pub fn is_tuple(self) -> bool {
        matches!(self.kind(), TypeKind::Tuple(_))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operand = |ty: &Type| if ty.is_tuple() { format!("({ty})") } else { ty.to_string() };
        match self.kind() {
            TypeKind::Int => f.write_str("int"),
            TypeKind::Real => f.write_str("real"),
            TypeKind::Bool => f.write_str("bool"),
            TypeKind::List(item) => write!(f, "{} list", operand(item)),
            TypeKind::Tuple(fields) => {
                f.write_str(&fields.iter().map(operand).collect::<Vec<_>>().join(" * "))
            }
            TypeKind::Data(name) => name.fmt(f),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datatype {
    pub name: Name,
    pub constructors: Vec<Constructor>,
}

/// `C of a * b` has two fields, so a lone field is never a tuple.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constructor {
    pub name: Name,
    pub fields: Vec<Type>,
}
