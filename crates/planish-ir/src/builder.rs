//! Makes instructions at a place, and works out their types. It folds nothing but casts and offsets that do nothing.

use crate::{
    Access, Align, AttrListId, BinOp, Block, CallInfo, CastOp, Constant, Context, Flags, FloatPred, Function, GlobalId,
    IntPred, Intrinsic, MdId, Op, Place, TailKind, Type, Value,
};
use smallvec::SmallVec;

pub struct Builder<'a> {
    pub f: &'a mut Function,
    pub cx: &'a Context,
    pub place: Place,
    /// The location that new instructions get.
    pub loc: Option<MdId>,
}

impl<'a> Builder<'a> {
    /// Builds before `inst`, with its location.
    pub fn before(f: &'a mut Function, cx: &'a Context, inst: Value) -> Self {
        Self { loc: f.loc(inst), f, cx, place: Place::Before(inst) }
    }

    /// Builds at the first place where an argument, or an instruction that is not a terminator, can be used.
    pub fn after(f: &'a mut Function, cx: &'a Context, value: Value) -> Self {
        let next = match f.block_of(value) {
            Some(block) if f.is_phi(value) => f.insertion_point(block),
            Some(_) => f.next(value).expect("the value is not a terminator"),
            None => f.insertion_point(f.entry()),
        };
        Self { loc: f.loc(value), f, cx, place: Place::Before(next) }
    }

    /// Builds at the end of a block that has no terminator yet.
    pub fn at_end(f: &'a mut Function, cx: &'a Context, block: Block) -> Self {
        Self { f, cx, place: Place::End(block), loc: None }
    }

    pub fn block(&self) -> Block {
        match self.place {
            Place::Before(inst) => self.f.block(inst),
            Place::Start(block) | Place::End(block) => block,
        }
    }

    #[inline]
    pub fn inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.f.insert(self.place, op, ty, operands);
        self.f.set_loc(inst, self.loc);
        inst
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        self.f.constant(self.cx, constant)
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.f.int(self.cx, ty, value)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.f.zero(self.cx, ty)
    }

    pub fn binary(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        self.inst(Op::Binary(op), self.f.ty(left), &[left, right])
    }

    pub fn binary_with(&mut self, op: BinOp, flags: Flags, left: Value, right: Value) -> Value {
        let inst = self.binary(op, left, right);
        self.f.set_flags(inst, flags);
        inst
    }

    pub fn binary_imm(&mut self, op: BinOp, left: Value, right: i64) -> Value {
        let right = self.int(self.f.ty(left), right);
        self.binary(op, left, right)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_imm(BinOp::Xor, value, -1)
    }

    pub fn neg(&mut self, value: Value) -> Value {
        let zero = self.zero(self.f.ty(value));
        self.binary(BinOp::Sub, zero, value)
    }

    pub fn freeze(&mut self, value: Value) -> Value {
        self.inst(Op::Freeze, self.f.ty(value), &[value])
    }

    /// Gives `value` itself if it has type `ty`.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.f.ty(value) == ty { value } else { self.inst(Op::Cast(op), ty, &[value]) }
    }

    /// Truncates or extends an integer to `ty`.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let extend = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if ty.scalar_bits() < self.f.ty(value).scalar_bits() { CastOp::Trunc } else { extend }, value, ty)
    }

    pub fn icmp(&mut self, pred: IntPred, left: Value, right: Value) -> Value {
        self.inst(Op::ICmp(pred), self.f.ty(left).with_scalar(Type::I1), &[left, right])
    }

    pub fn icmp_imm(&mut self, pred: IntPred, left: Value, right: i64) -> Value {
        let right = self.int(self.f.ty(left), right);
        self.icmp(pred, left, right)
    }

    pub fn fcmp(&mut self, pred: FloatPred, left: Value, right: Value) -> Value {
        self.inst(Op::FCmp(pred), self.f.ty(left).with_scalar(Type::I1), &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.inst(Op::Select, self.f.ty(if_true), &[condition, if_true, if_false])
    }

    /// A phi at the start of `block`, wherever the builder stands.
    pub fn phi(&mut self, block: Block, ty: Type, incoming: &[(Block, Value)]) -> Value {
        let phi = self.f.insert(Place::Start(block), Op::Phi, ty, &[]);
        incoming.iter().for_each(|&(from, value)| self.f.add_incoming(phi, from, value));
        phi
    }

    pub fn gep(&mut self, element: Type, flags: Flags, base: Value, indices: &[Value]) -> Value {
        let operands: SmallVec<[Value; 4]> = std::iter::once(base).chain(indices.iter().copied()).collect();
        let lanes = operands.iter().map(|&operand| self.f.ty(operand).lanes()).max().unwrap_or(0);
        let inst = self.inst(Op::Gep(element), self.f.ty(base).with_lanes(lanes), &operands);
        self.f.set_flags(inst, flags);
        inst
    }

    /// The address `bytes` past `base`, in bounds of the same object.
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return base;
        }
        let bytes = self.int(self.cx.layout.size_type(), bytes);
        self.gep(Type::I8, Flags::INBOUNDS, base, &[bytes])
    }

    /// A stack slot at the start of the entry block, wherever the builder stands.
    pub fn entry_alloca(&mut self, ty: Type, align: Align) -> Value {
        let (one, pointer) = (self.int(Type::I32, 1), Type::ptr(self.cx.layout.alloca_space));
        self.f.insert(Place::Start(self.f.entry()), Op::Alloca(ty, align), pointer, &[one])
    }

    pub fn load(&mut self, ty: Type, address: Value, align: Align) -> Value {
        self.inst(Op::Load(Access::plain(align)), ty, &[address])
    }

    pub fn store(&mut self, value: Value, address: Value, align: Align) -> Value {
        self.inst(Op::Store(Access::plain(align)), Type::VOID, &[value, address])
    }

    pub fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Value {
        let ty = self.cx.member_at(self.f.ty(aggregate), path).0;
        self.inst(Op::ExtractValue(self.cx.index_list(path)), ty, &[aggregate])
    }

    pub fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Value {
        self.inst(Op::InsertValue(self.cx.index_list(path)), self.f.ty(aggregate), &[aggregate, member])
    }

    pub fn extract_lane(&mut self, vector: Value, lane: u32) -> Value {
        let lane = self.int(Type::I64, lane.into());
        self.inst(Op::ExtractElement, self.f.ty(vector).scalar(), &[vector, lane])
    }

    pub fn insert_lane(&mut self, vector: Value, value: Value, lane: u32) -> Value {
        let lane = self.int(Type::I64, lane.into());
        self.inst(Op::InsertElement, self.f.ty(vector), &[vector, value, lane])
    }

    pub fn shuffle(&mut self, first: Value, second: Value, mask: &[u32]) -> Value {
        self.inst(
            Op::Shuffle(self.cx.index_list(mask)),
            self.f.ty(first).with_lanes(mask.len() as u32),
            &[first, second],
        )
    }

    pub fn splat(&mut self, value: Value, lanes: u32) -> Value {
        if let Some(constant) = self.f.as_constant(value) {
            return self.constant(self.cx.const_splat(constant, lanes));
        }
        let poison = self.f.poison(self.f.ty(value).with_lanes(lanes));
        let first = self.insert_lane(poison, value, 0);
        self.shuffle(first, poison, &vec![0; lanes as usize])
    }

    pub fn call_indirect(&mut self, ty: Type, attrs: AttrListId, callee: Value, args: &[Value]) -> Value {
        let operands: SmallVec<[Value; 8]> = std::iter::once(callee).chain(args.iter().copied()).collect();
        self.inst(Op::Call(CallInfo { ty, attrs, tail: TailKind::None }), self.cx.signature(ty).result, &operands)
    }

    /// A call with the callee's own type, convention and attributes.
    pub fn call(&mut self, callee: GlobalId, args: &[Value]) -> Value {
        let (global, address) = (self.cx.global(callee), self.f.global(self.cx, callee));
        let attrs = if global.intrinsic.is_some() { AttrListId::EMPTY } else { global.attrs };
        self.call_indirect(global.ty, attrs, address, args)
    }

    fn type_of_call(&self, result: Type, args: &[Value]) -> Type {
        let params: SmallVec<[Type; 8]> = args.iter().map(|&arg| self.f.ty(arg)).collect();
        self.cx.function_type(result, &params, false)
    }

    /// A call to the C function `name`, which is declared if need be.
    pub fn call_named(&mut self, name: &str, result: Type, args: &[Value]) -> Value {
        let ty = self.type_of_call(result, args);
        let callee = self.f.global(self.cx, self.cx.declare_function(name, ty));
        self.call_indirect(ty, AttrListId::EMPTY, callee, args)
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, result: Type, args: &[Value]) -> Value {
        self.call(self.cx.declare_intrinsic(intrinsic, self.type_of_call(result, args)), args)
    }

    /// `llvm.memcpy` or `llvm.memmove` from an address, or `llvm.memset` from a byte. Not volatile.
    pub fn fill_memory(&mut self, intrinsic: Intrinsic, target: Value, source: Value, size: Value) -> Value {
        let volatile = self.int(Type::I1, 0);
        self.intrinsic(intrinsic, Type::VOID, &[target, source, size, volatile])
    }

    /// Ends the builder's block, in place of any terminator that it has.
    pub fn terminate(&mut self, op: Op, operands: &[Value], succs: &[Block]) -> Value {
        let inst = self.f.set_terminator(self.block(), op, operands, succs);
        self.f.set_loc(inst, self.loc);
        self.place = Place::Before(inst);
        inst
    }

    pub fn jump(&mut self, target: Block) -> Value {
        self.terminate(Op::Br, &[], &[target])
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Value {
        self.terminate(Op::CondBr, &[condition], &[if_true, if_false])
    }
}
