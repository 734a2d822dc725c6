//! What a function takes and gives, and how that is spelled in IR.

use crate::Type;
use crate::c_abi::{CType, Classifier, Passing};
use crate::handles::{Checked, Stamp};
use planish_ir as ir;
use planish_ir::{Attr, AttrList, AttrSet, CallConv};

/// What a function takes and gives, and by which convention.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature(Shape);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Shape {
    Plain { params: Vec<Type>, result: Type, managed: bool },
    C { params: Vec<CType>, result: CType, variadic: bool },
}

impl Signature {
    /// For calls within your language. With only pointers, references, floats, `BOOL`, `I32` and `I64`, it is also C's
    /// convention; for the rest use [`Signature::c`].
    pub fn new(params: &[Type], result: Type) -> Self {
        Self(Shape::Plain { params: params.to_vec(), result, managed: false })
    }

    /// For a function that uses the collector. Calls pass the running task in a register, unseen, where other
    /// functions must ask the [`Runtime`](crate::Runtime) for it. Only built code can call such a function.
    pub fn managed(params: &[Type], result: Type) -> Self {
        Self(Shape::Plain { params: params.to_vec(), result, managed: true })
    }

    /// A C function, for System V x86-64 or AAPCS64. You pass and get each struct as one value, of the type that
    /// [`Module::c_type`](crate::Module::c_type) gives.
    pub fn c(params: &[CType], result: CType) -> Self {
        Self(Shape::C { params: params.to_vec(), result, variadic: false })
    }

    /// A C function whose parameters end in `...`.
    pub fn c_variadic(params: &[CType], result: CType) -> Self {
        Self(Shape::C { params: params.to_vec(), result, variadic: true })
    }

    pub(crate) fn lower(&self, cx: &ir::Context, module: Stamp) -> Checked<Lowered> {
        self.lower_call(cx, module, &[])
    }

    /// `extra` are the variadic arguments, already promoted.
    pub(crate) fn lower_call(&self, cx: &ir::Context, module: Stamp, extra: &[CType]) -> Checked<Lowered> {
        let (mut params, result, fixed, variadic, managed);
        match &self.0 {
            Shape::Plain { params: types, result: ty, managed: is_managed } => {
                let plain = |ty: ir::Type| (ty, Passing::Direct((ty == ir::Type::I1).then_some(Attr::ZeroExt)));
                params = types.iter().map(|ty| ty.open_sized(module, cx).map(plain)).collect::<Checked<Vec<_>>>()?;
                result = plain(if *ty == Type::VOID { ir::Type::VOID } else { ty.open_sized(module, cx)? });
                (fixed, variadic, managed) = (types.len(), false, *is_managed);
            }
            Shape::C { params: types, result: ty, variadic: is_variadic } => {
                let mut classifier = Classifier::new(cx)?;
                (result, params) = (classifier.result(ty)?, Vec::new());
                for ty in types.iter().chain(extra) {
                    params.push(classifier.argument(ty)?);
                }
                (fixed, variadic, managed) = (types.len(), *is_variadic, false);
            }
        }
        let mut spelled: Vec<(ir::Type, AttrSet)> = Vec::new();
        spelled.extend(managed.then(|| (ir::Type::PTR, AttrSet::of(&[Attr::NonNull, Attr::SwiftSelf]))));
        let (returned, result_attrs) = match &result.1 {
            Passing::Direct(extension) => (result.0, AttrSet::of(extension.as_slice())),
            Passing::Pieces(pieces) if pieces.len() == 1 => (pieces[0], AttrSet::default()),
            Passing::Pieces(pieces) => (cx.struct_type(pieces), AttrSet::default()),
            Passing::OnStack | Passing::ByAddress => {
                spelled.push(pointer_to(result.0, Attr::StructRet, cx.align_of(result.0)));
                (ir::Type::VOID, AttrSet::default())
            }
        };
        let mut named = spelled.len();
        for (index, (ty, passing)) in params.iter().enumerate() {
            match passing {
                Passing::Direct(extension) => spelled.push((*ty, AttrSet::of(extension.as_slice()))),
                Passing::Pieces(pieces) => spelled.extend(pieces.iter().map(|&piece| (piece, piece_attrs(cx, piece)))),
                Passing::OnStack => spelled.push(pointer_to(*ty, Attr::ByVal, ir::Align::of(8))),
                Passing::ByAddress => spelled.push((ir::Type::PTR, AttrSet::default())),
            }
            named = if index < fixed { spelled.len() } else { named };
        }
        let (types, sets): (Vec<_>, Vec<_>) = spelled.into_iter().unzip();
        let attrs = cx.intern_attr_list(AttrList {
            conv: if managed { CallConv::SWIFT } else { CallConv::C },
            result: cx.intern_attr_set(result_attrs),
            params: sets.into_iter().map(|set| cx.intern_attr_set(set)).collect(),
            ..AttrList::default()
        });
        let is_c = matches!(self.0, Shape::C { .. });
        Ok(Lowered { ty: cx.function_type(returned, &types[..named], variadic), attrs, managed, is_c, params, result })
    }
}

fn pointer_to(ty: ir::Type, attr: Attr, align: ir::Align) -> (ir::Type, AttrSet) {
    let mut set = AttrSet::of(&[attr]);
    (set.pointee, set.align) = (Some(ty), Some(align));
    (ir::Type::PTR, set)
}

/// AAPCS64 gives a struct of floats that misses the registers a whole number of 8-byte slots.
fn piece_attrs(cx: &ir::Context, piece: ir::Type) -> AttrSet {
    let mut set = AttrSet::default();
    if cx.as_array(piece).is_some_and(|(element, _)| element.is_float()) {
        set.add_with_argument(Attr::AlignStack, "8");
    }
    set
}

/// A signature as IR spells it.
pub(crate) struct Lowered {
    pub ty: ir::Type,
    pub attrs: ir::AttrListId,
    /// The first parameter is the task's list of frames.
    pub managed: bool,
    pub is_c: bool,
    /// The type that the front end sees, and how it travels.
    pub params: Vec<(ir::Type, Passing)>,
    pub result: (ir::Type, Passing),
}

impl Lowered {
    /// For a function that has no `Signature`, because it was parsed or a pass calls it.
    pub fn as_spelled(cx: &ir::Context, global: &ir::Global) -> Self {
        let (signature, direct) = (cx.signature(global.ty), |ty: ir::Type| (ty, Passing::Direct(None)));
        let attrs = cx.edit_attrs(global.attrs, ir::AttrSlot::Function, |set| *set = AttrSet::default());
        let params = signature.params.iter().copied().map(direct).collect();
        Self { ty: global.ty, attrs, managed: false, is_c: false, params, result: direct(signature.result) }
    }
}
