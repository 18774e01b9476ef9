//! Compiles programs to machine code with Cranelift.
