//! LLVM's pipeline syntax: `a,b<param;param>,adaptor(c,d)`.

use planish_ir::{Error, Result};

const MAX_NESTING: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub name: String,
    pub params: Vec<String>,
    /// What stands in the parentheses, if there are any.
    pub children: Option<Vec<Element>>,
}

impl Element {
    pub fn adaptor(name: &str, children: Vec<Element>) -> Self {
        Self { name: name.into(), params: Vec::new(), children: Some(children) }
    }
}

pub fn parse_pipeline(text: &str) -> Result<Vec<Element>> {
    let compact: String = text.split_whitespace().collect();
    let mut rest = compact.as_str();
    match parse_list(&mut rest, 0) {
        Some(elements) if rest.is_empty() => Ok(elements),
        _ if rest.is_empty() => Err(Error::new("the pipeline ends too soon")),
        _ => Err(Error::new(format!("cannot read the pipeline at `{rest:.40}`"))),
    }
}

fn parse_list(rest: &mut &str, depth: usize) -> Option<Vec<Element>> {
    let mut elements = Vec::new();
    while !rest.is_empty() && !rest.starts_with(')') {
        if !elements.is_empty() {
            *rest = rest.strip_prefix(',')?;
        }
        let name;
        (name, *rest) = rest.split_at(rest.find(['<', '>', '(', ')', ',']).unwrap_or(rest.len()));
        if name.is_empty() || depth > MAX_NESTING {
            return None;
        }
        let mut element = Element { name: name.into(), params: Vec::new(), children: None };
        if let Some(inside) = rest.strip_prefix('<') {
            let params;
            (params, *rest) = inside.split_once('>')?;
            element.params = params.split(';').filter(|param| !param.is_empty()).map(String::from).collect();
        }
        if let Some(inside) = rest.strip_prefix('(') {
            *rest = inside;
            element.children = Some(parse_list(rest, depth + 1)?);
            *rest = rest.strip_prefix(')')?;
        }
        elements.push(element);
    }
    Some(elements)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_nesting_and_parameters() {
        let parsed = parse_pipeline("a<x;y=1>, function(b,loop())").unwrap();
        assert_eq!(parsed[0].params, ["x", "y=1"]);
        assert_eq!(parsed[1].children.as_ref().unwrap()[1], Element::adaptor("loop", vec![]));
    }

    #[test]
    fn refuses_malformed_text() {
        for text in ["a,", "a(b", "a)", "a<b", ",a", "a<b>c", &"a(".repeat(100_000)] {
            assert!(parse_pipeline(text).is_err(), "{text:.20}");
        }
    }
}
