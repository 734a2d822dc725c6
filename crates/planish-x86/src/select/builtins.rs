//! The `llvm.x86.*` intrinsics that are one instruction each.

use super::Selector;
use super::emit::{Shape, Source};
use crate::opcodes::{self as is, Form, X};
use crate::regs::Cond;
use planish_codegen::mir::{Anchor, Reg};
use planish_codegen::select::{Mem, Select, SelectCalls, bytes, def, read};
use planish_ir::{Align, Context, Function, Type, Value};
use planish_target::Feature::{self, *};
use planish_target::Features;

/// Each row has the name after `llvm.x86.`, the instruction, and the feature that its encoding or its width needs.
const BUILTINS: &[(&str, X, Option<Feature>)] = &[
    ("sse2.pause", X::Pause, None),
    ("sse.sfence", X::Sfence, None),
    ("sse2.lfence", X::Lfence, None),
    ("sse2.mfence", X::Mfence, None),
    ("sse.min.ps", X::FMin, None),
    ("sse.max.ps", X::FMax, None),
    ("sse2.min.pd", X::FMin, None),
    ("sse2.max.pd", X::FMax, None),
    ("sse.rcp.ps", X::Rcpps, None),
    ("sse.rsqrt.ps", X::Rsqrtps, None),
    ("sse.movmsk.ps", X::FSigns, None),
    ("sse2.movmsk.pd", X::FSigns, None),
    ("sse2.pmovmskb.128", X::Pmovmskb, None),
    ("sse2.cvtps2dq", X::Cvtps2dq, None),
    ("sse2.cvttps2dq", X::Cvttps2dq, None),
    ("sse2.pmadd.wd", X::Pmaddwd, None),
    ("sse2.pmulh.w", X::Pmulhw, None),
    ("sse2.pmulhu.w", X::Pmulhuw, None),
    ("sse2.psad.bw", X::Psadbw, None),
    ("sse2.pavg.b", X::Pavgb, None),
    ("sse2.pavg.w", X::Pavgw, None),
    ("sse2.packsswb.128", X::Packsswb, None),
    ("sse2.packssdw.128", X::Packssdw, None),
    ("sse2.packuswb.128", X::Packuswb, None),
    ("sse2.psll.w", X::Psllw, None),
    ("sse2.psll.d", X::Pslld, None),
    ("sse2.psll.q", X::Psllq, None),
    ("sse2.psrl.w", X::Psrlw, None),
    ("sse2.psrl.d", X::Psrld, None),
    ("sse2.psrl.q", X::Psrlq, None),
    ("sse2.psra.w", X::Psraw, None),
    ("sse2.psra.d", X::Psrad, None),
    ("sse2.pslli.w", X::Psllw, None),
    ("sse2.pslli.d", X::Pslld, None),
    ("sse2.pslli.q", X::Psllq, None),
    ("sse2.psrli.w", X::Psrlw, None),
    ("sse2.psrli.d", X::Psrld, None),
    ("sse2.psrli.q", X::Psrlq, None),
    ("sse2.psrai.w", X::Psraw, None),
    ("sse2.psrai.d", X::Psrad, None),
    ("ssse3.pshuf.b.128", X::Pshufb, Some(Ssse3)),
    ("ssse3.pmadd.ub.sw.128", X::Pmaddubsw, Some(Ssse3)),
    ("sse41.packusdw", X::Packusdw, Some(Sse41)),
    ("sse41.round.ps", X::Roundps, Some(Sse41)),
    ("sse41.round.pd", X::Roundpd, Some(Sse41)),
    ("sse42.crc32.32.8", X::Crc32, Some(Sse42)),
    ("sse42.crc32.32.16", X::Crc32, Some(Sse42)),
    ("sse42.crc32.32.32", X::Crc32, Some(Sse42)),
    ("sse42.crc32.64.64", X::Crc32, Some(Sse42)),
    ("bmi.bzhi.32", X::Bzhi, Some(Bmi2)),
    ("bmi.bzhi.64", X::Bzhi, Some(Bmi2)),
    ("bmi.pdep.32", X::Pdep, Some(Bmi2)),
    ("bmi.pdep.64", X::Pdep, Some(Bmi2)),
    ("bmi.pext.32", X::Pext, Some(Bmi2)),
    ("bmi.pext.64", X::Pext, Some(Bmi2)),
    ("avx.min.ps.256", X::FMin, Some(Avx2)),
    ("avx.max.ps.256", X::FMax, Some(Avx2)),
    ("avx.min.pd.256", X::FMin, Some(Avx2)),
    ("avx.max.pd.256", X::FMax, Some(Avx2)),
    ("avx.rcp.ps.256", X::Rcpps, Some(Avx2)),
    ("avx.rsqrt.ps.256", X::Rsqrtps, Some(Avx2)),
    ("avx.round.ps.256", X::Roundps, Some(Avx2)),
    ("avx.round.pd.256", X::Roundpd, Some(Avx2)),
    ("avx.movmsk.ps.256", X::FSigns, Some(Avx2)),
    ("avx.movmsk.pd.256", X::FSigns, Some(Avx2)),
    ("avx.cvt.ps2dq.256", X::Cvtps2dq, Some(Avx2)),
    ("avx.cvtt.ps2dq.256", X::Cvttps2dq, Some(Avx2)),
    ("avx2.pmovmskb", X::Pmovmskb, Some(Avx2)),
    ("avx2.pmadd.wd", X::Pmaddwd, Some(Avx2)),
    ("avx2.pmadd.ub.sw", X::Pmaddubsw, Some(Avx2)),
    ("avx2.pmulh.w", X::Pmulhw, Some(Avx2)),
    ("avx2.pmulhu.w", X::Pmulhuw, Some(Avx2)),
    ("avx2.psad.bw", X::Psadbw, Some(Avx2)),
    ("avx2.pavg.b", X::Pavgb, Some(Avx2)),
    ("avx2.pavg.w", X::Pavgw, Some(Avx2)),
    ("avx2.pshuf.b", X::Pshufb, Some(Avx2)),
    ("avx2.packsswb", X::Packsswb, Some(Avx2)),
    ("avx2.packssdw", X::Packssdw, Some(Avx2)),
    ("avx2.packuswb", X::Packuswb, Some(Avx2)),
    ("avx2.packusdw", X::Packusdw, Some(Avx2)),
    ("avx2.pslli.w", X::Psllw, Some(Avx2)),
    ("avx2.pslli.d", X::Pslld, Some(Avx2)),
    ("avx2.pslli.q", X::Psllq, Some(Avx2)),
    ("avx2.psrli.w", X::Psrlw, Some(Avx2)),
    ("avx2.psrli.d", X::Psrld, Some(Avx2)),
    ("avx2.psrli.q", X::Psrlq, Some(Avx2)),
    ("avx2.psrai.w", X::Psraw, Some(Avx2)),
    ("avx2.psrai.d", X::Psrad, Some(Avx2)),
    ("sse.cvtss2si", X::RoundToInt, None),
    ("sse.cvtss2si64", X::RoundToInt, None),
    ("sse2.cvtsd2si", X::RoundToInt, None),
    ("sse2.cvtsd2si64", X::RoundToInt, None),
    ("sse.cvttss2si", X::ToInt, None),
    ("sse.cvttss2si64", X::ToInt, None),
    ("sse2.cvttsd2si", X::ToInt, None),
    ("sse2.cvttsd2si64", X::ToInt, None),
    ("sse3.hadd.ps", X::Haddps, Some(Sse3)),
    ("sse3.hadd.pd", X::Haddpd, Some(Sse3)),
    ("sse3.addsub.ps", X::Addsubps, Some(Sse3)),
    ("sse3.addsub.pd", X::Addsubpd, Some(Sse3)),
    ("ssse3.phadd.w.128", X::Phaddw, Some(Ssse3)),
    ("ssse3.phadd.d.128", X::Phaddd, Some(Ssse3)),
    ("ssse3.pmul.hr.sw.128", X::Pmulhrsw, Some(Ssse3)),
    ("sse41.ptestz", X::Ptest, Some(Sse41)),
    ("sse41.blendvps", X::Blendvps, Some(Avx)),
    ("sse41.blendvpd", X::Blendvpd, Some(Avx)),
    ("sse41.pblendvb", X::Pblendvb, Some(Avx)),
    ("pclmulqdq", X::Pclmulqdq, None),
    ("aesni.aesenc", X::Aesenc, None),
    ("aesni.aesenclast", X::Aesenclast, None),
    ("aesni.aesdec", X::Aesdec, None),
    ("aesni.aesdeclast", X::Aesdeclast, None),
    ("avx.hadd.ps.256", X::Haddps, Some(Avx2)),
    ("avx.hadd.pd.256", X::Haddpd, Some(Avx2)),
    ("avx.addsub.ps.256", X::Addsubps, Some(Avx2)),
    ("avx.addsub.pd.256", X::Addsubpd, Some(Avx2)),
    ("avx.ptestz.256", X::Ptest, Some(Avx2)),
    ("avx.blendv.ps.256", X::Blendvps, Some(Avx2)),
    ("avx.blendv.pd.256", X::Blendvpd, Some(Avx2)),
    ("avx2.pblendvb", X::Pblendvb, Some(Avx2)),
    ("avx2.phadd.w", X::Phaddw, Some(Avx2)),
    ("avx2.phadd.d", X::Phaddd, Some(Avx2)),
    ("avx2.pmul.hr.sw", X::Pmulhrsw, Some(Avx2)),
    ("avx2.permd", X::Permps, Some(Avx2)),
    ("avx2.permps", X::Permps, Some(Avx2)),
    ("avx2.psllv.d", X::Psllvd, Some(Avx2)),
    ("avx2.psllv.d.256", X::Psllvd, Some(Avx2)),
    ("avx2.psllv.q", X::Psllvq, Some(Avx2)),
    ("avx2.psllv.q.256", X::Psllvq, Some(Avx2)),
    ("avx2.psrlv.d", X::Psrlvd, Some(Avx2)),
    ("avx2.psrlv.d.256", X::Psrlvd, Some(Avx2)),
    ("avx2.psrlv.q", X::Psrlvq, Some(Avx2)),
    ("avx2.psrlv.q.256", X::Psrlvq, Some(Avx2)),
    ("avx2.psrav.d", X::Psravd, Some(Avx2)),
    ("avx2.psrav.d.256", X::Psravd, Some(Avx2)),
];

/// The instruction for a call, if there is one and the call's types fit it.
pub fn builtin(f: &Function, cx: &Context, features: Features, call: Value) -> Option<X> {
    let name = &*cx.global(f.callee(call)?).name;
    if name == b"llvm.get.rounding" {
        return (f.ty(call) == Type::I32 && f.call_args(call).is_empty()).then_some(X::Stmxcsr);
    }
    let name = name.strip_prefix(b"llvm.x86.")?;
    let &(_, op, needs) = BUILTINS.iter().find(|row| row.0.as_bytes() == name)?;
    let (row, args, ty) = (op.row(), f.call_args(call), f.ty(call));
    let is_register =
        |ty: Type| ty.is_vector() && (cx.bits_of(ty) == 128 || (cx.bits_of(ty) == 256 && features.has(Avx2)));
    let is_word = |ty: Type| matches!(ty, Type::I32 | Type::I64);
    let fits = match (row.form, args) {
        (Form::Bare | Form::Special, []) => ty == Type::VOID,
        (_, &[left, right]) if op == X::Crc32 => {
            is_word(ty) && f.ty(left) == ty && (is_word(f.ty(right)) || matches!(f.ty(right), Type::I8 | Type::I16))
        }
        (_, &[value]) if row.has(is::W_SIZE) => is_word(ty) && is_register(f.ty(value)) && f.ty(value).has_floats(),
        (_, &[left, right]) if op == X::Ptest => {
            ty == Type::I32 && is_register(f.ty(left)) && f.ty(left) == f.ty(right)
        }
        (Form::Rvmr, &[_, _, _]) => is_register(ty) && args.iter().all(|&arg| f.ty(arg) == ty),
        (Form::Rvm, &[left, right, choice]) => {
            row.has(is::IB)
                && is_register(ty)
                && [f.ty(left), f.ty(right)] == [ty; 2]
                && f.as_unsigned(choice).is_some()
        }
        (_, &[left, right]) if row.has(is::W_SIZE) => is_word(ty) && f.ty(left) == ty && f.ty(right) == ty,
        (Form::Rm, &[value]) if matches!(op, X::FSigns | X::Pmovmskb) => is_register(f.ty(value)) && ty == Type::I32,
        (Form::Rm, &[value]) => !row.has(is::IB) && is_register(f.ty(value)) && is_register(ty),
        (Form::Rm, &[value, mode]) => {
            row.has(is::IB) && is_register(ty) && f.ty(value) == ty && f.as_unsigned(mode).is_some()
        }
        (Form::Rvm, &[left, right]) => {
            is_register(ty) && is_register(f.ty(left)) && (is_register(f.ty(right)) || f.ty(right) == Type::I32)
        }
        _ => false,
    };
    (fits && needs.is_none_or(|feature| features.has(feature))).then_some(op)
}

impl Selector<'_> {
    /// `FLT_ROUNDS`
    fn rounding_mode(&mut self) -> Reg {
        /// C's number for each of the control register's four modes, two bits each.
        const MODES: i64 = 0b00_10_11_01;
        let scratch = Mem::anchored(Anchor::Slot(self.new_slot(4, Align::of(4))));
        self.emit_with(X::Stmxcsr, 4, &[], scratch);
        let control = self.load_from(Type::I32, scratch);
        let lowered = self.alu(X::Shr, 4, control, Source::Imm(12));
        let (position, modes) = (self.alu(X::And, 4, lowered, Source::Imm(6)), self.int(MODES));
        let mode = self.by_cl(X::Shr, 4, &[modes], position);
        self.alu(X::And, 4, mode, Source::Imm(3))
    }

    pub(super) fn builtin(&mut self, call: Value, op: X) -> Option<Reg> {
        let (f, args, ty) = (self.f, self.f.call_args(call), self.f.ty(call));
        if op == X::Stmxcsr {
            return Some(self.rounding_mode());
        }
        let Some(&first) = args.first() else {
            self.emit(op, 0, &[]);
            return None;
        };
        let (shape, left) = (Shape::of(f.ty(first)), self.reg(first));
        Some(match args[1..] {
            [] if ty.is_int() => {
                let bits = self.unary(op, if op.row().has(is::W_SIZE) { bytes(ty) } else { shape.size }, left);
                self.last().variant = shape.lane;
                bits
            }
            [] => self.vector_unary(op, shape.size, left),
            [right, last] => {
                let (right, mask) = (self.reg(right), (op.row().form == Form::Rvmr).then(|| self.reg(last)));
                let result = self.vector(op, shape.size, left, right);
                self.last().operands.extend(mask.map(read));
                self.with_immediate(result, f.as_unsigned(last).unwrap_or(0) as u8)
            }
            [right] if op == X::Ptest => {
                let right = self.reg(right);
                self.emit(op, shape.size, &[read(left), read(right)]);
                let is_zero = self.set(Cond::EQUAL);
                self.unary(X::Movzx8, 4, is_zero)
            }
            [indices] if op == X::Permps => {
                let indices = self.reg(indices);
                self.vector(op, shape.size, indices, left)
            }
            [mode, ..] if op.row().has(is::IB) => {
                self.vector_unary_imm(op, shape.size, left, f.as_unsigned(mode)? as u8)
            }
            [right, ..] if op == X::Crc32 => {
                let data = self.reg(right);
                self.alu(op, bytes(f.ty(right)), left, data)
            }
            [right, ..] if ty.is_int() => {
                let (right, result) = (self.reg(right), self.int_reg());
                self.emit_with(op, shape.size, &[def(result), read(left)], right);
                result
            }
            [count, ..] if f.ty(count).is_int() => {
                let count = self.extend(count, 8, false);
                let count = self.vector_unary(X::MovToVector, 8, count);
                self.vector(op, shape.size, left, count)
            }
            [right, ..] => {
                let right =
                    if op.row().has(is::NO_FOLD) { self.reg(right).into() } else { self.source(right, shape.size) };
                self.float(op, shape, left, right)
            }
        })
    }
}
