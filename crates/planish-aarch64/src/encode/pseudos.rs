//! The machine instructions that stand for several, or for none.

use super::Encoder;
use crate::abi::STACK_GUARD;
use crate::isa::A;
use crate::regs::{Cond, SCRATCH, SECOND_SCRATCH, SP, SWIFT_SELF, is_vector, x};
use object::elf;
use planish_codegen::mir::{Address, Anchor, MInst, Reg};
use planish_ir::{Block, EntityRef, GlobalId, Type};
use planish_object::code::RelocationTarget;

/// The immediate of the `brk` that `llvm.trap` is.
pub const TRAP: i64 = 1;

fn global_of(inst: &MInst) -> Option<GlobalId> {
    if let Anchor::Global(id) = inst.address.anchor { Some(id) } else { None }
}

impl Encoder<'_> {
    pub(super) fn expand(&mut self, op: A, inst: &MInst) {
        let global = || global_of(inst).expect("the instruction names a global");
        match op {
            A::Constant => self.constant(inst.reg(0), inst.immediate),
            A::FloatConstant => {
                self.constant(SCRATCH, inst.immediate);
                self.put(A::FmovFromInt, inst.size, &[inst.reg(0), SCRATCH]);
            }
            A::AddressOf => self.address_of(inst.reg(0), inst.address),
            A::BlockAddress => {
                let target = RelocationTarget::BlockAddress(global(), Block::new(inst.immediate as usize));
                self.symbol_address(inst.reg(0), target, 0);
            }
            A::LoadConstant => {
                let (op, page) = if is_vector(inst.reg(0)) { (A::LdrFloat, SCRATCH) } else { (A::Ldr, inst.reg(0)) };
                self.page(page, inst.address);
                self.access_in_page(op, inst.size, inst.reg(0), page, inst.address);
            }
            A::Context => self.copy(inst.reg(0), SWIFT_SELF, 8),
            A::LocalExec | A::InitialExec | A::Descriptor => self.thread_local(op, inst.reg(0), global()),
            A::Blend => self.blend([0, 1, 2, 3].map(|index| inst.reg(index))),
            A::AtomicUpdate => self.atomic_update(inst),
            A::CompareExchange if inst.size == 16 => self.compare_exchange_pair(inst),
            A::CompareExchange => self.compare_exchange(inst),
            A::Call => self.call(inst),
            A::Invoke => {
                let start = self.bytes.len();
                self.call(inst);
                self.listing.invoke(start..self.bytes.len(), inst.immediate as usize);
                self.jump(self.listing.successor(0));
            }
            A::TailCall => self.leave_with(|this| match global_of(inst) {
                Some(callee) => this.branch_to(A::B, elf::R_AARCH64_JUMP26, callee),
                None => this.put(A::Br, 8, &[inst.reg(0)]),
            }),
            A::Unreachable if inst.immediate == 0 => self.put_with(A::Brk, 0, &[], 0, TRAP),
            A::CheckGuard => self.check_guard(inst),
            A::StackTop => self.add_constant(inst.reg(0), SP, self.frame.outgoing.into()),
            A::Probe => self.probe_down_to(inst.reg(0)),
            A::Unreachable | A::Barrier => {}
            _ => unreachable!("{op:?} is an instruction of the machine"),
        }
    }

    fn branch_to(&mut self, op: A, relocation: u32, callee: GlobalId) {
        self.relocate(relocation, RelocationTarget::Global(callee), 0);
        self.put(op, 0, &[]);
    }

    fn call(&mut self, inst: &MInst) {
        match global_of(inst) {
            Some(callee) => self.branch_to(A::Bl, elf::R_AARCH64_CALL26, callee),
            None => self.put(A::Blr, 8, &[inst.reg(0)]),
        }
    }

    /// There is an instruction for each input that the result may overwrite.
    fn blend(&mut self, [result, mask, if_set, if_clear]: [Reg; 4]) {
        if result == if_clear {
            self.put(A::Bit, 16, &[result, if_set, mask]);
        } else if result == if_set {
            self.put(A::Bif, 16, &[result, if_clear, mask]);
        } else {
            self.copy(result, mask, 16);
            self.put(A::Bsl, 16, &[result, if_set, if_clear]);
        }
    }

    /// The linker rewrites these sequences, so their order is fixed.
    fn thread_local(&mut self, op: A, result: Reg, id: GlobalId) {
        let relocated = |this: &mut Self, kind: u32, op: A, regs: &[Reg]| {
            this.relocate(kind, RelocationTarget::Global(id), 0);
            this.put_with(op, 8, regs, (kind == elf::R_AARCH64_TLSLE_ADD_TPREL_HI12).into(), 0);
        };
        if op == A::LocalExec {
            self.put(A::ThreadPointer, 8, &[result]);
            relocated(self, elf::R_AARCH64_TLSLE_ADD_TPREL_HI12, A::AddImm, &[result, result]);
            return relocated(self, elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, A::AddImm, &[result, result]);
        } else if op == A::InitialExec {
            relocated(self, elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, A::Adrp, &[result]);
            relocated(self, elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, A::Ldr, &[result, result]);
        } else {
            relocated(self, elf::R_AARCH64_TLSDESC_ADR_PAGE21, A::Adrp, &[x(0)]);
            relocated(self, elf::R_AARCH64_TLSDESC_LD64_LO12, A::Ldr, &[x(1), x(0)]);
            relocated(self, elf::R_AARCH64_TLSDESC_ADD_LO12, A::AddImm, &[x(0), x(0)]);
            relocated(self, elf::R_AARCH64_TLSDESC_CALL, A::Blr, &[x(1)]);
        }
        self.put(A::ThreadPointer, 8, &[SCRATCH]);
        self.put(A::Add, 8, &[result, result, SCRATCH]);
    }

    /// The secret's address is made here, since the stack cannot be trusted to hold it.
    fn check_guard(&mut self, inst: &MInst) {
        let [secret, failure] = [STACK_GUARD, "__stack_chk_fail"]
            .map(|name| self.cx.declare_function(name, self.cx.function_type(Type::VOID, &[], true)));
        self.access_with(A::Ldr, inst, &[SECOND_SCRATCH]);
        self.address_of(SCRATCH, Address { anchor: Anchor::Got(secret), ..Address::default() });
        self.put(A::Ldr, 8, &[SCRATCH, SCRATCH]);
        self.put(A::Cmp, 8, &[SCRATCH, SECOND_SCRATCH]);
        self.skip_if(Cond::EQ, 2);
        self.branch_to(A::Bl, elf::R_AARCH64_CALL26, failure);
    }
}
