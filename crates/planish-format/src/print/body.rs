//! Prints blocks and instructions.

use super::{Printer, push_name, put};
use planish_ir::{
    Access, Align, AttrSlot, Block, CallInfo, ConstKind, Constant, DebugArg, DebugRecord, Function, GlobalId,
    IndexList, Op, Ordering, SecondaryMap, SyncScope, TailKind, Type, Value, Word,
};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A unique spelling for each block and value of a function, without the `%`.
#[derive(Default)]
pub(super) struct LocalNames {
    values: SecondaryMap<Value, String>,
    blocks: SecondaryMap<Block, String>,
}

impl LocalNames {
    pub fn of(f: &Function) -> Self {
        // A name that is taken maps to the last suffix that was tried on it.
        let (mut names, mut taken, mut numbers) = (Self::default(), FxHashMap::<Vec<u8>, u32>::default(), 0u32..);
        let mut spell = |wanted: Option<&[u8]>| {
            let Some(wanted) = wanted.filter(|name| !name.is_empty()) else {
                return numbers.next().unwrap_or_default().to_string();
            };
            let (mut name, mut text) = (wanted.to_vec(), String::new());
            while taken.contains_key(&name) {
                let suffix = taken.get_mut(wanted).expect("the wanted name was tried first");
                *suffix += 1;
                name = [wanted, suffix.to_string().as_bytes()].concat();
            }
            push_name(&mut text, &name);
            taken.insert(name, 0);
            text
        };
        f.args().for_each(|arg| names.values[arg] = spell(f.name(arg)));
        for block in f.blocks() {
            names.blocks[block] = spell(f.block_name(block));
            f.insts(block)
                .filter(|&inst| f.ty(inst) != Type::VOID)
                .for_each(|inst| names.values[inst] = spell(f.name(inst)));
        }
        names
    }

    pub fn value(&self, value: Value) -> &str {
        if self.values[value].is_empty() { "<erased>" } else { &self.values[value] }
    }

    pub fn block(&self, block: Block) -> &str {
        if self.blocks[block].is_empty() { "<erased>" } else { &self.blocks[block] }
    }
}

#[derive(Clone, Copy)]
struct Body<'f> {
    f: &'f Function,
    names: &'f LocalNames,
}

impl Printer<'_> {
    pub(super) fn names_of(&mut self, function: GlobalId) -> Option<Rc<LocalNames>> {
        if !self.local_names.contains_key(&function) {
            self.local_names.insert(function, Rc::new(LocalNames::of(self.module?.body(function)?)));
        }
        self.local_names.get(&function).cloned()
    }

    pub(super) fn body(&mut self, f: &Function, names: Rc<LocalNames>) {
        self.local_names.insert(f.id(), names.clone());
        let body = Body { f, names: &names };
        self.text(" {");
        for block in f.blocks() {
            if block != f.entry() {
                put!(self, "\n{:49} ; ", format!("{}:", names.block(block)));
                self.text(if f.preds(block).is_empty() { "No predecessors!" } else { "preds = " });
                self.separated(f.preds(block).iter().rev(), |printer, &pred| put!(printer, "%{}", names.block(pred)));
            } else if f.block_name(block).is_some() {
                put!(self, "\n{}:", names.block(block));
            }
            self.text("\n");
            // Records cannot stand before phis or a landing pad.
            let mut waiting = Vec::new();
            for inst in f.insts(block) {
                waiting.extend(f.debug_records(inst));
                if !matches!(f.op(inst), Op::Phi | Op::LandingPad { .. }) {
                    waiting.drain(..).for_each(|record| self.debug_record(body, record));
                }
                self.text("  ");
                self.instruction(body, inst);
                let loc = f.loc(inst).map(|loc| (Word::DBG, loc));
                self.attachments(", ", loc.into_iter().chain(f.attachments(inst).iter().copied()));
                self.text("\n");
            }
        }
        self.text("}");
        self.local_names.remove(&f.id());
    }

    fn value(&mut self, Body { f, names }: Body, value: Value) {
        match (f.as_constant(value), f.op(value)) {
            (Some(constant), _) => self.constant(constant),
            (_, Op::Metadata(node)) => self.metadata(node),
            (_, Op::InlineAsm(id)) => {
                let asm = self.cx.asm(id);
                let options = [asm.side_effect, asm.align_stack, asm.intel_dialect, asm.unwind];
                self.text("asm ");
                for (word, _) in
                    ["sideeffect ", "alignstack ", "inteldialect ", "unwind "].iter().zip(options).filter(|o| o.1)
                {
                    self.text(word);
                }
                self.separated([&asm.text, &asm.constraints], |printer, text| printer.string(text));
            }
            _ => put!(self, "%{}", names.value(value)),
        }
    }

    fn typed_values(&mut self, body: Body, values: &[Value]) {
        self.separated(values, |printer, &value| {
            printer.ty(body.f.ty(value));
            printer.text(" ");
            printer.value(body, value);
        });
    }

    fn targets(&mut self, body: Body, blocks: &[Block]) {
        self.separated(blocks, |printer, &block| put!(printer, "label %{}", body.names.block(block)));
    }

    fn instruction(&mut self, body: Body, inst: Value) {
        let Body { f, names } = body;
        let (op, ty, operands) = (f.op(inst), f.ty(inst), f.operands(inst));
        if ty != Type::VOID {
            put!(self, "%{} = ", names.value(inst));
        }
        if let Some(info) = op.call_info().filter(|info| info.tail != TailKind::None) {
            put!(self, "{} ", info.tail.keyword());
        }
        self.opcode(op, f.flags(inst));
        match op {
            Op::Call(info) | Op::Invoke(info) => return self.call(body, inst, info),
            Op::Fence(ordering, scope) => return self.ordering(scope, ordering),
            Op::Unreachable => return,
            _ => self.text(" "),
        }
        match op {
            _ if op.access().is_some() => self.memory_access(body, inst),
            _ if op.is_terminator() => self.terminator(body, inst),
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                self.typed_values(body, &operands[..1]);
                self.text(", ");
                self.value(body, operands[1]);
            }
            Op::Phi => {
                self.ty(ty);
                self.text(" ");
                self.separated(f.incoming(inst), |printer, (from, value)| {
                    printer.text("[ ");
                    printer.value(body, value);
                    put!(printer, ", %{} ]", names.block(from));
                });
            }
            Op::Alloca(held, align) => {
                self.ty(held);
                if f.ty(operands[0]) != Type::I32 || f.as_unsigned(operands[0]) != Some(1) {
                    self.text(", ");
                    self.typed_values(body, operands);
                }
                put!(self, ", align {}", align.bytes());
                if let Some(space @ 1..) = ty.address_space() {
                    put!(self, ", addrspace({space})");
                }
            }
            Op::LandingPad { cleanup } => {
                self.ty(ty);
                self.text(if cleanup { "\n          cleanup" } else { "" });
                for &clause in operands {
                    self.text(if f.ty(clause).is_aggregate() { "\n          filter " } else { "\n          catch " });
                    self.typed_values(body, &[clause]);
                }
            }
            _ => self.plain_operation(body, op, ty, operands),
        }
    }

    /// An operation that lists its typed operands, with perhaps something before or after them.
    fn plain_operation(&mut self, body: Body, op: Op, ty: Type, operands: &[Value]) {
        let cx = self.cx;
        if let Op::Gep(element) = op {
            self.ty(element);
            self.text(", ");
        }
        self.typed_values(body, operands);
        match op {
            Op::Cast(_) | Op::VaArg => {
                self.text(if op == Op::VaArg { ", " } else { " to " });
                self.ty(ty);
            }
            Op::ExtractValue(path) | Op::InsertValue(path) => {
                cx.indices(path).iter().for_each(|index| put!(self, ", {index}"))
            }
            Op::Shuffle(mask) => {
                let kind = |lane: u32| {
                    if lane == IndexList::POISON_LANE { ConstKind::Poison } else { ConstKind::Int(lane.into()) }
                };
                let lanes = cx.indices(mask).iter().map(|&lane| Constant { ty: Type::I32, kind: kind(lane) });
                self.text(", ");
                self.typed_constant(cx.const_aggregate(ty.with_scalar(Type::I32), lanes.collect()));
            }
            _ => {}
        }
    }

    fn terminator(&mut self, body: Body, inst: Value) {
        let (operands, succs) = (body.f.operands(inst), body.f.succs(body.f.block(inst)));
        self.typed_values(body, &operands[..operands.len().min(1)]);
        self.text(if operands.is_empty() || succs.is_empty() && body.f.op(inst) != Op::IndirectBr { "" } else { ", " });
        match body.f.op(inst) {
            Op::Ret if operands.is_empty() => self.text("void"),
            Op::Switch => {
                self.targets(body, succs.get(..1).unwrap_or_default());
                self.text(" [");
                for (&case, &target) in operands.iter().zip(succs).skip(1) {
                    self.text("\n    ");
                    self.typed_values(body, &[case]);
                    put!(self, ", label %{}", body.names.block(target));
                }
                self.text("\n  ]");
            }
            Op::IndirectBr => {
                self.text("[");
                self.targets(body, succs);
                self.text("]");
            }
            _ => self.targets(body, succs),
        }
    }

    fn ordering(&mut self, scope: SyncScope, ordering: Ordering) {
        self.text(if scope == SyncScope::SingleThread { " syncscope(\"singlethread\")" } else { "" });
        put!(self, " {}", ordering.keyword());
    }

    fn memory_access(&mut self, body: Body, inst: Value) {
        let op = body.f.op(inst);
        let Access { align, ordering, scope, volatile } = op.access().unwrap_or(Access::plain(Align::ONE));
        self.text(match op {
            Op::Load(_) | Op::Store(_) if ordering != Ordering::NotAtomic => "atomic ",
            Op::CmpXchg { weak: true, .. } => "weak ",
            _ => "",
        });
        self.text(if volatile { "volatile " } else { "" });
        if let Op::AtomicRmw(update, _) = op {
            put!(self, "{} ", update.keyword());
        } else if let Op::Load(_) = op {
            self.ty(body.f.ty(inst));
            self.text(", ");
        }
        self.typed_values(body, body.f.operands(inst));
        if ordering != Ordering::NotAtomic {
            self.ordering(scope, ordering);
        }
        if let Op::CmpXchg { failure, .. } = op {
            put!(self, " {}", failure.keyword());
        }
        put!(self, ", align {}", align.bytes());
    }

    fn call(&mut self, body: Body, call: Value, info: CallInfo) {
        let (f, cx) = (body.f, self.cx);
        let (attrs, signature, args) = (cx.attr_list(info.attrs), cx.signature(info.ty), f.call_args(call));
        self.convention(attrs.conv);
        self.attributes(cx.attr_set(attrs.result), false);
        if let Some(space) = f.ty(f.operand(call, 0)).address_space().filter(|&space| space != cx.layout.program_space)
        {
            put!(self, " addrspace({space})");
        }
        self.text(" ");
        self.ty(if signature.variadic { info.ty } else { signature.result });
        self.text(" ");
        self.value(body, f.operand(call, 0));
        self.text("(");
        let hidden = self.hidden_argument(f.intrinsic(call));
        self.separated((0..args.len()).filter(|&index| Some(index) != hidden), |printer, index| {
            let mut set = std::borrow::Cow::Borrowed(cx.attrs(info.attrs, AttrSlot::Param(index)));
            if hidden == Some(index + 1) {
                set.to_mut().align = f.as_unsigned(args[index + 1]).map(Align::of);
            }
            printer.ty(f.ty(args[index]));
            printer.attributes(&set, false);
            printer.text(" ");
            printer.value(body, args[index]);
        });
        self.close_parameters(signature.variadic && info.tail == TailKind::MustTail, args.len());
        self.group(attrs.function);
        if !f.bundle_shapes(call).is_empty() {
            self.text(" [ ");
            self.separated(f.bundles(call), |printer, (tag, values)| {
                printer.string(cx.word_text(tag).as_bytes());
                printer.text("(");
                printer.typed_values(body, values);
                printer.text(")");
            });
            self.text(" ]");
        }
        if let (Op::Invoke(_), &[normal, unwind]) = (f.op(call), f.succs(f.block(call))) {
            put!(self, "\n          to label %{} unwind label %{}", body.names.block(normal), body.names.block(unwind));
        }
    }

    fn debug_record(&mut self, body: Body, record: &DebugRecord) {
        let cx = self.cx;
        let current = |printer: &mut Self, &value: &Value| match body
            .f
            .debug_value(value)
            .filter(|&now| body.f.is_constant(now) || !body.names.values[now].is_empty())
        {
            Some(now) => printer.typed_values(body, &[now]),
            None => printer.typed_constant(Constant::poison(body.f.ty(value))),
        };
        match record.call {
            // The intrinsic's declaration may be gone, since a record is not a use.
            Some((callee, _)) if cx.find_global(&cx.global(callee).name).is_none() => return,
            Some((callee, info)) => {
                put!(self, "  {}call void ", if info.tail == TailKind::Tail { "tail " } else { "" });
                self.global_name(callee);
            }
            None => put!(self, "    #{}", cx.word_text(record.kind)),
        }
        self.text("(");
        self.separated(&record.args, |printer, arg| {
            printer.text(if record.call.is_some() { "metadata " } else { "" });
            match arg {
                DebugArg::Value(value) => current(printer, value),
                DebugArg::Node(node) => printer.metadata(*node),
                DebugArg::List(values) => {
                    printer.text("!DIArgList(");
                    printer.separated(values, current);
                    printer.text(")");
                }
            }
        });
        if let Some((_, info)) = record.call {
            self.text(")");
            self.group(cx.attr_list(info.attrs).function);
            self.attachments(", ", record.loc.map(|loc| (Word::DBG, loc)).into_iter());
        } else if let Some(loc) = record.loc {
            self.text(", ");
            self.metadata(loc);
            self.text(")");
        }
        self.text("\n");
    }
}
