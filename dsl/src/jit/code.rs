//! From Cranelift's IR to executable pages, which are freed on drop.

use std::cell::RefCell;
use std::sync::LazyLock;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{AbiParam, Signature, types::I64};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use memmap2::{Mmap, MmapMut};

use crate::interpreter::with_stack;

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("cannot compile for this machine: {0}")]
    Machine(String),
    #[error("cannot compile the program: {0}")]
    Codegen(#[from] CodegenError),
    #[error("cannot get memory for machine code: {0}")]
    Memory(#[from] std::io::Error),
    #[error("the program's functions are too large for the depth limit")]
    Stack,
}

/// Functions that refer to no address in their own pages, and so need no linking.
#[derive(Default)]
pub(super) struct Assembly {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    /// The most stack that one call takes, in bytes.
    pub frame: usize,
}

pub(super) struct Code {
    _pages: Mmap,
    /// Where each function starts, in the order in which they were added.
    pub addresses: Vec<usize>,
}

static ISA: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    // A search runs most programs for about as long as the optimiser would take.
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    for (flag, value) in [("enable_verifier", verify), ("unwind_info", "false")] {
        flags.set(flag, value).map_err(|cause| cause.to_string())?;
    }
    let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags));
    isa.map_err(|cause| cause.to_string())
});

thread_local! {
    /// Keeps Cranelift's buffers from one program to the next.
    static CONTEXT: RefCell<Context> = RefCell::new(Context::new());
}

impl Assembly {
    /// Adds a C function from `params` words to one word, unless `build` gives up.
    pub fn add(
        &mut self,
        params: usize,
        build: impl FnOnce(&mut FunctionBuilder) -> Option<()>,
    ) -> Result<bool, CompileError> {
        let isa = ISA.as_deref().map_err(|cause| CompileError::Machine(cause.clone()))?;
        CONTEXT.with_borrow_mut(|context| {
            context.clear();
            context.func.signature = Signature {
                params: vec![AbiParam::new(I64); params],
                returns: vec![AbiParam::new(I64)],
                call_conv: isa.default_call_conv(),
            };
            let mut variables = FunctionBuilderContext::new();
            let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
            if build(&mut builder).is_none() {
                return Ok(false);
            }
            builder.seal_all_blocks();
            builder.finalize(isa.frontend_config());
            let control = &mut ControlPlane::default();
            let compiled = with_stack(|| context.compile(isa, control));
            let code = compiled.map_err(|error| error.inner)?;
            assert!(code.buffer.relocs().is_empty(), "all calls are indirect");
            let locals = code.buffer.frame_layout().expect("a function has a frame");
            self.frame = self.frame.max(locals.frame_to_fp_offset as usize + 8 * params + 64);
            self.bytes.resize(self.bytes.len().next_multiple_of(64), 0);
            self.starts.push(self.bytes.len());
            self.bytes.extend_from_slice(code.code_buffer());
            Ok(true)
        })
    }

    pub fn load(&self) -> Result<Code, CompileError> {
        let mut pages = MmapMut::map_anon(self.bytes.len())?;
        pages.copy_from_slice(&self.bytes);
        let pages = pages.make_exec()?;
        let addresses = self.starts.iter().map(|start| pages.as_ptr() as usize + start).collect();
        Ok(Code { _pages: pages, addresses })
    }
}
