//! Runs functions: control flow, calls and memory accesses.

use crate::collector::Heap;
use crate::memory::{ARBITRARY, Memory, Owner, encode};
use crate::operations::Typed;
use crate::runtime::Task;
use crate::value::{Run, Stop, Val, undefined, unsupported};
use planish_ir::{
    Attr, AttrSlot, BinOp, Block, Context, EntityRef, Flags, Function, GlobalId, GlobalKind, Intrinsic, Module, Op,
    RmwOp, SecondaryMap, Type, Value, Word,
};

const MAX_DEPTH: u32 = 200;

/// A module with its memory. Variables keep their values from one call to the next.
pub struct Machine<'m> {
    pub(crate) cx: &'m Context,
    module: &'m Module,
    pub(crate) memory: Memory,
    pub(crate) addresses: SecondaryMap<GlobalId, u64>,
    pub(crate) heap: Heap,
    pub(crate) task: Option<Task>,
    /// How many more instructions may run.
    pub fuel: u64,
    /// Makes poison of `undef`, of unwritten memory and of frozen poison, so that a result which is not poison is the
    /// only one allowed. Also refuses to choose a reference by poison.
    pub strict: bool,
    depth: u32,
}

struct Frame<'f> {
    f: &'f Function,
    values: Vec<Option<Val>>,
    slots: Vec<u64>,
    /// The buffer and the call of each `setjmp` that has run.
    jumps: Vec<(u64, Value)>,
}

enum Next {
    Inst(Value),
    Edge(Block, Block),
    Return(Val),
}

impl<'m> Machine<'m> {
    pub fn new(module: &'m Module) -> Result<Self, Stop> {
        let (cx, memory, addresses) = (&module.cx, Memory::default(), SecondaryMap::new());
        let mut machine = Self {
            cx,
            module,
            memory,
            addresses,
            heap: Heap::default(),
            task: None,
            fuel: 1 << 26,
            strict: false,
            depth: 0,
        };
        for &id in cx.global_ids() {
            let (size, owner) = match cx.global(id).kind {
                GlobalKind::Variable { .. } if cx.is_sized(cx.global(id).ty) => {
                    (cx.size_of(cx.global(id).ty), Owner::Variable { constant: false })
                }
                _ => (0, Owner::Function(id)),
            };
            machine.addresses[id] = machine.memory.allocate(size, owner, Some(0))?;
        }
        for &id in cx.global_ids() {
            if let GlobalKind::Variable { init: Some(init), constant, .. } = cx.global(id).kind {
                if !init.is_zero() {
                    let bytes = encode(cx, init.ty, &machine.constant(init)?);
                    machine.memory.write(machine.addresses[id], &bytes)?;
                }
                machine
                    .memory
                    .object_mut(machine.addresses[id])
                    .into_iter()
                    .for_each(|object| object.owner = Owner::Variable { constant });
            }
        }
        Ok(machine)
    }

    /// The result of a `void` function is poison.
    pub fn call(&mut self, function: GlobalId, args: &[Val]) -> Result<Val, Stop> {
        let Some(f) = self.module.body(function) else { return self.call_runtime(function, args) };
        if self.depth >= MAX_DEPTH {
            return unsupported("calls this deep");
        }
        let mut frame = Frame { f, values: vec![None; f.value_count()], slots: Vec::new(), jumps: Vec::new() };
        for (arg, value) in f.args().zip(args) {
            let attrs = f.own_attrs(self.cx, AttrSlot::Param(arg.index()));
            let mut value = value.clone();
            if attrs.has(Attr::NoUndef) && value.holds_poison() {
                return undefined("poison for a `noundef` parameter");
            }
            if let Some(ty) = attrs.pointee.filter(|_| attrs.has(Attr::ByVal)) {
                let bytes = self.memory.read(value.word()?, self.cx.size_of(ty))?.to_vec();
                value = Val::of(self.new_slot(&mut frame, bytes.len() as u64)?);
                self.memory.write(value.word()?, &bytes)?;
            }
            frame.values[arg.index()] = Some(value);
        }
        self.depth += 1;
        let result = self.run(&mut frame);
        self.depth -= 1;
        frame.slots.iter().for_each(|&slot| self.memory.free(slot));
        match result {
            Err(Stop::Unwinding) if f.has_attr(self.cx, Attr::NoUnwind) => undefined("a `nounwind` function unwinds"),
            Err(Stop::Undefined(what)) if !what.contains(" in @") => {
                Err(Stop::Undefined(format!("{what} in @{}", self.cx.global(function).display_name())))
            }
            result => result,
        }
    }

    pub(crate) fn unwritten(&self) -> Option<u8> {
        (!self.strict).then_some(ARBITRARY)
    }

    fn new_slot(&mut self, frame: &mut Frame, size: u64) -> Run<u64> {
        self.memory.allocate(size, Owner::Stack, self.unwritten()).inspect(|&slot| frame.slots.push(slot))
    }

    fn run(&mut self, frame: &mut Frame) -> Run<Val> {
        let f = frame.f;
        let mut inst = f.first_non_phi(f.entry());
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or_else(|| Stop::Unsupported("a run this long".into()))?;
            inst = match self.step(frame, inst) {
                Ok(Next::Inst(next)) => next,
                Ok(Next::Edge(from, to)) => self.take_edge(frame, from, to)?,
                Ok(Next::Return(value)) => return Ok(value),
                Err(Stop::Unwinding) if matches!(f.op(inst), Op::Invoke(_)) => {
                    self.take_edge(frame, f.block(inst), f.succs(f.block(inst))[1])?
                }
                Err(Stop::Jumping(buffer))
                    if let Some(&(_, call)) = frame.jumps.iter().find(|jump| jump.0 == buffer) =>
                {
                    frame.values[call.index()] = Some(second_return(f.ty(call), buffer));
                    f.next(call).ok_or_else(|| Stop::Unsupported("an invoke that returns twice".into()))?
                }
                Err(stop) => return Err(stop),
            };
        }
    }

    fn take_edge(&mut self, frame: &mut Frame, from: Block, to: Block) -> Run<Value> {
        let f = frame.f;
        let incoming = f.phis(to).filter_map(|phi| f.incoming_from(phi, from));
        let values: Vec<Val> = incoming.map(|value| self.value(frame, value)).collect::<Run<_>>()?;
        f.phis(to).zip(values).for_each(|(phi, value)| frame.values[phi.index()] = Some(value));
        Ok(f.first_non_phi(to))
    }

    fn value(&self, frame: &mut Frame, value: Value) -> Run<Val> {
        if frame.values[value.index()].is_none() {
            frame.values[value.index()] =
                Some(frame.f.as_constant(value).map_or(Ok(Val::Poison), |constant| self.constant(constant))?);
        }
        Ok(frame.values[value.index()].clone().unwrap_or(Val::Poison))
    }

    fn step(&mut self, frame: &mut Frame, inst: Value) -> Run<Next> {
        let (f, cx, ty) = (frame.f, self.cx, frame.f.ty(inst));
        self.check_type(ty)?;
        let values: Vec<Val> =
            f.operands(inst).iter().map(|&operand| self.value(frame, operand)).collect::<Run<_>>()?;
        let operands: Vec<Typed> =
            values.iter().zip(f.operands(inst)).map(|(value, &operand)| (value, f.ty(operand))).collect();
        let edge = |index: usize| Ok(Next::Edge(f.block(inst), f.succs(f.block(inst))[index]));
        let result = match f.op(inst) {
            Op::Ret => return Ok(Next::Return(values.first().cloned().unwrap_or(Val::Poison))),
            Op::Br => return edge(0),
            Op::CondBr => return edge(1 - values[0].word()? as usize),
            Op::Switch => {
                return values[0]
                    .word()
                    .and_then(|_| edge(values.iter().rposition(|case| *case == values[0]).unwrap_or(0)));
            }
            Op::IndirectBr => {
                let wanted = values[0].word()?;
                let index = f.succs(f.block(inst)).iter().position(|block| u64::from(block.as_u32() + 1) == wanted);
                return index.map_or_else(|| undefined("an `indirectbr` to a block that it does not list"), edge);
            }
            Op::Unreachable => return undefined("`unreachable` is reached"),
            Op::Resume => return Err(Stop::Unwinding),
            Op::LandingPad { .. } => self.filled(ty, &|_| Val::of(1u8)),
            Op::Fence(..) => Val::Poison,
            Op::Alloca(held, _) => Val::of(self.new_slot(frame, cx.size_of(held).saturating_mul(values[0].word()?))?),
            Op::Load(access) => self
                .memory
                .load(cx, ty, values[0].word()?, access.align)
                .map(|value| honour_range(f, cx, inst, value))?,
            Op::Store(access) => self
                .memory
                .store(cx, operands[0].1, &values[0], values[1].word()?, access.align)
                .map(|()| Val::Poison)?,
            Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => {
                let (address, (given, held)) = (values[0].word()?, operands[1]);
                let old = self.memory.load(cx, held, address, access.align)?;
                let (new, result) = match f.op(inst) {
                    Op::AtomicRmw(update, _) => (self.updated(update, held, &old, given)?, old),
                    _ => (
                        if old == *given { &values[2] } else { &old }.clone(),
                        [old.clone(), Val::of(old == *given)].into_iter().collect(),
                    ),
                };
                self.memory.store(cx, held, &new, address, access.align).map(|()| result)?
            }
            Op::Call(_) | Op::Invoke(_) => self.step_call(frame, inst, &operands)?,
            op => self.compute(op, f.flags(inst), ty, &operands)?,
        };
        frame.values[inst.index()] = Some(result);
        f.next(inst).map_or_else(|| edge(0), |next| Ok(Next::Inst(next)))
    }

    fn updated(&mut self, update: RmwOp, ty: Type, old: &Val, given: &Val) -> Run<Val> {
        let pair = [(old, ty), (given, ty)];
        let op = match update {
            RmwOp::Xchg => return Ok(given.clone()),
            RmwOp::Max => return self.intrinsic(Intrinsic::SMax, ty, &pair),
            RmwOp::Min => return self.intrinsic(Intrinsic::SMin, ty, &pair),
            RmwOp::UMax => return self.intrinsic(Intrinsic::UMax, ty, &pair),
            RmwOp::UMin => return self.intrinsic(Intrinsic::UMin, ty, &pair),
            RmwOp::Nand => {
                return Ok(old
                    .bits()
                    .zip(given.bits())
                    .map(|(a, b)| !(a & b) & crate::value::mask(ty.scalar_bits()))
                    .into());
            }
            _ => BinOp::from_keyword(update.keyword()),
        };
        op.map_or_else(|| unsupported(update.keyword()), |op| self.compute(Op::Binary(op), Flags::NONE, ty, &pair))
    }

    fn step_call(&mut self, frame: &mut Frame, call: Value, operands: &[Typed]) -> Run<Val> {
        let (f, cx) = (frame.f, self.cx);
        let args = &operands[1..=f.call_args(call).len()];
        if let Some(intrinsic) = f.intrinsic(call).filter(|intrinsic| !intrinsic.name().contains("julia")) {
            return self.intrinsic(intrinsic, f.ty(call), args);
        }
        if matches!(f.op(f.operand(call, 0)), Op::InlineAsm(_)) {
            return unsupported("inline assembly");
        }
        let (callee, args): (_, Vec<Val>) =
            (self.function_at(operands[0].0)?, args.iter().map(|arg| arg.0.clone()).collect());
        let agrees = f.op(call).call_info().is_some_and(|info| info.ty == cx.global(callee).ty)
            && f.call_conv(cx, call) == cx.attr_list(cx.global(callee).attrs).conv;
        if !agrees && self.module.body(callee).is_some() {
            return undefined("a call that differs from its callee in type or convention");
        }
        let result = self.call(callee, &args)?;
        if f.call_has(cx, call, AttrSlot::Function, Attr::ReturnsTwice) {
            let buffer =
                if f.ty(call).is_aggregate() { result.part(1) } else { args.first().unwrap_or(&Val::Poison) }.word()?;
            frame.jumps.retain(|jump| jump.0 != buffer);
            frame.jumps.push((buffer, call));
        }
        Ok(result)
    }

    pub(crate) fn function_at(&self, address: &Val) -> Run<GlobalId> {
        match self.memory.object(address.word()?).map(|object| object.owner) {
            Some(Owner::Function(id)) => Ok(id),
            _ => undefined("a call of what is no function"),
        }
    }
}

/// What `setjmp`, or `julia.except_enter`, gives after a jump.
fn second_return(ty: Type, buffer: u64) -> Val {
    if ty.is_aggregate() { [Val::of(1u8), Val::of(buffer)].into_iter().collect() } else { Val::of(1u8) }
}

/// A load outside its `!range`, or of null with `!nonnull`, gives poison.
fn honour_range(f: &Function, cx: &Context, load: Value, value: Val) -> Val {
    let Some(bits) = value.bits().filter(|_| cx.bits_of(f.ty(load)) <= 64).map(|bits| bits.as_u64()) else {
        return value;
    };
    let bounds =
        |pair: &[Option<_>]| pair[0].and_then(|low| cx.md_as_int(low)).zip(pair[1].and_then(|high| cx.md_as_int(high)));
    let contains =
        |(low, high): (u64, u64)| if low < high { (low..high).contains(&bits) } else { !(high..low).contains(&bits) };
    let in_range = f
        .attachment(load, Word::RANGE)
        .is_none_or(|range| cx.md_items(range).chunks(2).filter_map(bounds).any(contains));
    if in_range && (bits != 0 || f.attachment(load, Word::NONNULL).is_none()) { value } else { Val::Poison }
}
