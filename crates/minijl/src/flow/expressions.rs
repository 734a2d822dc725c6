//! Expressions.

use super::control::Destination;
use super::{Constant, Lowering, Op, Operand};
use crate::diagnostic::{Position, Result};
use crate::program::Header;
use crate::syntax::{Call, Clause, Expr, Kind, Literal, Name};

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Operand> {
        self.lower(expr, true)
    }

    pub(super) fn effect(&mut self, expr: &Expr) -> Result<()> {
        self.lower(expr, false).map(drop)
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Operand>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn lower(&mut self, expr: &Expr, is_wanted: bool) -> Result<Operand> {
        let (at, nothing) = (expr.at, |()| Operand::from(Constant::NOTHING));
        let truth = |value| Kind::Literal(Literal::Bool(value)).at(at);
        let mut merged = |lower: &dyn Fn(&mut Self, Destination) -> Result<()>| {
            let destination = is_wanted.then(|| self.draft().slot("value"));
            lower(self, destination)?;
            Ok(destination.map_or(Constant::NOTHING.into(), |slot| self.emit(Op::Load(slot), at)))
        };
        match &expr.kind {
            Kind::If(test, then, otherwise) => {
                merged(&|this, into| this.choice(test, [Some(then), otherwise.as_deref()], into))
            }
            Kind::And(test, rest) => merged(&|this, into| this.choice(test, [Some(rest), Some(&truth(false))], into)),
            Kind::Or(test, rest) => merged(&|this, into| this.choice(test, [Some(&truth(true)), Some(rest)], into)),
            Kind::Chain(first, links) => merged(&|this, into| this.chain(first, links, into)),
            Kind::Let(bindings, body) => merged(&|this, into| this.let_block(bindings, body, into)),
            Kind::Try(parts) => merged(&|this, into| this.attempt(parts, into, at)),
            Kind::Block(statements) => {
                let Some((last, earlier)) = statements.split_last() else { return Ok(nothing(())) };
                earlier.iter().try_for_each(|statement| self.effect(statement))?;
                self.lower(last, is_wanted)
            }
            Kind::While(test, body) => self.while_loop(test, body).map(nothing),
            Kind::For(iterations, body) => self.for_loop(iterations, body, false).map(nothing),
            Kind::Return(value) => self.return_value(value.as_deref(), at).map(nothing),
            Kind::Break | Kind::Continue => self.jump_in_loop(matches!(expr.kind, Kind::Break), at).map(nothing),

            Kind::Literal(literal) => Ok(Constant::from(literal).into()),
            Kind::Name(name) if ["begin", "end"].contains(&&**name) => self.limit_of_index(name, at),
            Kind::Name(name) => self.read(name, at),
            Kind::Library(name) => self.program.in_library(name, at).map(|binding| self.read_binding(binding, at)),
            Kind::Call(call) => self.call_expression(call, at),
            Kind::Broadcast(call) if call.keywords.is_empty() => self.value(&Expr::library_call(
                "broadcast",
                [vec![call.callee.clone()], call.args.clone()].concat(),
                at,
            )),
            Kind::Broadcast(_) => Err(at.unsupported("broadcasting with keywords after `;`")),
            Kind::Index(collection, indices) => {
                let collection = self.value(collection)?;
                let indices = self.indices(&collection, indices)?;
                Ok(self.call([vec![self.library("getindex"), collection], indices].concat(), at))
            }
            Kind::Field(object, name) if object.as_name().is_some_and(|name| &**name == "GC") && &**name == "gc" => {
                Ok(self.library("_gc"))
            }
            Kind::Field(object, name) => self
                .value(object)
                .map(|object| self.call_library("getfield", [object, Constant::symbol(name).into()], at)),
            Kind::Apply(..) | Kind::Where(..)
                if self.is_static(expr)
                    && let Ok(ty) = self.program.type_expression(expr, &[]) =>
            {
                Ok(self.type_value(ty))
            }
            Kind::Apply(head, params) => {
                self.value(&Expr::library_call("_apply_type", [vec![(**head).clone()], params.clone()].concat(), at))
            }
            Kind::Tuple(items) => self.tuple(items, at),
            Kind::Generator(body, clauses) => self.value(&generator(body, clauses)),
            Kind::Typed(Some(value), ty) => {
                let args = [self.value(value)?, self.value(ty)?];
                Ok(self.call_library("typeassert", args, at))
            }
            Kind::Lambda(params, body) => self.closure(Header::anonymous(params, at)?, body),
            Kind::Function(signature, body) => self.local_function(signature, body),
            Kind::Macro(name, args) => self.expand(name, args, is_wanted, at),

            Kind::Assign(target, source) => self.assignment(target, source, is_wanted),
            Kind::Update(operator, target, source) => self.update(operator, target, source),
            Kind::Local(declared) | Kind::Global(declared) => self.declaration(declared),

            Kind::Where(..) | Kind::Below(_) => Err(at.unsupported("`where` or `<:` in a type that is computed")),
            Kind::Splat(_) => Err(at.unsupported("`...` outside the arguments of a call")),
            Kind::Typed(None, _) => Err(at.error("`::` needs a value on its left")),
            Kind::Struct { .. } | Kind::Abstract(_) | Kind::Const(_) | Kind::Import(_) => {
                Err(at.error("this can stand only at the top level"))
            }
        }
    }

    /// Whether a type expression names no local variable.
    pub(super) fn is_static(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Name(name) => self.find(name).is_none(),
            Kind::Where(inner, _) | Kind::Below(inner) => self.is_static(inner),
            _ => expr.children_in_scope().into_iter().all(|child| self.is_static(child)),
        }
    }

    pub(super) fn indices(&mut self, collection: &Operand, indices: &[Expr]) -> Result<Vec<Operand>> {
        let lower = |(dimension, index)| {
            self.draft().indexing.push((collection.clone(), (indices.len() > 1).then_some(dimension)));
            self.value(index).inspect(|_| _ = self.draft().indexing.pop())
        };
        (1..).zip(indices).map(lower).collect()
    }

    fn limit_of_index(&mut self, which: &str, at: Position) -> Result<Operand> {
        let innermost = self.draft().indexing.last().cloned();
        let (collection, dimension) =
            innermost.ok_or_else(|| at.unsupported(format_args!("`{which}` as an index here")))?;
        let function = self.library(if which == "end" { "lastindex" } else { "firstindex" });
        Ok(self.call(
            [function, collection].into_iter().chain(dimension.map(|index| Constant::int(index).into())).collect(),
            at,
        ))
    }

    fn tuple(&mut self, items: &[Expr], at: Position) -> Result<Operand> {
        if !items.iter().any(|item| matches!(item.kind, Kind::Assign(..))) {
            return self.value(&Expr::library_call("tuple", items.to_vec(), at));
        }
        let (names, values) = self.keywords(items.iter())?;
        let family = self.program.types.named_tuple(&names);
        let ty = self.program.types.named(family, &[]);
        let args = [vec![self.library("_record"), self.type_value(ty)], values].concat();
        Ok(self.call(args, at))
    }

    fn keywords<'e>(&mut self, items: impl Iterator<Item = &'e Expr>) -> Result<(Vec<Name>, Vec<Operand>)> {
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for item in items {
            let (name, value) =
                if let Kind::Assign(name, value) = &item.kind { (&**name, &**value) } else { (item, item) };
            let name = name.as_name().ok_or_else(|| item.at.unsupported("a keyword other than `name = value`"))?;
            if names.contains(name) {
                return Err(item.at.error(format!("`{name}` is given twice")));
            }
            names.push(name.clone());
            values.push(self.value(value)?);
        }
        Ok((names, values))
    }

    fn call_expression(&mut self, call: &Call, at: Position) -> Result<Operand> {
        let is_free = |name: &str| call.callee.as_name().is_some_and(|own| &**own == name) && self.find(name).is_none();
        match (&call.args[..], self.open.last().and_then(|draft| draft.caught.last())) {
            _ if call.calls_new() && self.constructs.is_some() => return self.construct(call, at),
            ([], Some(exception)) if is_free("rethrow") => {
                return Ok(self.call_library("_rethrow", [exception.clone()], at));
            }
            ([_, Expr { kind: Kind::Literal(Literal::Int(power)), .. }], _) if is_free("^") && *power <= 3 => {
                let function = if *power < 0 { "_negative_literal_power" } else { "_literal_power" };
                return self.value(&Expr::library_call(
                    function,
                    [vec![call.callee.clone()], call.args.clone()].concat(),
                    at,
                ));
            }
            _ => {}
        }
        let (named, positional): (Vec<&Expr>, Vec<&Expr>) =
            call.args.iter().partition(|arg| matches!(arg.kind, Kind::Assign(..)));
        let (mut args, mut splats) = (vec![self.value(&call.callee)?], Vec::new());
        for arg in positional {
            let spread = if let Kind::Splat(inner) = &arg.kind { Some(&**inner) } else { None };
            splats.extend(spread.map(|_| args.len()));
            args.push(self.value(spread.unwrap_or(arg))?);
        }
        let (keywords, values) = self.keywords(named.into_iter().chain(&call.keywords))?;
        if !splats.is_empty() && keywords.is_empty() && !at.is_in_library() {
            // The compiler spreads only tuples, and leaves other collections to the library.
            for position in (1..args.len()).filter(|position| !splats.contains(position)) {
                args[position] = self.call_library("tuple", [args[position].clone()], at);
            }
            return Ok(self.call([vec![self.library("_splat")], args].concat(), at));
        }
        Ok(self.emit(Op::Call { args: [args, values].concat(), splats, keywords }, at))
    }

    /// `new(args...)`
    fn construct(&mut self, call: &Call, at: Position) -> Result<Operand> {
        let mut ty = self.type_value(self.constructs.expect("this is in a struct"));
        if let Kind::Apply(_, params) = &call.callee.kind {
            let args = [vec![self.library("_apply_type"), ty], self.values(params)?].concat();
            ty = self.call(args, at);
        }
        let mut args = vec![self.library("_new"), ty.clone()];
        for (index, value) in (1..).zip(self.values(&call.args)?) {
            let field = self.call_library("fieldtype", [ty.clone(), Constant::int(index).into()], at);
            args.push(self.call_library("convert", [field, value], at));
        }
        Ok(self.call(args, at))
    }
}

/// The lazy iterator that a generator stands for.
fn generator(body: &Expr, clauses: &[Clause]) -> Expr {
    let (at, Clause { iterations, filter }) = (body.at, &clauses[0]);
    let (targets, sources): (Vec<Expr>, Vec<Expr>) =
        iterations.iter().map(|each| (each.target.clone(), each.source.clone())).unzip();
    let (target, mut source) = match iterations.len() {
        1 => (targets[0].clone(), sources[0].clone()),
        _ => (Kind::Tuple(targets).at(at), Expr::library_call("_product", sources, at)),
    };
    let lambda = |body: Expr| Kind::Lambda(vec![target.clone()], body.into()).at(at);
    if let Some(filter) = filter {
        source = Expr::library_call("_Filter", vec![lambda(filter.clone()), source], at);
    }
    match &clauses[1..] {
        [] => Expr::library_call("Generator", vec![lambda(body.clone()), source], at),
        inner => {
            let groups = Expr::library_call("Generator", vec![lambda(generator(body, inner)), source], at);
            Expr::library_call("_Flatten", vec![groups], at)
        }
    }
}
