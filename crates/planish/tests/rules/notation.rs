//! The notation of the rules' examples: `(operation.flag:type operand...)`.
//!
//! The variables are `a` and `b` of type `i1`; `x`, `y` and `z` of `i4`; `u` of `i8`; `f` and `g` of `float`; `v` and
//! `w` of `<2 x i4>`; and the pointers `p` and `q`. `pair` is a zero `{i4, i4}`. A literal has the type of the operands
//! beside it, unless it says another. `(phi a x y)` branches on `a` and merges, `(seq ...)` gives its last operand, and
//! an operation that is no instruction is the intrinsic of that name.

use planish_ir::{BinOp, CastOp, FloatPred, IntPred};
use std::fmt::{self, Write};

const PAIR: &str = "{i4, i4}";

#[derive(Clone)]
pub struct Expr {
    head: String,
    /// `None` for a variable or a literal.
    operands: Option<Vec<Expr>>,
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(operands) = &self.operands else { return out.write_str(&self.head) };
        write!(out, "({}", self.head)?;
        operands.iter().try_for_each(|operand| write!(out, " {operand}"))?;
        out.write_str(")")
    }
}

impl Expr {
    pub fn parse(text: &str) -> Self {
        let mut open = vec![Vec::<Expr>::new()];
        for word in text.replace('(', "( ").replace(')', " )").split_whitespace() {
            let expr = match word {
                "(" => {
                    open.push(Vec::new());
                    continue;
                }
                ")" => {
                    let mut items = open.pop().unwrap();
                    Self { head: items.remove(0).head, operands: Some(items) }
                }
                _ => Self { head: word.into(), operands: None },
            };
            open.last_mut().unwrap().push(expr);
        }
        open.remove(0).remove(0)
    }

    /// A like expression with some other constants, predicates, flags and related operations.
    pub fn varied(&self, random: &mut impl FnMut(usize) -> usize) -> Self {
        const FAMILIES: &[&[&str]] = &[
            &["add", "add.nsw", "add.nuw", "sub", "sub.nsw", "sub.nuw"],
            &["mul", "mul.nsw", "mul.nuw", "shl", "shl.nsw", "shl.nuw"],
            &["lshr", "lshr.exact", "ashr", "ashr.exact"],
            &["udiv", "udiv.exact", "sdiv", "sdiv.exact", "urem", "srem"],
            &["and", "or", "or.disjoint", "xor"],
            &["smin", "smax", "umin", "umax"],
            &["fadd", "fsub", "fmul", "fdiv"],
            &["zext:i8", "sext:i8"],
            &["zext:i4", "sext:i4"],
            &["fshl", "fshr"],
            &["x", "y"],
        ];
        let family = FAMILIES.iter().find(|family| family.contains(&&*self.head));
        let head = match family {
            _ if random(3) > 0 => self.head.clone(),
            Some(family) => family[random(family.len())].into(),
            None if self.head.starts_with("icmp") => {
                format!("icmp.{}", IntPred::ALL[random(IntPred::ALL.len())].keyword())
            }
            None if self.head.starts_with("fcmp") => {
                format!("fcmp.{}", FloatPred::ALL[random(FloatPred::ALL.len())].keyword())
            }
            None if self.head.parse::<i64>().is_ok() => (random(16) as i64 - 8).to_string(),
            None if self.head.parse::<f64>().is_ok() => ["0.0", "-0.0", "1.0", "-1.0", "2.0", "3.0"][random(6)].into(),
            None => self.head.clone(),
        };
        Self {
            head,
            operands: self
                .operands
                .as_ref()
                .map(|operands| operands.iter().map(|operand| operand.varied(random)).collect()),
        }
    }

    /// A module whose function `example` computes the expression.
    pub fn to_module(&self) -> String {
        let mut writer = Writer::default();
        let (ty, result) = writer.value(self, "i4");
        writer.declarations.sort();
        writer.declarations.dedup();
        format!(
            "{}define {ty} @example({}) {{\n{}  ret {ty} {result}\n}}\n",
            writer.declarations.concat(),
            writer.params.join(", "),
            writer.body
        )
    }

    fn is_literal(&self) -> bool {
        self.operands.is_none() && variable_type(&self.head).is_none()
    }
}

fn variable_type(name: &str) -> Option<&'static str> {
    Some(match name {
        "a" | "b" => "i1",
        "x" | "y" | "z" => "i4",
        "u" => "i8",
        "f" | "g" => "float",
        "v" | "w" => "<2 x i4>",
        "p" | "q" => "ptr",
        _ => return None,
    })
}

/// A type and an operand, as LLVM spells them.
type Typed = (String, String);

#[derive(Default)]
struct Writer {
    declarations: Vec<String>,
    params: Vec<String>,
    body: String,
    /// Equal expressions are one value.
    known: Vec<(String, Typed)>,
}

impl Writer {
    fn value(&mut self, expr: &Expr, beside: &str) -> Typed {
        let (head, given) = expr
            .head
            .split_once(':')
            .map_or((&*expr.head, None), |(head, ty)| (head, Some(if ty == "pair" { PAIR } else { ty })));
        if expr.is_literal() {
            let ty = if head == "pair" { PAIR } else { given.unwrap_or(beside) };
            let spelled = match (head, head.parse::<i64>()) {
                ("pair", _) => "zeroinitializer".into(),
                (_, Ok(number)) if ty == "i1" => (number & 1 != 0).to_string(),
                _ if ty.starts_with('<') => format!("<i4 {head}, i4 {head}>"),
                _ => head.into(),
            };
            return (ty.into(), spelled);
        }
        let text = expr.to_string();
        if let Some(known) = self.known.iter().find(|known| known.0 == text) {
            return known.1.clone();
        }
        let typed = match (&expr.operands, variable_type(head)) {
            (Some(operands), _) => self.operation(head, given, operands),
            (_, ty) => {
                self.params.push(format!("{} %{head}", ty.unwrap()));
                (ty.unwrap().into(), format!("%{head}"))
            }
        };
        self.known.push((text, typed.clone()));
        typed
    }

    fn operation(&mut self, head: &str, given: Option<&str>, operands: &[Expr]) -> Typed {
        let (name, details) = head.split_once('.').unwrap_or((head, ""));
        let has_condition = matches!(name, "select" | "phi");
        let computed: Vec<Option<Typed>> =
            operands.iter().map(|operand| (!operand.is_literal()).then(|| self.value(operand, ""))).collect();
        let beside =
            computed.iter().skip(has_condition.into()).flatten().next().map_or("i4".into(), |typed| typed.0.clone());
        let literal_type = |index: usize| match (name, index) {
            ("select" | "phi", 0) | ("abs" | "cttz" | "ctlz", 1) => "i1",
            ("gep" | "extractelement", 1) | ("insertelement", 2) => "i64",
            _ => &beside,
        };
        let values: Vec<Typed> = computed
            .into_iter()
            .enumerate()
            .map(|(index, typed)| typed.unwrap_or_else(|| self.value(&operands[index], literal_type(index))))
            .collect();
        let all = values.iter().map(|(ty, value)| format!("{ty} {value}")).collect::<Vec<_>>().join(", ");
        let (first, words, id) =
            (values.first().map_or("", |typed| &typed.0), details.replace('.', " "), self.body.len());
        let pair = || format!("{name} {words} {first} {}, {}", values[0].1, values[1].1);
        let (ty, inst) = match name {
            "seq" => return values[values.len() - 1].clone(),
            "store" => {
                return (String::new(), writeln!(self.body, "  store {all}, align 1").map(|()| String::new()).unwrap());
            }
            _ if BinOp::from_keyword(name).is_some() => (first.into(), pair()),
            _ if CastOp::from_keyword(name).is_some() => {
                (given.unwrap().into(), format!("{name} {words} {all} to {}", given.unwrap()))
            }
            "icmp" | "fcmp" => ("i1".into(), pair()),
            "fneg" | "freeze" | "insertelement" => (first.into(), format!("{name} {all}")),
            "select" => (values[1].0.clone(), format!("select {all}")),
            "extractelement" => ("i4".into(), format!("{name} {all}")),
            "extractvalue" if details == "1" && first.ends_with("i1}") => ("i1".into(), format!("{name} {all}, 1")),
            "extractvalue" => ("i4".into(), format!("{name} {all}, {details}")),
            "insertvalue" => (first.into(), format!("{name} {all}, {details}")),
            "shuffle" => {
                (first.into(), format!("shufflevector {all}, <2 x i32> <i32 {}>", details.replace('.', ", i32 ")))
            }
            "gep" => (
                "ptr".into(),
                format!("getelementptr {words} i8, ptr {}, {} {}", values[0].1, values[1].0, values[1].1),
            ),
            "alloca" => ("ptr".into(), "alloca i64".into()),
            "load" => (given.unwrap().into(), format!("load {}, {all}, align 1", given.unwrap())),
            "phi" => {
                let branch = format!("  br i1 {}, label %then{id}, label %else{id}\n", values[0].1);
                write!(
                    self.body,
                    "{branch}then{id}:\n  br label %join{id}\nelse{id}:\n  br label %join{id}\njoin{id}:\n"
                )
                .unwrap();
                (
                    values[1].0.clone(),
                    format!("phi {} [{}, %then{id}], [{}, %else{id}]", values[1].0, values[1].1, values[2].1),
                )
            }
            _ => {
                let (ty, overload) = match name {
                    "memmove" => ("void".into(), "p0.p0.i64"),
                    _ if details.ends_with("overflow") => ("{i4, i1}".into(), first),
                    _ => (first.to_owned(), if first == "float" { "f32" } else { first }),
                };
                let params = values.iter().map(|typed| &*typed.0).collect::<Vec<_>>().join(", ");
                self.declarations.push(format!("declare {ty} @llvm.{head}.{overload}({params})\n"));
                (ty.clone(), format!("call {ty} @llvm.{head}.{overload}({all})"))
            }
        };
        let result = if ty == "void" { String::new() } else { format!("%t{id} = ") };
        writeln!(self.body, "  {result}{inst}").unwrap();
        (ty, format!("%t{id}"))
    }
}
