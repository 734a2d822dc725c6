//! Subtyping, and matching arguments against the patterns of a method.

use super::{Form, Type, Types};

/// What a match has learned of each variable.
#[derive(Clone, Default)]
struct Bindings {
    /// From parameters, which must be equal.
    exact: Vec<(u32, Type)>,
    /// From arguments and tuple fields, which may be subtypes of an exact value, and must else be equal.
    below: Vec<(u32, Type)>,
}

impl Types {
    pub fn is_subtype(&mut self, ty: Type, of: Type) -> bool {
        self.is_below(ty, of, &mut Bindings::default())
    }

    /// The values of the variables, which have these bounds, if each type fits its pattern.
    pub fn bind(
        &mut self,
        pairs: impl IntoIterator<Item = (Type, Type)>,
        bounds: &[Type],
    ) -> Option<Vec<Option<Type>>> {
        let mut found = Bindings::default();
        pairs.into_iter().all(|(ty, pattern)| self.is_below(ty, pattern, &mut found)).then_some(())?;
        let mut values = vec![None; bounds.len()];
        // A bound may mention earlier variables, and so bind them.
        for (index, &bound) in bounds.iter().enumerate().rev() {
            let of_this = |list: &[(u32, Type)]| -> Vec<Type> {
                list.iter().filter(|entry| entry.0 as usize == index).map(|entry| entry.1).collect()
            };
            let (exact, below) = (of_this(&found.exact), of_this(&found.below));
            let below: Vec<Type> =
                if exact.is_empty() { below.into_iter().map(|ty| self.widened(ty)).collect() } else { below };
            let Some(&value) = exact.first().or(below.first()) else { continue };
            let fits = exact.iter().all(|&other| other == value)
                && below.iter().all(|&other| other == value || (!exact.is_empty() && self.is_subtype(other, value)));
            (fits && self.is_below(value, bound, &mut found)).then_some(())?;
            values[index] = Some(value);
        }
        Some(values)
    }

    /// What `typeof` gives for a value of this type.
    pub fn widened(&self, ty: Type) -> Type {
        if self.as_type_value(ty).is_some() { Type::TYPE } else { ty }
    }

    fn is_below(&mut self, ty: Type, pattern: Type, found: &mut Bindings) -> bool {
        if pattern == Type::ANY || (ty == pattern && !self.has_variables(ty)) {
            return true;
        }
        match (self.form(ty).clone(), self.form(pattern).clone()) {
            (_, Form::Variable(index)) => (found.below.push((index, ty)), true).1,
            (Form::Union(members), _) => members.iter().all(|&member| self.is_below(member, pattern, found)),
            (Form::Below(bound), _) => self.is_below(bound, pattern, found),
            (_, Form::Below(bound)) => self.is_below(ty, bound, found),
            (_, Form::Union(members)) => {
                let (open, closed): (Vec<Type>, Vec<Type>) =
                    members.iter().partition(|&&member| self.has_variables(member));
                closed.into_iter().chain(open).any(|member| {
                    let mut trial = found.clone();
                    self.is_below(ty, member, &mut trial).then(|| *found = trial).is_some()
                })
            }
            (Form::Tuple(items), Form::Tuple(wanted)) => {
                items.len() == wanted.len()
                    && items.iter().zip(&*wanted).all(|(&item, &wanted)| self.is_below(item, wanted, found))
            }
            (Form::Tuple(items), Form::Named(family, params)) if family == Type::NTUPLE.as_built_in() => {
                let count = self.intern(Form::Number(items.len() as i64));
                params.first().is_none_or(|&wanted| self.is_same(count, wanted, found))
                    && params.get(1).is_none_or(|&wanted| items.iter().all(|&item| self.is_below(item, wanted, found)))
            }
            (Form::Named(family, _), Form::Named(wanted, _)) if family == wanted => {
                self.have_same_params(ty, pattern, found)
            }
            (Form::Named(..) | Form::Tuple(_), Form::Named(..)) if ty != Type::ANY => {
                let parent = self.parent(ty);
                self.is_below(parent, pattern, found)
            }
            _ => false,
        }
    }

    fn have_same_params(&mut self, ty: Type, pattern: Type, found: &mut Bindings) -> bool {
        let (params, wanted, free) =
            (self.params(ty).to_vec(), self.params(pattern).to_vec(), self.intern(Form::Below(Type::ANY)));
        wanted
            .iter()
            .enumerate()
            .all(|(index, &wanted)| self.is_same(params.get(index).copied().unwrap_or(free), wanted, found))
    }

    /// For a parameter, which is invariant.
    fn is_same(&mut self, ty: Type, pattern: Type, found: &mut Bindings) -> bool {
        match (self.form(ty).clone(), self.form(pattern).clone()) {
            (_, Form::Below(bound)) => self.is_below(ty, bound, found),
            (Form::Below(_), _) => false,
            _ if !self.has_variables(pattern) => ty == pattern,
            (_, Form::Variable(index)) => (found.exact.push((index, ty)), true).1,
            (Form::Named(family, params), Form::Named(wanted, patterns)) => {
                family == wanted && params.len() == patterns.len() && self.have_same_params(ty, pattern, found)
            }
            (Form::Tuple(items), Form::Tuple(wanted)) => {
                items.len() == wanted.len()
                    && items.iter().zip(&*wanted).all(|(&item, &wanted)| self.is_same(item, wanted, found))
            }
            (_, Form::Union(wanted)) => {
                let members = if let Form::Union(members) = self.form(ty) { members.to_vec() } else { vec![ty] };
                let (open, closed): (Vec<Type>, Vec<Type>) =
                    wanted.iter().partition(|&&member| self.has_variables(member));
                let rest = self.union(members.iter().copied().filter(|member| !closed.contains(member)).collect());
                open.len() == 1
                    && closed.iter().all(|member| members.contains(member))
                    && self.is_same(rest, open[0], found)
            }
            _ => false,
        }
    }

    /// The pattern with each variable replaced by its bound, which includes all that the pattern matches.
    pub fn loosened(&mut self, pattern: Type, bounds: &[Type]) -> Type {
        let mut values = Vec::new();
        for &bound in bounds {
            let bound = self.substitute(bound, &values);
            values.push(self.intern(Form::Below(self.upper_bound(bound))));
        }
        let loose = self.substitute(pattern, &values);
        self.upper_bound(loose)
    }

    /// Whether the fields that a tuple has erased decide if it fits the pattern.
    pub fn is_undecided(&mut self, ty: Type, pattern: Type) -> bool {
        self.is_tuple(ty) && self.mentions(ty, &|part, _| part == Type::ERASED) && !self.is_subtype(ty, pattern) && {
            let best = self.with_erased_as_bottom(ty);
            self.is_subtype(best, pattern)
        }
    }

    fn with_erased_as_bottom(&mut self, ty: Type) -> Type {
        match self.form(ty).clone() {
            Form::Erased => Type::BOTTOM,
            Form::Tuple(items) => {
                let items: Vec<Type> = items.iter().map(|&item| self.with_erased_as_bottom(item)).collect();
                self.tuple(&items)
            }
            _ => ty,
        }
    }

    /// Julia's `typejoin`: the nearest common ancestor. `join_fields` joins the fields of tuples.
    pub fn join(&mut self, first: Type, second: Type, join_fields: fn(&mut Self, Type, Type) -> Type) -> Type {
        match (self.form(first).clone(), self.form(second).clone()) {
            _ if self.is_subtype(first, second) => second,
            _ if self.is_subtype(second, first) => first,
            (Form::Union(members), _) => {
                members.iter().fold(second, |joined, &member| self.join(joined, member, join_fields))
            }
            (_, Form::Union(_)) => self.join(second, first, join_fields),
            (Form::Tuple(left), Form::Tuple(right)) if left.len() == right.len() => {
                let items: Vec<Type> = left.iter().zip(&*right).map(|(&a, &b)| join_fields(self, a, b)).collect();
                self.tuple(&items)
            }
            (Form::Named(family, left), _) if let Some(right) = self.ancestor_params(second, family) => {
                let free = self.intern(Form::Below(Type::ANY));
                let mut shared: Vec<Type> =
                    left.iter().zip(right).map(|(&a, b)| if a == b { a } else { free }).collect();
                while shared.pop_if(|last| *last == free).is_some() {}
                self.named(family, &shared)
            }
            _ => {
                let parent = self.parent(first);
                self.join(parent, second, join_fields)
            }
        }
    }

    pub fn plain_join(&mut self, first: Type, second: Type) -> Type {
        self.join(first, second, Self::plain_join)
    }

    /// The join that `collect` widens by, which keeps `Nothing` apart.
    pub fn promoted_join(&mut self, first: Type, second: Type) -> Type {
        let [left, right] = [first, second].map(|ty| {
            let members = if let Form::Union(members) = self.form(ty) { members.to_vec() } else { vec![ty] };
            self.union(members.into_iter().filter(|&member| member != Type::NOTHING).collect())
        });
        let joined = self.join(left, right, Self::promoted_join);
        if (left, right) == (first, second) { joined } else { self.union(vec![Type::NOTHING, joined]) }
    }

    fn ancestor_params(&mut self, mut ty: Type, family: super::Family) -> Option<Vec<Type>> {
        while self.family(ty) != Some(family) {
            (ty != Type::ANY).then_some(())?;
            ty = self.parent(ty);
        }
        Some(self.params(ty).to_vec())
    }
}
