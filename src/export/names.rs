//! Identifiers that are safe in Rust, C and Python alike.

/// Starts the name of each of a rule's functions, which could otherwise be one of C's library.
const GLOBAL_PREFIX: &str = "rule_";

/// The keywords and macros of the three languages, and what translated code calls.
const RESERVED: &str = "abs abstract alignas alignof and as asm assert async auto await become \
    bool box break case char checked class const constexpr continue cos crate def default del do \
    double dyn elif else enum errno except exp extern fabs fail false final finally first_constant \
    float fn for from gen global goto i386 if impl import in inline int int64_t int_div int_floor \
    int_max int_min int_mod int_mul is join keep l lambda let linux llabs log lone long loop macro match \
    math math_errhandling max min mod move mut nonlocal not nullptr o or override pass priv pub \
    raise real_max real_min ref register restrict return self short signed sin sizeof sqrt static \
    static_assert step struct super switch tanh thread_local trait true try type typedef typeof \
    typeof_unqual union unix unsafe unsigned unsized use virtual void volatile where while with yield";

/// The identifiers that are in use in one scope.
#[derive(Default)]
pub struct Names(Vec<String>);

impl Names {
    pub fn global(&mut self, name: &str) -> String {
        self.unique(format!("{GLOBAL_PREFIX}{}", snake_case(name)))
    }

    pub fn local(&mut self, name: &str) -> String {
        let name = snake_case(name);
        self.unique(if name.starts_with(GLOBAL_PREFIX) { format!("the_{name}") } else { name })
    }

    pub fn has(&self, identifier: &str) -> bool {
        self.0.iter().any(|name| name == identifier)
    }

    fn unique(&mut self, stem: String) -> String {
        let spellings = std::iter::once(stem.clone()).chain((2..).map(|i| format!("{stem}_{i}")));
        let is_reserved = |name: &str| RESERVED.split_whitespace().any(|word| word == name);
        let mut free = spellings.filter(|name| !is_reserved(name) && !self.0.contains(name));
        let name = free.next().expect("numbers are endless");
        self.0.push(name.clone());
        name
    }
}

/// `size_a` for `SizeA`, `a_survives` for `ASurvives` and `xs_prime` for `Xs'`.
pub fn snake_case(name: &str) -> String {
    let letters: Vec<_> = name.replace('\'', "Prime").chars().collect();
    let mut text = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let follows_word = index > 0 && !letters[index - 1].is_uppercase();
        let starts_word = index > 0 && letters.get(index + 1).is_some_and(|c| c.is_lowercase());
        if letter.is_uppercase() && (follows_word || starts_word) && !text.ends_with('_') {
            text.push('_');
        }
        text.push(letter.to_ascii_lowercase());
    }
    text
}
