//! Declaring and defining a module's functions.

use super::Module;
use crate::handles::{Checked, require};
use crate::{Builder, Error, Signature, Symbol};
use planish_ir as ir;
use planish_ir::{Attr, AttrSlot, Linkage, MemoryEffects, ModRef};

/// What a front end knows, or wants, of a symbol. All but the first are for functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attribute {
    /// Only this module uses it, so it may be changed or dropped. Define the symbol first.
    Internal,
    /// Every call is inlined, at any level.
    AlwaysInline,
    /// No call is inlined.
    NoInline,
    /// It is seldom called.
    Cold,
    /// It never returns, though it may throw.
    NoReturn,
    /// It returns, and writes no memory. A call is no safepoint.
    ReadOnly,
    /// It returns, and its result depends on its arguments alone. A call is no safepoint.
    Pure,
}

pub(crate) fn check_name(name: &str) -> Checked<()> {
    require!(!name.is_empty() && !name.contains('\0'), "a symbol needs a name without zero bytes");
    require!(!name.starts_with("llvm.") && !name.starts_with("julia."), "`{name:.80}` is the name of an intrinsic");
    Ok(())
}

impl Module {
    /// Declares a function. Unless [`Module::define`] gives it a body, the linker or the JIT must find it. Declaring
    /// it again with the same signature gives the same symbol.
    pub fn declare_function(&self, name: &str, signature: &Signature) -> Result<Symbol, Error> {
        self.checked(|cx| {
            check_name(name)?;
            let (lowered, signatures) =
                (signature.lower(cx, self.facts.stamp)?, &mut *self.facts.signatures.borrow_mut());
            let id = match cx.find_global(name) {
                Some(id) => {
                    let (global, conv) = (cx.global(id), cx.attr_list(lowered.attrs).conv);
                    let fits =
                        global.is_function() && global.ty == lowered.ty && cx.attr_list(global.attrs).conv == conv;
                    let agrees = signatures.get(&id).is_none_or(|known| known == signature);
                    require!(fits && agrees, "@{name} is already declared, with another type");
                    id
                }
                None => cx.add_global(ir::Global::function(name, lowered.ty, lowered.attrs)),
            };
            signatures.insert(id, signature.clone());
            Ok(Symbol::new(self.facts.stamp, id))
        })
    }

    /// Starts the body of a declared function. The module changes only when [`Builder::finish`] succeeds.
    pub fn define(&self, function: Symbol) -> Result<Builder<'_>, Error> {
        let id = self.checked(|cx| {
            let id = function.resolve(self.facts.stamp, cx)?;
            check_definable(cx.global(id))?;
            Ok(id)
        })?;
        Builder::for_definition(self, id).map_err(Error::new)
    }

    /// The symbol with this name.
    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        Some(Symbol::new(self.facts.stamp, self.ir.borrow().cx.find_global(name)?))
    }

    /// The functions that have a body, in order of declaration.
    pub fn functions(&self) -> Vec<Symbol> {
        self.ir.borrow().functions().map(|body| Symbol::new(self.facts.stamp, body.id())).collect()
    }

    /// Adds an attribute to a symbol.
    pub fn mark(&self, symbol: Symbol, attribute: Attribute) -> Result<(), Error> {
        self.checked(|cx| {
            let id = symbol.resolve(self.facts.stamp, cx)?;
            let (before, name) = (cx.global(id).clone(), cx.global(id).display_name().into_owned());
            let returns = [Attr::NoUnwind, Attr::WillReturn];
            let (flags, memory): (&[Attr], _) = match attribute {
                Attribute::Internal => {
                    require!(!before.is_declaration(), "@{name} must be defined before it is made internal");
                    let global = cx.global_mut(id);
                    (global.linkage, global.visibility) = (Linkage::Internal, ir::Visibility::Default);
                    return Ok(());
                }
                Attribute::AlwaysInline => (&[Attr::AlwaysInline], MemoryEffects::UNKNOWN),
                Attribute::NoInline => (&[Attr::NoInline], MemoryEffects::UNKNOWN),
                Attribute::Cold => (&[Attr::Cold], MemoryEffects::UNKNOWN),
                Attribute::NoReturn => (&[Attr::NoReturn], MemoryEffects::UNKNOWN),
                Attribute::ReadOnly => (&returns, MemoryEffects::everywhere(ModRef::READ)),
                Attribute::Pure => (&returns, MemoryEffects::NONE),
            };
            require!(before.is_function(), "@{name} is not a function");
            cx.global_mut(id).attrs = cx.edit_attrs(before.attrs, AttrSlot::Function, |set| {
                flags.iter().for_each(|&flag| set.add(flag));
                set.memory = set.memory & memory;
            });
            ir::check_global(cx, id).map_err(|message| {
                *cx.global_mut(id) = before;
                format!("@{name}: {message}")
            })
        })
    }

    /// Takes a verified body.
    pub(crate) fn adopt(&self, body: ir::Function) -> Result<(), Error> {
        self.checked(|cx| check_definable(cx.global(body.id())))?;
        let (module, id) = (&mut *self.ir.borrow_mut(), body.id());
        module.cx.global_mut(id).linkage = Linkage::External;
        module.set_body(Box::new(body));
        Ok(())
    }
}

fn check_definable(global: &ir::Global) -> Checked<()> {
    let name = global.display_name();
    require!(global.is_function() && global.intrinsic.is_none(), "@{name} is not a function that can have a body");
    require!(global.is_declaration(), "@{name} is already defined");
    Ok(())
}
