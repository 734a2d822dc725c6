//! Declarations of types, and the constructors that come with them.

use super::definitions::Item;
use super::type_expressions::bounded_name;
use super::{Inlining, Program};
use crate::diagnostic::Result;
use crate::flow::Constant;
use crate::syntax::{Expr, Kind, Name};
use crate::types::{Declaration, Form, Nature, Type};

/// `Name{params...} <: parent`
struct TypeHeader<'a> {
    name: &'a Expr,
    params: &'a [Expr],
    parent: Option<&'a Expr>,
}

impl<'a> TypeHeader<'a> {
    fn of(header: &'a Expr) -> Self {
        let (own, parent) = header.operands_of("<:").map_or((header, None), |sides| (&sides[0], sides.get(1)));
        match &own.kind {
            Kind::Apply(name, params) => Self { name, params, parent },
            _ => Self { name: own, params: &[], parent },
        }
    }
}

impl Program {
    /// Gives the type, and its variables.
    fn declare_type(&mut self, header: &TypeHeader, nature: Nature) -> Result<(Type, Vec<(Name, Type)>)> {
        let at = header.name.at;
        let name = header.name.as_name().ok_or_else(|| at.error("expected the name of a type"))?;
        let (variables, bounds) = self.type_variables(header.params)?;
        let declaration =
            Declaration { bounds, is_in_library: at.is_in_library(), ..Declaration::new(name, nature, Type::ANY) };
        let ty = self.types.declare(declaration);
        let parent = header.parent.map_or(Ok(Type::ANY), |parent| self.type_expression(parent, &variables))?;
        let Some(Declaration { nature: Nature::Abstract, .. }) = self.types.declaration(parent) else {
            return Err(
                at.error(format!("`{}` is not an abstract type, so it can have no subtypes", self.types.show(parent)))
            );
        };
        let (family, value) = (self.types.family(ty).expect("it was declared"), self.types.type_of_type(ty));
        self.types[family].parent = parent;
        self.bind_constant(name, Constant::Singleton(value), at).map(|()| (ty, variables))
    }

    pub(super) fn define_abstract(&mut self, header: &Expr) -> Result<Type> {
        self.declare_type(&TypeHeader::of(header), Nature::Abstract).map(|declared| declared.0)
    }

    pub(super) fn define_struct(
        &mut self,
        mutable: bool,
        header: &Expr,
        members: Vec<Expr>,
        items: &mut Vec<Item>,
    ) -> Result<Type> {
        let header = TypeHeader::of(header);
        let (ty, variables) = self.declare_type(&header, if mutable { Nature::Mutable } else { Nature::Immutable })?;
        let (family, first_item) = (self.types.family(ty).expect("it was declared"), items.len());
        let (mut annotations, mut fewest) = (Vec::new(), usize::MAX);
        for mut member in members {
            let mut inlining = Inlining::BySize;
            if let Kind::Macro(name, args) = &mut member.kind
                && let (Some(hint), 1) = (Inlining::of_macro(name), args.len())
            {
                (inlining, member) = (hint, args.remove(0));
            }
            if let Kind::Const(field) = member.kind {
                self.types[family].constant_fields.push(annotations.len());
                member = *field;
            }
            let (name, annotation) = match member.kind {
                Kind::Literal(_) => continue,
                Kind::Function(signature, body) => {
                    fewest = fewest.min(body.fewest_arguments_of_new());
                    items.push(Item::Method {
                        signature: *signature,
                        body: *body,
                        inlining,
                        constructs: Some(ty),
                        specializes: true,
                    });
                    continue;
                }
                Kind::Name(name) => (name, None),
                Kind::Typed(Some(ref name), ref annotation) if let Some(name) = name.as_name() => {
                    (name.clone(), Some((**annotation).clone()))
                }
                _ => return Err(member.at.error("expected a field or a constructor")),
            };
            if self.types.field_index(ty, &name).is_some() {
                return Err(member.at.error(format!("there is already a field `{name}`")));
            }
            let field =
                annotation.as_ref().map_or(Ok(Type::ANY), |annotation| self.type_expression(annotation, &variables))?;
            self.types[family].fields.push((name, field));
            annotations.push(annotation);
        }
        // Such a type cannot be laid out in place.
        let is_own = |_, form: &Form| matches!(form, Form::Named(other, _) if *other == family);
        if fewest < annotations.len()
            || self.types[family].fields.iter().any(|field| self.types.mentions(field.1, &is_own))
        {
            self.types[family].first_optional_field = fewest.min(annotations.len());
        }
        if items.len() == first_item {
            let binds_all = variables.iter().all(|variable| {
                self.types[family]
                    .fields
                    .iter()
                    .any(|field| self.types.mentions(field.1, &|part, _| part == variable.1))
            });
            items.extend(default_constructors(&header, &annotations, binds_all, ty)?);
        }
        Ok(ty)
    }
}

/// One that converts its arguments, and one that takes the fields' types and finds the parameters from them.
fn default_constructors(
    header: &TypeHeader,
    annotations: &[Option<Expr>],
    binds_all: bool,
    ty: Type,
) -> Result<Vec<Item>> {
    let at = header.name.at;
    let names: Vec<Expr> = (0..annotations.len()).map(|index| Expr::name(&format!("#{index}"), at)).collect();
    let typed = names.iter().zip(annotations).map(|(name, annotation)| match annotation {
        Some(annotation) => Kind::Typed(Some(name.clone().into()), annotation.clone().into()).at(at),
        None => name.clone(),
    });
    let variables =
        header.params.iter().map(|param| Ok(Expr::name(bounded_name(param)?.0, at))).collect::<Result<Vec<_>>>()?;
    let applied =
        |head: Expr| if variables.is_empty() { head } else { Kind::Apply(head.into(), variables.clone()).at(at) };
    let constructor = |callee: Expr, params: Vec<Expr>| Item::Method {
        signature: Kind::Where(Expr::call(callee, params).into(), header.params.to_vec()).at(at),
        body: Expr::call(applied(Expr::name("new", at)), names.clone()),
        inlining: Inlining::BySize,
        constructs: Some(ty),
        specializes: false,
    };
    let converting = constructor(applied(header.name.clone()), names.clone());
    Ok([converting].into_iter().chain(binds_all.then(|| constructor(header.name.clone(), typed.collect()))).collect())
}

impl Expr {
    fn fewest_arguments_of_new(&self) -> usize {
        let inner = match &self.kind {
            Kind::For(_, body) | Kind::While(_, body) | Kind::Let(_, body) | Kind::Lambda(_, body) => vec![&**body],
            Kind::Try(parts) => [&parts.body].into_iter().chain(&parts.handler).collect(),
            _ => self.children_in_scope(),
        };
        let own = match &self.kind {
            Kind::Call(call) if call.calls_new() => call.args.len(),
            _ => usize::MAX,
        };
        inner.into_iter().map(Self::fewest_arguments_of_new).fold(own, usize::min)
    }
}
