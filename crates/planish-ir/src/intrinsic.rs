//! The intrinsics that planish knows: LLVM's and Julia's.

use crate::{Attr, AttrList, AttrSet, Context, Global, GlobalId, MemoryEffects, MemoryKind, ModRef, Type, TypeKind};
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effects {
    /// Touches no memory, and may run where the program would not have run it.
    Pure,
    Argument(ModRef),
    Inaccessible,
    Everywhere(ModRef),
    /// Whatever the declaration's attributes say.
    Declared,
}

const READS: Effects = Effects::Argument(ModRef::READ);
const WRITES: Effects = Effects::Argument(ModRef::WRITE);
const UPDATES: Effects = Effects::Argument(ModRef::READ_WRITE);

/// Each row gives a name, its effects and its type as `result parameters...`.
///
/// In a type, `I0`, `F0`, `P0`, `V0` and `A0` bind overload 0 to integers, floats, pointers, a vector or anything.
/// `E0` is its lane type, `B0` is `i1` in its shape, and `O0` is `{A0, B0}`. `?` is unchecked, `...` allows any
/// further parameters, and `#` marks an argument that must be a constant.
macro_rules! intrinsics {
    ($($variant:ident $name:literal $effects:expr, $signature:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic { $($variant,)* }

        const TABLE: &[(Intrinsic, &str, Effects, &str)] = {
            use Effects::*;
            &[$((Intrinsic::$variant, $name, $effects, $signature),)*]
        };
    };
}

intrinsics! {
    Unknown "llvm" Declared, "? ...";
    Abs "llvm.abs" Pure, "I0 I0 #i1";
    SMax "llvm.smax" Pure, "I0 I0 I0";
    SMin "llvm.smin" Pure, "I0 I0 I0";
    UMax "llvm.umax" Pure, "I0 I0 I0";
    UMin "llvm.umin" Pure, "I0 I0 I0";
    SCmp "llvm.scmp" Pure, "I0 I1 I1";
    UCmp "llvm.ucmp" Pure, "I0 I1 I1";
    BitReverse "llvm.bitreverse" Pure, "I0 I0";
    BSwap "llvm.bswap" Pure, "I0 I0";
    CtPop "llvm.ctpop" Pure, "I0 I0";
    Ctlz "llvm.ctlz" Pure, "I0 I0 #i1";
    Cttz "llvm.cttz" Pure, "I0 I0 #i1";
    FShl "llvm.fshl" Pure, "I0 I0 I0 I0";
    FShr "llvm.fshr" Pure, "I0 I0 I0 I0";
    SAddOverflow "llvm.sadd.with.overflow" Pure, "O0 I0 I0";
    UAddOverflow "llvm.uadd.with.overflow" Pure, "O0 I0 I0";
    SSubOverflow "llvm.ssub.with.overflow" Pure, "O0 I0 I0";
    USubOverflow "llvm.usub.with.overflow" Pure, "O0 I0 I0";
    SMulOverflow "llvm.smul.with.overflow" Pure, "O0 I0 I0";
    UMulOverflow "llvm.umul.with.overflow" Pure, "O0 I0 I0";
    SAddSat "llvm.sadd.sat" Pure, "I0 I0 I0";
    UAddSat "llvm.uadd.sat" Pure, "I0 I0 I0";
    SSubSat "llvm.ssub.sat" Pure, "I0 I0 I0";
    USubSat "llvm.usub.sat" Pure, "I0 I0 I0";
    FAbs "llvm.fabs" Pure, "F0 F0";
    CopySign "llvm.copysign" Pure, "F0 F0 F0";
    Sqrt "llvm.sqrt" Pure, "F0 F0";
    Fma "llvm.fma" Pure, "F0 F0 F0 F0";
    FMulAdd "llvm.fmuladd" Pure, "F0 F0 F0 F0";
    Floor "llvm.floor" Pure, "F0 F0";
    Ceil "llvm.ceil" Pure, "F0 F0";
    Trunc "llvm.trunc" Pure, "F0 F0";
    Rint "llvm.rint" Pure, "F0 F0";
    NearbyInt "llvm.nearbyint" Pure, "F0 F0";
    Round "llvm.round" Pure, "F0 F0";
    RoundEven "llvm.roundeven" Pure, "F0 F0";
    LRound "llvm.lround" Pure, "I0 F1";
    LLRound "llvm.llround" Pure, "I0 F1";
    LRint "llvm.lrint" Pure, "I0 F1";
    LLRint "llvm.llrint" Pure, "I0 F1";
    MinNum "llvm.minnum" Pure, "F0 F0 F0";
    MaxNum "llvm.maxnum" Pure, "F0 F0 F0";
    Minimum "llvm.minimum" Pure, "F0 F0 F0";
    Maximum "llvm.maximum" Pure, "F0 F0 F0";
    MinimumNum "llvm.minimumnum" Pure, "F0 F0 F0";
    MaximumNum "llvm.maximumnum" Pure, "F0 F0 F0";
    Canonicalize "llvm.canonicalize" Pure, "F0 F0";
    Sin "llvm.sin" Pure, "F0 F0";
    Cos "llvm.cos" Pure, "F0 F0";
    Tan "llvm.tan" Pure, "F0 F0";
    Exp "llvm.exp" Pure, "F0 F0";
    Exp2 "llvm.exp2" Pure, "F0 F0";
    Exp10 "llvm.exp10" Pure, "F0 F0";
    Log "llvm.log" Pure, "F0 F0";
    Log2 "llvm.log2" Pure, "F0 F0";
    Log10 "llvm.log10" Pure, "F0 F0";
    Pow "llvm.pow" Pure, "F0 F0 F0";
    PowI "llvm.powi" Pure, "F0 F0 I1";
    LdExp "llvm.ldexp" Pure, "F0 F0 I1";
    IsFpClass "llvm.is.fpclass" Pure, "B0 F0 #i32";
    FpToSiSat "llvm.fptosi.sat" Pure, "I0 F1";
    FpToUiSat "llvm.fptoui.sat" Pure, "I0 F1";
    ReduceAdd "llvm.vector.reduce.add" Pure, "E0 I0";
    ReduceMul "llvm.vector.reduce.mul" Pure, "E0 I0";
    ReduceAnd "llvm.vector.reduce.and" Pure, "E0 I0";
    ReduceOr "llvm.vector.reduce.or" Pure, "E0 I0";
    ReduceXor "llvm.vector.reduce.xor" Pure, "E0 I0";
    ReduceSMax "llvm.vector.reduce.smax" Pure, "E0 I0";
    ReduceSMin "llvm.vector.reduce.smin" Pure, "E0 I0";
    ReduceUMax "llvm.vector.reduce.umax" Pure, "E0 I0";
    ReduceUMin "llvm.vector.reduce.umin" Pure, "E0 I0";
    ReduceFAdd "llvm.vector.reduce.fadd" Pure, "E0 E0 F0";
    ReduceFMul "llvm.vector.reduce.fmul" Pure, "E0 E0 F0";
    ReduceFMax "llvm.vector.reduce.fmax" Pure, "E0 F0";
    ReduceFMin "llvm.vector.reduce.fmin" Pure, "E0 F0";
    ReduceFMaximum "llvm.vector.reduce.fmaximum" Pure, "E0 F0";
    ReduceFMinimum "llvm.vector.reduce.fminimum" Pure, "E0 F0";
    MaskedLoad "llvm.masked.load" READS, "V0 P1 #i32 B0 V0";
    MaskedStore "llvm.masked.store" WRITES, "void V0 P1 #i32 B0";
    MaskedGather "llvm.masked.gather" Everywhere(ModRef::READ), "V0 P1 #i32 B0 V0";
    MaskedScatter "llvm.masked.scatter" Everywhere(ModRef::WRITE), "void V0 P1 #i32 B0";
    MemCpy "llvm.memcpy" UPDATES, "void P0 P1 I2 #i1";
    MemCpyInline "llvm.memcpy.inline" UPDATES, "void P0 P1 I2 #i1";
    MemMove "llvm.memmove" UPDATES, "void P0 P1 I2 #i1";
    MemSet "llvm.memset" WRITES, "void P0 i8 I1 #i1";
    MemSetInline "llvm.memset.inline" WRITES, "void P0 i8 I1 #i1";
    LifetimeStart "llvm.lifetime.start" UPDATES, "void #i64 P0";
    LifetimeEnd "llvm.lifetime.end" UPDATES, "void #i64 P0";
    InvariantStart "llvm.invariant.start" UPDATES, "ptr #i64 P0";
    InvariantEnd "llvm.invariant.end" UPDATES, "void ptr #i64 P0";
    Assume "llvm.assume" Inaccessible, "void i1";
    NoAliasScopeDecl "llvm.experimental.noalias.scope.decl" Inaccessible, "void metadata";
    SideEffect "llvm.sideeffect" Inaccessible, "void";
    DoNothing "llvm.donothing" Pure, "void";
    Expect "llvm.expect" Pure, "I0 I0 I0";
    ExpectWithProbability "llvm.expect.with.probability" Pure, "I0 I0 I0 #double";
    IsConstant "llvm.is.constant" Pure, "i1 A0";
    ObjectSize "llvm.objectsize" Pure, "I0 P1 #i1 #i1 #i1";
    PtrMask "llvm.ptrmask" Pure, "P0 P0 I1";
    ThreadLocalAddress "llvm.threadlocal.address" Pure, "P0 P0";
    LoadRelative "llvm.load.relative" READS, "ptr ptr I0";
    Prefetch "llvm.prefetch" Inaccessible, "void P0 #i32 #i32 #i32";
    Trap "llvm.trap" Declared, "void";
    DebugTrap "llvm.debugtrap" Declared, "void";
    UbsanTrap "llvm.ubsantrap" Declared, "void #i8";
    StackSave "llvm.stacksave" Everywhere(ModRef::READ_WRITE), "P0";
    StackRestore "llvm.stackrestore" Everywhere(ModRef::READ_WRITE), "void P0";
    FrameAddress "llvm.frameaddress" Declared, "P0 #i32";
    ThreadPointer "llvm.thread.pointer" Everywhere(ModRef::READ), "ptr";
    ReturnAddress "llvm.returnaddress" Declared, "ptr #i32";
    ReadCycleCounter "llvm.readcyclecounter" Declared, "i64";
    VaStart "llvm.va_start" Everywhere(ModRef::READ_WRITE), "void P0";
    VaEnd "llvm.va_end" UPDATES, "void P0";
    VaCopy "llvm.va_copy" Everywhere(ModRef::READ_WRITE), "void P0 P0";
    EhTypeIdFor "llvm.eh.typeid.for" Pure, "i32 P0";
    DbgDeclare "llvm.dbg.declare" Pure, "void metadata metadata metadata";
    DbgValue "llvm.dbg.value" Pure, "void metadata metadata metadata";
    DbgAssign "llvm.dbg.assign" Pure, "void metadata metadata metadata metadata metadata metadata";
    DbgLabel "llvm.dbg.label" Pure, "void metadata";
    GcPreserveBegin "llvm.julia.gc_preserve_begin" Declared, "token ...";
    GcPreserveEnd "llvm.julia.gc_preserve_end" Declared, "void token";
    GetPgcstack "julia.get_pgcstack" Declared, "?";
    GetPgcstackOrNew "julia.get_pgcstack_or_new" Declared, "?";
    GcAllocObj "julia.gc_alloc_obj" Declared, "? ? ? ?";
    GcAllocBytes "julia.gc_alloc_bytes" Declared, "? ? ? ...";
    GcLoaded "julia.gc_loaded" Declared, "? ? ?";
    GcRootFlush "julia.gcroot_flush" Declared, "void";
    PointerFromObjref "julia.pointer_from_objref" Declared, "? ?";
    TypeOf "julia.typeof" Declared, "? ?";
    WriteBarrier "julia.write_barrier" Declared, "void ? ...";
    Safepoint "julia.safepoint" Declared, "void ?";
    JuliaCall "julia.call" Declared, "? ? ...";
    JuliaCall2 "julia.call2" Declared, "? ? ? ...";
    JuliaCall3 "julia.call3" Declared, "? ? ...";
    ExceptEnter "julia.except_enter" Declared, "? ...";
    NewGcFrame "julia.new_gc_frame" Declared, "? i32";
    PushGcFrame "julia.push_gc_frame" Declared, "void ? i32";
    PopGcFrame "julia.pop_gc_frame" Declared, "void ?";
    GetGcFrameSlot "julia.get_gc_frame_slot" Declared, "? ? i32";
    QueueGcRoot "julia.queue_gc_root" Declared, "void ?";
    HaveFma "julia.cpu.have_fma" Declared, "i1";
}

static BY_NAME: LazyLock<FxHashMap<&[u8], Intrinsic>> =
    LazyLock::new(|| TABLE.iter().map(|row| (row.1.as_bytes(), row.0)).collect());

impl Intrinsic {
    pub(crate) const COUNT: usize = TABLE.len();

    /// The intrinsic whose name is the longest dotted prefix of `name`. Any other `llvm.*` is `Unknown`.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        if !name.starts_with(b"llvm.") && !name.starts_with(b"julia.") {
            return None;
        }
        let prefixes = (0..=name.len()).rev().filter(|&end| name.get(end).is_none_or(|&byte| byte == b'.'));
        let (found, end) = prefixes.filter_map(|end| Some((*BY_NAME.get(&name[..end])?, end))).next()?;
        // `llvm.memcpy.element.unordered.atomic` and its like are other intrinsics, not overloads.
        Some(if name[end..].starts_with(b".element.") { Self::Unknown } else { found })
    }

    /// The name without overloaded types.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    fn effects(self) -> Effects {
        TABLE[self as usize].2
    }

    /// Touches no memory, always returns, and may run where the program would not have run it.
    #[inline]
    pub fn is_pure(self) -> bool {
        self.effects() == Effects::Pure
    }

    /// The effects on memory of an intrinsic that always returns. `None` leaves them to the declaration.
    #[inline]
    pub fn memory(self) -> Option<MemoryEffects> {
        match self.effects() {
            Effects::Pure => Some(MemoryEffects::NONE),
            Effects::Argument(access) => Some(MemoryEffects::only(MemoryKind::Argument, access)),
            Effects::Inaccessible => Some(MemoryEffects::only(MemoryKind::Inaccessible, ModRef::READ_WRITE)),
            Effects::Everywhere(access) => Some(MemoryEffects::everywhere(access)),
            Effects::Declared => None,
        }
    }

    /// The positions of the arguments that must be constants.
    pub fn immediate_args(self) -> impl Iterator<Item = usize> {
        static MASKS: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let mask =
                |row: &str| row.rsplit(' ').fold(0, |mask, word| mask << 1 | u8::from(word.starts_with('#'))) >> 1;
            TABLE.iter().map(|row| mask(row.3)).collect()
        });
        let mask = MASKS[self as usize];
        (0..(u8::BITS - mask.leading_zeros()) as usize).filter(move |index| mask >> index & 1 != 0)
    }

    /// The overloaded types that function type `ty` gives this intrinsic, or `None` if it is not a type of it.
    pub fn overloads(self, cx: &Context, ty: Type) -> Option<Vec<Type>> {
        let signature = cx.signature(ty);
        let pattern = TABLE[self as usize].3;
        let words = || pattern.split(' ').filter(|&word| word != "...").map(|word| word.trim_start_matches('#'));
        let types = || std::iter::once(signature.result).chain(signature.params.iter().copied());
        let (wanted, given) = (words().count(), types().count());
        if given < wanted || (!pattern.ends_with("...") && (given > wanted || signature.variadic)) {
            return None;
        }
        let mut bound = [None; 3];
        for (word, ty) in words().zip(types()) {
            let &[class @ (b'I' | b'F' | b'P' | b'V' | b'A'), slot] = word.as_bytes() else { continue };
            let fits = match class {
                b'I' => ty.has_ints(),
                b'F' => ty.has_floats(),
                b'P' => ty.has_ptrs(),
                b'V' => ty.is_vector(),
                _ => true,
            };
            if !fits || *bound[usize::from(slot - b'0')].get_or_insert(ty) != ty {
                return None;
            }
        }
        let first = bound[0].unwrap_or_default();
        let agrees = |(word, ty): (&str, Type)| match word {
            "E0" => first.is_vector() && ty == first.scalar(),
            "B0" => ty == first.with_scalar(Type::I1),
            "O0" => ty == cx.struct_type(&[first, first.with_scalar(Type::I1)]),
            _ => !word.starts_with(|c: char| c.is_ascii_lowercase()) || word == format!("{ty:?}"),
        };
        words().zip(types()).all(agrees).then(|| bound.into_iter().flatten().collect())
    }

    /// The full name of the overload with function type `ty`, or `None` if that is not a type of this intrinsic.
    pub fn mangled_name(self, cx: &Context, ty: Type) -> Option<String> {
        let mut name = String::from(self.name());
        for overload in self.overloads(cx, ty)? {
            name.push('.');
            if overload.is_vector() {
                write!(name, "v{}", overload.lanes()).ok()?;
            }
            match overload.kind() {
                TypeKind::Ptr => write!(name, "p{}", overload.address_space()?),
                TypeKind::Int => write!(name, "i{}", overload.scalar_bits()),
                TypeKind::BFloat => write!(name, "bf16"),
                TypeKind::PpcFp128 => write!(name, "ppcf128"),
                _ => write!(name, "f{}", overload.scalar_bits()),
            }
            .ok()?;
        }
        Some(name)
    }
}

impl Context {
    /// The declaration of an intrinsic with function type `ty`, which must be one of its types.
    pub fn declare_intrinsic(&self, intrinsic: Intrinsic, ty: Type) -> GlobalId {
        let known =
            |cx: &Context| cx.declared_intrinsics.lock().expect("no thread panicked").get(&(intrinsic, ty)).copied();
        if let Some(id) = known(self) {
            return id;
        }
        let name = intrinsic.mangled_name(self, ty);
        let name = name.unwrap_or_else(|| panic!("{} is not a type of {intrinsic:?}", self.type_name(ty)));
        let id = self.declare(&name, || {
            let mut attrs = AttrSet::default();
            if let Some(memory) = intrinsic.memory() {
                attrs = AttrSet::of(&[Attr::NoCallback, Attr::NoFree, Attr::NoUnwind, Attr::WillReturn]);
                attrs.memory = memory;
            }
            let list = AttrList { function: self.intern_attr_set(attrs), ..AttrList::default() };
            Global::function(&name, ty, self.intern_attr_list(list))
        });
        self.declared_intrinsics.lock().expect("no thread panicked").insert((intrinsic, ty), id);
        id
    }
}
