//! Evaluates the machine's nodes.

use super::{CONSTANT, Code, Compiled, Machine, Matcher, NODE, Node};
use crate::interpreter::with_stack;
use crate::{CALL_STEPS, CASE_STEPS, CONSTRUCTOR_STEPS, Failure, Heap, Limits, Returned, Word};

impl Machine {
    pub fn run(
        &mut self,
        args: &[Word],
        heap: &mut Heap,
        limits: Limits,
    ) -> Result<Returned, Failure> {
        let Self { code, entry, stack, frames, states, .. } = self;
        states.clear();
        let floor = heap.words.len();
        let (top, steps, depth, visits, failure) = (0, 0, 0, 0, Failure::Hole);
        let mut run = Run {
            code,
            stack,
            frames,
            states,
            heap,
            limits,
            floor,
            top,
            steps,
            depth,
            visits,
            failure,
        };
        let frame = run.reserve(*entry);
        run.stack[frame..frame + args.len()].copy_from_slice(args);
        let value = run.enter(*entry, frame);
        self.visits = run.visits;
        value.map(|value| Returned { value, steps: run.steps }).ok_or(run.failure)
    }
}

/// One run. A failed evaluation gives `None`, which fits in registers, and sets `failure`.
struct Run<'a> {
    code: &'a Compiled,
    stack: &'a mut Vec<Word>,
    frames: &'a mut [usize],
    states: &'a mut Vec<Word>,
    heap: &'a mut Heap,
    limits: Limits,
    /// The heap's length before the run.
    floor: usize,
    top: usize,
    steps: u64,
    depth: u64,
    visits: u64,
    failure: Failure,
}

impl Run<'_> {
    #[inline(always)]
    fn get(&mut self, code: Code) -> Option<Word> {
        match code.function {
            NODE => self.eval(code.index),
            CONSTANT => Some(self.code.constants[code.index as usize]),
            function => Some(self.stack[self.frames[function as usize] + code.index as usize]),
        }
    }

    #[inline(always)]
    fn ok<T>(&mut self, result: Result<T, Failure>) -> Option<T> {
        result.map_err(|failure| self.failure = failure).ok()
    }

    #[inline(always)]
    fn push(&mut self, cells: usize) -> usize {
        let first = self.top;
        self.top += cells;
        if self.top > self.stack.len() {
            self.stack.resize(2 * self.top + 64, Word(0));
        }
        first
    }

    #[inline(always)]
    fn reserve(&mut self, function: u32) -> usize {
        self.push(self.code.routines[function as usize].cells as usize)
    }

    #[inline(always)]
    fn fill(&mut self, first: usize, operands: u32, count: usize) -> Option<()> {
        for (index, &operand) in self.code.operands[operands as usize..][..count].iter().enumerate()
        {
            self.stack[first + index] = self.get(operand)?;
        }
        Some(())
    }

    #[inline(always)]
    fn check(&mut self) -> Option<()> {
        let built = (self.heap.words.len() - self.floor) as u64;
        self.ok(self.limits.check(self.steps, built, self.depth))
    }

    #[inline(always)]
    fn enter(&mut self, function: u32, frame: usize) -> Option<Word> {
        self.steps += CALL_STEPS;
        self.depth += 1;
        self.check()?;
        let outer = std::mem::replace(&mut self.frames[function as usize], frame);
        let body = self.code.routines[function as usize].body;
        // Four bodies of the deepest nesting fit in the stack that `with_stack` makes sure of.
        let value =
            if self.depth.is_multiple_of(4) { self.get_deep(body) } else { self.get(body) }?;
        self.frames[function as usize] = outer;
        self.top = frame;
        self.depth -= 1;
        self.check()?;
        Some(value)
    }

    #[inline(never)]
    fn get_deep(&mut self, code: Code) -> Option<Word> {
        with_stack(|| self.get(code))
    }

    fn eval(&mut self, mut node: u32) -> Option<Word> {
        loop {
            let next = match self.code.nodes[node as usize] {
                Node::Hole => return self.ok(Err(Failure::Hole)),
                Node::Slot => self.visit()?,
                Node::Field(tuple, index) => {
                    let tuple = self.get(tuple)?;
                    return Some(self.heap.fields(tuple)[index as usize]);
                }
                Node::Prim(prim, [a, b]) => {
                    let operands = [self.get(a)?, self.get(b)?];
                    let result =
                        prim.apply(operands, self.heap, &mut self.steps, self.limits.steps);
                    return self.ok(result);
                }
                Node::Pair(header, [a, b]) => {
                    let fields = [self.get(a)?, self.get(b)?];
                    self.steps += CONSTRUCTOR_STEPS + 2;
                    return Some(self.heap.alloc(header, &fields));
                }
                Node::Con(header, operands) => {
                    let first = self.push(header.arity());
                    self.fill(first, operands, header.arity())?;
                    self.top = first;
                    self.steps += CONSTRUCTOR_STEPS + header.arity() as u64;
                    return Some(self.heap.alloc(header, &self.stack[first..][..header.arity()]));
                }
                Node::Call { function, operands, count } => {
                    let frame = self.reserve(function);
                    self.fill(frame, operands, count as usize)?;
                    return self.enter(function, frame);
                }
                Node::Switch { tested, function, jumps, count } => {
                    let value = self.get(tested)?;
                    self.steps += CASE_STEPS;
                    if u16::from(value.tag()) >= count {
                        return self.ok(Err(Failure::Match));
                    }
                    let jump = self.code.jumps[jumps as usize + usize::from(value.tag())];
                    let first = self.frames[function as usize] + jump.fields as usize;
                    // Most constructors are this small, and a call of `memcpy` would cost more.
                    match *self.heap.fields(value) {
                        [] => {}
                        [a, b] => self.stack[first..first + 2].copy_from_slice(&[a, b]),
                        [a, b, c] => self.stack[first..first + 3].copy_from_slice(&[a, b, c]),
                        ref fields => self.stack[first..][..fields.len()].copy_from_slice(fields),
                    }
                    jump.body
                }
                Node::Match { tested, function, arms } => {
                    let value = self.get(tested)?;
                    self.steps += CASE_STEPS;
                    let (frame, arms) =
                        (self.frames[function as usize], &self.code.arms[arms as usize]);
                    let arm = arms.iter().find(|arm| self.fits(&arm.0, value, frame));
                    self.ok(arm.ok_or(Failure::Match))?.1
                }
            };
            if next.function != NODE {
                return self.get(next);
            }
            node = next.index;
        }
    }

    #[inline(always)]
    fn visit(&mut self) -> Option<Code> {
        self.visits += 1;
        if !self.code.watched.is_empty() && self.visits <= Machine::WATCHED_VISITS {
            for &variable in &self.code.watched {
                let value = self.get(variable)?;
                self.states.push(value);
            }
        }
        self.code.slot.as_ref().map(|slot| slot.1)
    }

    fn fits(&mut self, matcher: &Matcher, value: Word, frame: usize) -> bool {
        self.stack[frame + matcher.cell as usize] = value;
        value.0 & matcher.mask == matcher.wanted
            && (matcher.fields.iter().enumerate())
                .all(|(index, field)| self.fits(field, self.heap.fields(value)[index], frame))
    }
}
