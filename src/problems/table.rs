//! Reads cases from a CSV table, whose header names the parameters of `f`.

use csv::{ReaderBuilder, StringRecord, Trim};

use super::cases::{CaseSet, Shape};
use crate::dsl::{Heap, Program, Type, Word, parse_value};

/// Adds the table's rows to `set`. The header is the first row that names every parameter, which
/// also tells the separator and passes over a title.
pub(super) fn read(
    text: &str,
    output: Option<&str>,
    shape: Shape,
    set: &mut CaseSet,
) -> Result<(), String> {
    let names: Vec<_> =
        shape.f.params.iter().map(|p| p.name.map_or("_", |name| name.as_str())).collect();
    let table = [b',', b';', b'\t'].into_iter().filter_map(|separator| {
        let mut reader = ReaderBuilder::new();
        reader.has_headers(false).flexible(true).trim(Trim::All).delimiter(separator);
        let mut rows = reader.from_reader(text.as_bytes()).into_records();
        let is_header =
            |row: &StringRecord| names.iter().all(|name| row.iter().any(|cell| same(cell, name)));
        let header = rows.by_ref().flatten().take(100).find(is_header)?;
        Some((separator, header, rows))
    });
    let Some((separator, header, rows)) =
        table.min_by_key(|table| std::cmp::Reverse(table.1.len()))
    else {
        return Err(format!("no header row names the parameters of `f`: {}", names.join(", ")));
    };
    let mut columns =
        names.iter().map(|name| column(&header, name)).collect::<Result<Vec<_>, _>>()?;
    let mut types = shape.f.param_types();
    if shape.has_outputs {
        columns.push(output_column(&header, output, &columns)?);
        types.push(shape.f.result);
    }

    let rows = rows.collect::<Result<Vec<_>, _>>().map_err(|cause| cause.to_string())?;
    let has_comma = |row: &StringRecord| {
        columns
            .iter()
            .zip(&types)
            .any(|(&i, &ty)| ty == Type::real() && row.get(i).is_some_and(|c| c.contains(',')))
    };
    let decimal_comma = separator == b';' && rows.iter().any(has_comma);
    for row in rows.iter().filter(|row| row.iter().any(|cell| !cell.is_empty())) {
        let line = row.position().map_or(0, |position| position.line());
        if row.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            return Err(format!("line {line} has more cells than the header"));
        }
        let cell = |(&column, &ty): (&usize, &Type)| {
            let text = row.get(column).unwrap_or("");
            value(text, ty, decimal_comma, shape.program, &mut set.calls.heap).map_err(|cause| {
                format!("line {line}, column `{}`: `{text}` {cause}", &header[column])
            })
        };
        let mut words = columns.iter().zip(&types).map(cell).collect::<Result<Vec<_>, _>>()?;
        set.outputs.extend(words.pop_if(|_| shape.has_outputs));
        set.calls.args.push(words);
    }
    Ok(())
}

/// `Sepal length` is the column of the parameter `SepalLength`.
fn same(cell: &str, name: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace([' ', '_', '-', '\u{a0}'], "");
    letters(cell) == letters(name)
}

fn column(header: &StringRecord, name: &str) -> Result<usize, String> {
    let find = |fits: &dyn Fn(&str) -> bool| {
        (0..header.len()).filter(|&i| fits(&header[i])).collect::<Vec<_>>()
    };
    match (&find(&|cell| cell == name)[..], &find(&|cell| same(cell, name))[..]) {
        ([only], _) | (_, [only]) => Ok(*only),
        (_, []) => Err(format!("no column is called `{name}`")),
        _ => Err(format!("several columns are called `{name}`")),
    }
}

fn output_column(
    header: &StringRecord,
    name: Option<&str>,
    inputs: &[usize],
) -> Result<usize, String> {
    let others: Vec<_> =
        (0..header.len()).filter(|i| !inputs.contains(i) && !header[*i].is_empty()).collect();
    match (name, &others[..]) {
        (Some(name), _) => column(header, name),
        (None, [only]) => Ok(*only),
        (None, []) => Err("no column is left for the output".into()),
        _ => Err("several columns could be the output: name it with `output` in the spec".into()),
    }
}

fn value(
    text: &str,
    ty: Type,
    decimal_comma: bool,
    program: &Program,
    heap: &mut Heap,
) -> Result<Word, String> {
    if ty == Type::real() {
        if decimal_comma && text.contains('.') {
            return Err("has a point, where other numbers have a decimal comma".into());
        }
        let text = if decimal_comma { text.replace(',', ".") } else { text.to_owned() };
        let number =
            text.replace(['~', '−'], "-").parse().ok().filter(|number: &f64| number.is_finite());
        return number.map(Word::real).ok_or_else(|| "is not a plain number".into());
    }
    // Spreadsheets write `TRUE`.
    let text = if ty == Type::bool() { text.to_lowercase() } else { text.replace('−', "-") };
    parse_value(&text, ty, program, heap)
        .map_err(|cause| format!("cannot be read: {}", cause.message))
}
