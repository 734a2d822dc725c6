//! `cargo xtask levels`: what each optimization level costs and gains, as a table and as `docs/levels.svg`.

use crate::Selection;
use crate::bench::{COMPILED, RUN, compile_seconds, geometric_mean, run_seconds};
use crate::programs::{Program, Setup};
use crate::shell::{Result, root};
use std::path::Path;

const LEVELS: usize = 4;
const COMPILERS: [(&str, &str); 2] = [("LLVM", "#767676"), ("planish", "#0969da")];
const PANEL: (f64, f64) = (420.0, 340.0);

/// By level and then by compiler: compile time and run time, over those of LLVM at -O2.
type Points = [[(f64, f64); 2]; LEVELS];

pub fn run(planish: &Path, selection: &Selection) -> Result<()> {
    let mut panels = String::new();
    for (index, (language, is_julia)) in [("Julia", true), ("C", false)].into_iter().enumerate() {
        let points = measure(planish, selection, is_julia)?;
        for (level, [llvm, ours]) in points.iter().enumerate() {
            println!("| {language} | `-O{level}` | {:.3} | {:.3} | {:.2} | {:.2} |", llvm.0, ours.0, llvm.1, ours.1);
        }
        panels +=
            &format!("<g transform='translate({} 0)'>\n{}</g>\n", index as f64 * PANEL.0, panel(language, &points));
    }
    let (width, height) = (2.0 * PANEL.0, PANEL.1);
    let head = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' font-size='12'>"
    );
    let page = format!("{head}\n<rect width='100%' height='100%' fill='white'/>\n{panels}</svg>\n");
    Ok(std::fs::write(root().join("docs/levels.svg"), page)?)
}

fn measure(planish: &Path, selection: &Selection, is_julia: bool) -> Result<Points> {
    let mut points = Points::default();
    for (level, pair) in points.iter_mut().enumerate() {
        let setup = Setup::new(planish.into(), Selection { level: level.to_string(), ..selection.clone() })?;
        let means = |kinds: &[&str], seconds: fn(&Setup, &Program) -> Result<[f64; 2]>| -> Result<[f64; 2]> {
            let chosen = setup
                .programs
                .iter()
                .filter(|program| program.is_julia() == is_julia && kinds.contains(&program.kind()));
            let times = chosen.map(|program| seconds(&setup, program)).collect::<Result<Vec<_>>>()?;
            times.first().ok_or("name a program of each language to compile, and one to run")?;
            Ok([0, 1].map(|compiler| geometric_mean(times.iter().map(|time| time[compiler]))))
        };
        let (compiling, running) = (means(COMPILED, compile_seconds)?, means(RUN, run_seconds)?);
        *pair = [0, 1].map(|compiler| (compiling[compiler], running[compiler]));
    }
    let unit = points[2][0];
    Ok(points.map(|pair| pair.map(|point| (point.0 / unit.0, point.1 / unit.1))))
}

/// Both axes are logarithmic.
fn panel(title: &str, points: &Points) -> String {
    const COMPILE_TICKS: [f64; 5] = [0.01, 0.03, 0.1, 0.3, 1.0];
    let (left, right, top, bottom) = (60.0, PANEL.0 - 20.0, 35.0, PANEL.1 - 45.0);
    let slowest = points.iter().flatten().fold(2.0, |most: f64, point| most.max(point.1)).log2().ceil();
    let x = |ratio: f64| left + (right - left) * (ratio.log10() + 2.2) / 2.5;
    let y = |ratio: f64| bottom - (bottom - top) * (ratio.log2() + 1.0) / (slowest + 1.0);
    let text =
        |(x, y): (f64, f64), style: &str, words: &str| format!("<text x='{x:.0}' y='{y:.0}' {style}>{words}</text>\n");
    let rule = |from: (f64, f64), to: (f64, f64)| {
        format!("<path d='M{:.0} {:.0}L{:.0} {:.0}' stroke='#ddd'/>\n", from.0, from.1, to.0, to.1)
    };
    let (centred, middle) = ("text-anchor='middle'", (left + right) / 2.0);
    let mut drawn = text((middle, 20.0), "text-anchor='middle' font-weight='bold'", title);
    drawn += &text((middle, PANEL.1 - 8.0), centred, "compile time / LLVM's at -O2");
    drawn += &text(
        (-(top + bottom) / 2.0, 20.0),
        "text-anchor='middle' transform='rotate(-90)'",
        "run time / LLVM's at -O2",
    );
    for tick in COMPILE_TICKS {
        drawn +=
            &(rule((x(tick), top), (x(tick), bottom)) + &text((x(tick), bottom + 16.0), centred, &tick.to_string()));
    }
    for tick in (-1..=slowest as i32).map(|power| 2f64.powi(power)) {
        drawn += &(rule((left, y(tick)), (right, y(tick)))
            + &text((left - 6.0, y(tick) + 4.0), "text-anchor='end'", &tick.to_string()));
    }
    for (compiler, (name, colour)) in COMPILERS.into_iter().enumerate() {
        let (places, fill) =
            (points.map(|pair| (x(pair[compiler].0), y(pair[compiler].1))), format!("fill='{colour}'"));
        let line: Vec<String> = places.iter().map(|(x, y)| format!("{x:.0},{y:.0}")).collect();
        drawn += &format!("<polyline points='{}' fill='none' stroke='{colour}'/>\n", line.join(" "));
        // The upper levels lie close together, so each label takes its own side.
        for (level, ((x, y), (across, down))) in
            places.into_iter().zip([(8.0, 4.0), (-26.0, 8.0), (-10.0, 19.0), (7.0, -4.0)]).enumerate()
        {
            let label = if level == 0 { format!("{name} O0") } else { format!("O{level}") };
            drawn += &(format!("<circle cx='{x:.0}' cy='{y:.0}' r='4' {fill}/>\n")
                + &text((x + across, y + down), &fill, &label));
        }
    }
    drawn
}
