//! Carries out the plan of a call. `None` means that the block has ended, since the call does not return.

use super::Emitter;
use super::frames::Surroundings;
use super::values::Held;
use crate::flow::Constant;
use crate::inference::{Action, Cell, Fault, Plan};
use crate::types::{Type, TypeSet};
use planish::{Attribute, Conversion, Signature, Type as Ir, Value};

impl Emitter<'_, '_> {
    /// `results` includes the types of the result.
    pub(super) fn follow(
        &mut self,
        plan: &Plan,
        mut args: Vec<Held>,
        results: &TypeSet,
        around: Surroundings,
    ) -> Option<Held> {
        match *plan {
            Plan::Do(ref action) => self.act(action, &args, results, around),
            Plan::Spread { position, tuple, ref then } => {
                let fields = self.fields(&args[position], tuple)?;
                args.splice(position..=position, fields);
                self.follow(then, args, results, around)
            }
            Plan::Switch { position, ref cases } => {
                let (subject, mut merge) = (args[position].clone(), self.merge(results));
                let blocks = self.switch_on_type(&subject, &Vec::from_iter(cases.iter().map(|case| case.0.clone())));
                for ((types, plan), block) in cases.iter().zip(blocks) {
                    let Some(block) = block else { continue };
                    self.b.switch_to(block);
                    args[position] = self.narrowed(&subject, types)?;
                    let value = self.follow(plan, args.clone(), results, around);
                    self.bring(&mut merge, value);
                }
                self.merged(merge)
            }
        }
    }

    fn act(&mut self, action: &Action, args: &[Held], results: &TypeSet, around: Surroundings) -> Option<Held> {
        let truth = |value| Held::scalar(Type::BOOL, value);
        Some(match *action {
            Action::Invoke(id) => self.invoke(id, args, around)?,
            Action::Constant(ref constant) => self.constant(constant),
            Action::Constants(ty, ref constants) => {
                let values: Vec<Held> = constants.iter().map(|constant| self.constant(constant)).collect();
                self.construct(ty, &values)
            }
            Action::ResultType(id) => match self.unit.inference.result_type(id) {
                Some(ty) => Held::plain(ty, Vec::new()),
                None => self.refuse("an empty collection whose elements would always throw")?,
            },
            Action::Argument(ref types) => self.narrowed(&args[1], types)?,
            Action::Second => args[2].clone(),
            Action::HasType(ref types) => truth(self.has_type(&args[1], types)),
            Action::Identical => truth(self.identical(&args[1], &args[2])),
            Action::ChecksBounds => self.constant(&Constant::bool(!around.is_inside_inbounds)),

            Action::New(ty, first) => self.construct(ty, &args[first..]),
            Action::Field(ty, index) => self.field(&args[1], ty, index)?,
            Action::Fields(ty, tuple) => self.fields(&args[1], ty).map(|fields| self.construct(tuple, &fields))?,
            Action::NumberedField(ty) => {
                let number = self.only_part(&args[2]);
                self.numbered_field(&args[1], ty, number, results)?
            }
            Action::SetField(ty, index) => (self.set_field(&args[1], ty, index, &args[3]), Held::nothing()).1,
            Action::IsDefined(ty, Some(index)) => self.is_defined(&args[1], ty, index),
            Action::IsDefined(ty, None) => {
                let number = self.only_part(&args[2]);
                self.by_field_number(ty, number, results, |this, index| Some(this.is_defined(&args[1], ty, index)))?
            }
            Action::Address => Held::scalar(
                Type::INT,
                self.b.convert(Conversion::PointerToInt, self.b.object_address(args[1].parts[0]), Ir::I64),
            ),

            Action::NewMemory(ty) => {
                let args = [self.b.address_of(self.unit.descriptor(ty)), self.only_part(&args[2])];
                Held::boxed(ty, self.call_runtime("minijl_new_memory", Ir::REF, &args, &[]))
            }
            Action::Element(_) | Action::SetElement(_) | Action::IsAssigned(_) | Action::Byte => {
                let (memory, index) = (args[1].parts[0], self.only_part(&args[2]));
                match *action {
                    Action::Element(ty) => self.element(memory, ty, index)?,
                    Action::SetElement(ty) => (self.set_element(memory, ty, index, &args[3]), Held::nothing()).1,
                    Action::IsAssigned(ty) => truth(self.is_assigned(memory, ty, index)),
                    _ => Held::scalar(Type::UINT8, self.byte(memory, index)),
                }
            }
            Action::Length => Held::scalar(Type::INT, self.length(args[1].parts[0])),

            Action::Primitive(ref name, result) => {
                let operands = self.only_parts(&args[2..]);
                Held::scalar(result, self.primitive(name, self.scalar_kind(args[2].types[0]), &operands))
            }
            Action::Intrinsic(ref name, result) => {
                let operands = self.only_parts(&args[2..]);
                Held::scalar(result, self.b.intrinsic(&format!("llvm.{name}"), self.b.type_of(operands[0]), &operands))
            }
            Action::Convert { to, keeps_bits } => {
                let value = self.only_part(&args[2]);
                Held::scalar(
                    to,
                    self.convert_number(value, self.scalar_kind(args[2].types[0]), self.scalar_kind(to), keeps_bits),
                )
            }
            Action::Foreign { ref name, result, is_pure } => self.foreign(name, result, is_pure, &args[3..])?,

            Action::Throw => {
                let args = [self.boxed(&args[1]), self.site];
                self.leave_through("minijl_throw", &args)?
            }
            Action::Rethrow => {
                let exception = self.boxed(&args[1]);
                self.leave_through("minijl_rethrow", &[exception])?
            }
            Action::Caught => Held::boxed(
                self.unit.inference.contents(Cell::Thrown),
                self.call_runtime("minijl_caught", Ir::REF, &[], &[]),
            ),
            Action::Raise(fault, ref message) => self.raise(fault, message)?,
            Action::NoMethod(ref name) => self.no_method(name, &args[1..])?,
            Action::Refuse(ref what) | Action::Limit(ref what) => self.refuse(what)?,
            Action::RefuseWithText => self.leave_through("minijl_refuse", &[args[1].parts[0], self.site])?,
        })
    }

    fn only_parts(&mut self, values: &[Held]) -> Vec<Value> {
        values.iter().map(|value| self.only_part(value)).collect()
    }

    fn call_runtime(&mut self, name: &str, result: Ir, args: &[Value], attributes: &[Attribute]) -> Value {
        let (module, params): (_, Vec<Ir>) = (self.unit.module, args.iter().map(|&arg| self.b.type_of(arg)).collect());
        let declared = module.declare_function(name, &Signature::new(&params, result));
        let marked = declared.and_then(|symbol| {
            attributes.iter().try_for_each(|&attribute| module.mark(symbol, attribute)).map(|()| symbol)
        });
        self.b.call(self.unit.or_note(marked), args)
    }

    fn leave_through(&mut self, name: &str, args: &[Value]) -> Option<Held> {
        self.call_runtime(name, Ir::VOID, args, &[Attribute::NoReturn, Attribute::Cold]);
        self.b.unreachable();
        None
    }

    fn foreign(&mut self, name: &str, result: Type, is_pure: bool, args: &[Held]) -> Option<Held> {
        let args = self.only_parts(args);
        if result == Type::BOTTOM {
            return self.leave_through(name, &args);
        }
        let scalar = self.unit.stored_scalars(result).pop();
        let value =
            self.call_runtime(name, scalar.unwrap_or(Ir::VOID), &args, if is_pure { &[Attribute::Pure] } else { &[] });
        Some(self.stored(result, result.into(), Vec::from_iter(scalar.map(|_| value))))
    }

    fn string(&mut self, text: &str) -> Value {
        self.permanent(Type::STRING, Some(text.into()))
    }

    pub(super) fn refuse(&mut self, what: &str) -> Option<Held> {
        let what = self.string(what);
        self.leave_through("minijl_refuse", &[what, self.site])
    }

    pub(super) fn raise(&mut self, fault: Fault, message: &str) -> Option<Held> {
        let message = self.string(message);
        self.raise_with(fault, message)
    }

    fn raise_with(&mut self, fault: Fault, message: Value) -> Option<Held> {
        self.b.call(self.unit.function(self.unit.inference.raise), &[self.int(fault as usize), message, self.site]);
        self.b.unreachable();
        None
    }

    /// Goes on only if the condition holds.
    pub(super) fn require(&mut self, condition: Value, fault: Fault, message: &str) {
        let (holds, fails) = (self.b.block(), self.b.block());
        self.b.branch(condition, holds, fails);
        self.b.switch_to(fails);
        self.raise(fault, message);
        self.b.switch_to(holds);
    }

    fn no_method(&mut self, name: &str, args: &[Held]) -> Option<Held> {
        let (mut pieces, mut text) = (Vec::new(), format!("no method matching {name}("));
        for (index, arg) in args.iter().enumerate() {
            text += if index == 0 { "::" } else { ", ::" };
            if let Some(only) = arg.types.single() {
                text += &self.unit.inference.program.types.show(only);
            } else {
                let object = self.boxed(arg);
                pieces.extend([
                    self.string(&std::mem::take(&mut text)),
                    self.call_runtime("minijl_type_name", Ir::REF, &[object], &[]),
                ]);
            }
        }
        let end = self.string(&format!("{text})"));
        let message = pieces
            .into_iter()
            .rfold(end, |rest, piece| self.call_runtime("minijl_concatenate", Ir::REF, &[piece, rest], &[]));
        self.raise_with(Fault::Method, message)
    }
}
