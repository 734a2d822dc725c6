//! The functions of the C library whose behaviour passes rely on.

use planish_ir::{Attr, AttrSlot, Context, Function, Global, GlobalKind, Type, Value};

/// Each row gives a name and its type as `result parameters`, with `v`oid, `i`nt, `l`ong, `p`ointer, `f`loat,
/// `d`ouble, and `.` for variadic.
macro_rules! library {
    ($($variant:ident $name:literal $signature:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum LibFunc { $($variant,)* }

        impl LibFunc {
            fn from_name(name: &[u8]) -> Option<(Self, &'static [u8])> {
                match name { $($name => Some((Self::$variant, $signature)),)* _ => None }
            }
        }
    };
}

library! {
    Malloc b"malloc" b"pl", Calloc b"calloc" b"pll", Realloc b"realloc" b"ppl", Free b"free" b"vp",
    MemCpy b"memcpy" b"pppl", MemMove b"memmove" b"pppl", MemSet b"memset" b"ppil", MemCmp b"memcmp" b"ippl",
    BCmp b"bcmp" b"ippl", MemChr b"memchr" b"ppil", StrLen b"strlen" b"lp", StrNLen b"strnlen" b"lpl",
    StrCmp b"strcmp" b"ipp", StrNCmp b"strncmp" b"ippl", StrColl b"strcoll" b"ipp", StrChr b"strchr" b"ppi",
    StrRChr b"strrchr" b"ppi", StrStr b"strstr" b"ppp", StrSpn b"strspn" b"lpp", StrCSpn b"strcspn" b"lpp",
    StrPBrk b"strpbrk" b"ppp", StrCpy b"strcpy" b"ppp", StrNCpy b"strncpy" b"pppl", StrCat b"strcat" b"ppp",
    StrDup b"strdup" b"pp", Abs b"abs" b"ii", LAbs b"labs" b"ll", LLAbs b"llabs" b"ll", IsDigit b"isdigit" b"ii",
    Printf b"printf" b"ip.", FPrintf b"fprintf" b"ipp.", SNPrintf b"snprintf" b"iplp.", Puts b"puts" b"ip",
    PutChar b"putchar" b"ii", FWrite b"fwrite" b"lpllp", FRead b"fread" b"lpllp",
    Sqrt b"sqrt" b"dd", SqrtF b"sqrtf" b"ff", FAbs b"fabs" b"dd", FAbsF b"fabsf" b"ff",
    Floor b"floor" b"dd", FloorF b"floorf" b"ff", Ceil b"ceil" b"dd", CeilF b"ceilf" b"ff",
    Trunc b"trunc" b"dd", TruncF b"truncf" b"ff", Pow b"pow" b"ddd", PowF b"powf" b"fff",
    Exp b"exp" b"dd", ExpF b"expf" b"ff", Exp2 b"exp2" b"dd", Log b"log" b"dd", LogF b"logf" b"ff",
    Log2 b"log2" b"dd", Log10 b"log10" b"dd", Sin b"sin" b"dd", SinF b"sinf" b"ff", Cos b"cos" b"dd",
    CosF b"cosf" b"ff", Tan b"tan" b"dd", ASin b"asin" b"dd", ACos b"acos" b"dd", ATan b"atan" b"dd",
    ATan2 b"atan2" b"ddd", FMod b"fmod" b"ddd", LdExp b"ldexp" b"ddi",
}

impl LibFunc {
    /// The library function that a global declares, if its name and type are those of one.
    pub fn of(cx: &Context, global: &Global) -> Option<Self> {
        if !matches!(global.kind, GlobalKind::Function { defined: false, .. }) {
            return None;
        }
        let (function, letters) = Self::from_name(&global.name)?;
        let signature = cx.signature(global.ty);
        let letter = |&ty: &Type| match ty {
            Type::VOID => b'v',
            Type::I32 => b'i',
            Type::I64 => b'l',
            Type::PTR => b'p',
            Type::FLOAT => b'f',
            Type::DOUBLE => b'd',
            _ => b'?',
        };
        let spelled = std::iter::once(&signature.result).chain(&signature.params).map(letter);
        spelled.chain(signature.variadic.then_some(b'.')).eq(letters.iter().copied()).then_some(function)
    }
}

/// The library function that `call` calls, unless the front end said to assume nothing of it.
pub fn library_call(f: &Function, cx: &Context, call: Value) -> Option<LibFunc> {
    let callee = cx.global(f.callee(call)?);
    let function = LibFunc::of(cx, callee)?;
    let own = f.own_attrs(cx, AttrSlot::Function);
    let is_withheld = |key: &str| {
        key == "no-builtins" || key.strip_prefix("no-builtin-").is_some_and(|name| name.as_bytes() == &*callee.name)
    };
    let usable = f.op(call).call_info()?.ty == callee.ty
        && !f.call_has(cx, call, AttrSlot::Function, Attr::NoBuiltin)
        && !own.strings().any(|(key, _)| is_withheld(key));
    usable.then_some(function)
}

/// Whether the call's `allockind` has `wanted`, or it is a C++ `new` or `delete` expression whose name starts so.
fn is_heap_call(f: &Function, cx: &Context, call: Value, wanted: &str, operators: [&[u8]; 2]) -> bool {
    let sets @ [site, _] = f.call_attrs(cx, call, AttrSlot::Function);
    let has_kind = |kinds: &str| kinds.trim_matches('"').split(',').any(|kind| kind == wanted);
    let is_operator = |name: &[u8]| operators.iter().any(|operator| name.starts_with(operator));
    sets.iter().any(|set| set.has(Attr::AllocKind) && set.argument(Attr::AllocKind).is_some_and(has_kind))
        || (site.has(Attr::Builtin) && f.callee(call).is_some_and(|callee| is_operator(&cx.global(callee).name)))
}

/// A call that gives fresh heap memory, and need not be made if that is not used.
pub fn is_removable_allocation(f: &Function, cx: &Context, call: Value) -> bool {
    is_heap_call(f, cx, call, "alloc", [b"_Znwm", b"_Znam"])
        || matches!(library_call(f, cx, call), Some(LibFunc::Malloc | LibFunc::Calloc))
}

/// A call that only frees its first argument.
pub fn is_deallocation(f: &Function, cx: &Context, call: Value) -> bool {
    is_heap_call(f, cx, call, "free", [b"_ZdlPv", b"_ZdaPv"]) || library_call(f, cx, call) == Some(LibFunc::Free)
}
