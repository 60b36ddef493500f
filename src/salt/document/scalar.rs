//! The types that YAML 1.1 gives to scalars, and the values that PyYAML and Salt build from them.

use std::num::IntErrorKind;
use std::rc::Rc;

use super::loader::{Fault, Loader};
use super::value::Value;

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// The short name of a standard tag, such as `int`. Any other tag has none.
pub fn tag_name(tag: &str) -> &str {
    tag.strip_prefix(STANDARD_TAGS).unwrap_or_default()
}

/// The tag of text that has neither a tag nor quotes.
pub fn implied_tag(text: &str) -> &'static str {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => "null",
        "yes" | "Yes" | "YES" | "no" | "No" | "NO" | "on" | "On" | "ON" | "off" | "Off" | "OFF" => "bool",
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => "bool",
        "<<" => "merge",
        "=" => "value",
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => "str",
        _ if is_integer(text) => "int",
        _ if is_float(text) => "float",
        _ if timestamp(text).is_some() => "timestamp",
        _ => "str",
    }
}

/// No message quotes the text or the tag: either may be a password that lacks its quotes.
pub fn build(tag: &str, text: &Rc<str>, loader: Loader, line: usize) -> Result<Value, Fault> {
    let not_a = |kind: &str| Fault::new(line, format!("the value is taken for {kind}, but is not a valid one")).fatal();
    match tag {
        "str" => Ok(Value::Text(text.clone())),
        "python/unicode" | "timestamp" if loader == Loader::Salt => Ok(Value::Text(text.clone())),
        "null" => Ok(Value::Null),
        "bool" => match text.to_ascii_lowercase().as_str() {
            "yes" | "true" | "on" => Ok(Value::Bool(true)),
            "no" | "false" | "off" => Ok(Value::Bool(false)),
            _ => Err(not_a("a boolean")),
        },
        "int" => integer(text, loader).ok_or_else(|| not_a("an integer")),
        "float" => float(text).map(Value::Float).ok_or_else(|| not_a("a number")),
        "timestamp" if timestamp(text) == Some(true) => Ok(Value::Other),
        "timestamp" => Err(not_a("a date")),
        "binary" if is_base64(text, loader) => Ok(Value::Other),
        "binary" => Err(Fault::new(line, "the value of !!binary is not base64")),
        "merge" | "value" => Err(Fault::new(line, "`<<` or `=` cannot be a value without quotes")),
        _ => Err(unknown_tag(line)),
    }
}

pub fn unknown_tag(line: usize) -> Fault {
    Fault::new(line, "a value begins with `!`, which makes it a tag that Salt does not take there")
}

/// Whether it is negative, and the rest.
fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

fn all_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn is_decimal(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && all_digits(text, 10)
}

/// Such as `12` or `12:30:05`.
fn is_decimal_or_base_60(text: &str) -> bool {
    let mut places = text.split(':');
    let is_place = |place: &str| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    places.next().is_some_and(is_decimal) && places.all(is_place)
}

fn is_integer(text: &str) -> bool {
    let (_, digits) = split_sign(text);
    match digits.as_bytes() {
        [b'0', b'b', _, ..] => all_digits(&digits[2..], 2),
        [b'0', b'x', _, ..] => all_digits(&digits[2..], 16),
        [b'0', ..] => all_digits(digits, 8),
        _ => is_decimal_or_base_60(digits),
    }
}

fn is_float(text: &str) -> bool {
    let (_, unsigned) = split_sign(text);
    if [".inf", ".Inf", ".INF"].contains(&unsigned) || [".nan", ".NaN", ".NAN"].contains(&text) {
        return true;
    }
    let Some((whole, rest)) = unsigned.split_once('.') else { return false };
    let (fraction, exponent) = rest.split_once(['e', 'E']).map_or((rest, None), |(one, other)| (one, Some(other)));
    let is_exponent = |exponent: &str| match exponent.as_bytes() {
        [b'+' | b'-', digits @ ..] => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
        _ => false,
    };
    let digits_fit = match whole {
        "" => unsigned == text && is_decimal(fraction),
        _ => is_decimal_or_base_60(whole) && all_digits(fraction, 10),
    };
    digits_fit && exponent.is_none_or(|exponent| is_exponent(exponent) && !whole.contains(':'))
}

fn integer(text: &str, loader: Loader) -> Option<Value> {
    let has_radix = text.starts_with("0b") || text.starts_with("0x");
    // Salt drops leading zeros, so that a file's mode such as 0755 is 755 and not octal.
    let text = match text.trim_start_matches('0') {
        _ if loader != Loader::Salt || has_radix || text.is_empty() => text,
        "" => "0",
        trimmed => trimmed,
    };
    let text = text.replace('_', "");
    let (negative, unsigned) = split_sign(&text);
    let (digits, radix) = match unsigned.as_bytes() {
        [b'0', b'b', ..] => (&unsigned[2..], 2),
        [b'0', b'x', ..] => (&unsigned[2..], 16),
        [b'0', ..] => (unsigned, 8),
        _ => (unsigned, 10),
    };
    let mut total = Some(0_i64);
    for place in digits.split(':') {
        let place = match i64::from_str_radix(place.trim(), radix) {
            Ok(place) => Some(place),
            Err(error) if *error.kind() == IntErrorKind::PosOverflow => None,
            Err(_) => return None,
        };
        total = total.zip(place).and_then(|(total, place)| total.checked_mul(60)?.checked_add(place));
    }
    let signed = total.and_then(|total| if negative { total.checked_neg() } else { Some(total) });
    Some(signed.map_or(Value::Other, Value::Integer))
}

fn float(text: &str) -> Option<f64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (negative, unsigned) = split_sign(&text);
    let mut total = 0.0;
    match unsigned {
        ".inf" => total = f64::INFINITY,
        ".nan" => total = f64::NAN,
        _ => {
            // From the last place, as PyYAML adds them, so that the sum is rounded the same way.
            for (power, place) in (0..).zip(unsigned.rsplit(':')) {
                total += place.trim().parse::<f64>().ok()? * 60_f64.powi(power);
            }
        }
    }
    Some(if negative { -total } else { total })
}

/// `None` unless it has the form of a date, with or without a time. Otherwise, whether there is such a moment.
fn timestamp(text: &str) -> Option<bool> {
    let mut rest = text;
    let year = take_number(&mut rest, "", 4..=4)?;
    let month = take_number(&mut rest, "-", 1..=2)?;
    let day = take_number(&mut rest, "-", 1..=2)?;
    let is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days_in_month = match month {
        2 => 28 + u32::from(is_leap_year),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    let day_exists = year > 0 && (1..=12).contains(&month) && (1..=days_in_month).contains(&day);
    if rest.is_empty() {
        return (text.len() == "2000-01-01".len()).then_some(day_exists);
    }
    rest = rest.strip_prefix(['T', 't']).unwrap_or(rest.trim_start_matches([' ', '\t']));
    let hour = take_number(&mut rest, "", 1..=2)?;
    let minute = take_number(&mut rest, ":", 2..=2)?;
    let second = take_number(&mut rest, ":", 2..=2)?;
    rest = rest.strip_prefix('.').map_or(rest, |fraction| fraction.trim_start_matches(|c: char| c.is_ascii_digit()));
    let offset = zone_offset(rest.trim_start_matches([' ', '\t']))?;
    Some(day_exists && hour < 24 && minute < 60 && second < 60 && offset < 24 * 60)
}

/// In minutes, without its sign.
fn zone_offset(zone: &str) -> Option<u32> {
    let Some(mut rest) = zone.strip_prefix(['+', '-']) else { return ["", "Z"].contains(&zone).then_some(0) };
    let hours = take_number(&mut rest, "", 1..=2)?;
    let minutes = if rest.is_empty() { 0 } else { take_number(&mut rest, ":", 2..=2)? };
    rest.is_empty().then_some(hours * 60 + minutes)
}

fn take_number(rest: &mut &str, before: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<u32> {
    let text = rest.strip_prefix(before)?;
    let (digits, after) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    digits.parse().ok().filter(|_| lengths.contains(&digits.len()))
}

/// Python skips characters that are not base64, and then wants whole groups of four. Salt adds padding first.
fn is_base64(text: &str, loader: Loader) -> bool {
    let digits = text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count();
    let added = if loader == Loader::Salt { text.len().next_multiple_of(4) - text.len() } else { 0 };
    let padding = text.trim_end().len() - text.trim_end().trim_end_matches('=').len() + added;
    text.is_ascii() && digits % 4 != 1 && digits + padding >= digits.next_multiple_of(4)
}
