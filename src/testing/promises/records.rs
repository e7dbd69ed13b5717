//! Records whose types drift, with odd keys and odd times.

use fastrand::Rng;
use serde_json::{Map, Value, json};

/// Enough for most of them to turn a column into text.
const IN_A_BATCH: u64 = 40;

/// The batch of step `step`, whose records have ids of their own. The first is flat and tame, so that later ones drift.
pub fn batch(random: &mut Rng, step: usize) -> Vec<Map<String, Value>> {
    let drifts = [(); 3].map(|()| if step == 0 { 0 } else { random.usize(..5) });
    let mut record = |id: u64| {
        let mut fields = Map::from_iter([("id".into(), json!(id)), ("EventDate".into(), time(random, step))]);
        for (name, drift) in ["price", "zip", "count"].into_iter().zip(drifts) {
            let drift = if step > 0 && random.u8(..20) == 0 { random.usize(..6) } else { drift };
            fields.insert(name.into(), number(random, drift));
        }
        if step > 0 {
            fields.extend(extras(random, id, drifts[0]));
        }
        fields
    };
    (0..IN_A_BATCH).map(|index| record(step as u64 * 1000 + index)).collect()
}

fn time(random: &mut Rng, step: usize) -> Value {
    let (day, hour) = (random.u8(8..11), random.u8(..24));
    match random.u8(..if step == 0 { 2 } else { 12 }) {
        2 => json!("Tue 4 Mar, teatime"),
        3 => json!(format!("{day:02}/03/2024_{hour:02}:30")),
        4 => json!([2024, 3, day, hour, 15]),
        5 => Value::Null,
        6 => json!({ "when": "never" }),
        _ => json!(format!("2024-03-{day:02}T{hour:02}:15:30.125Z")),
    }
}

fn number(random: &mut Rng, drift: usize) -> Value {
    let whole = random.i64(1..100_000);
    match drift {
        0 | 1 => json!(whole),
        2 => json!(whole as f64 + 0.25),
        3 => json!(
            [format!("0{whole}"), format!("+{whole}"), format!("{whole}E3"), format!("{whole}.50")][random.usize(..4)]
        ),
        4 => json!(whole.to_string()),
        _ => [json!(9_007_199_254_740_993i64), json!(u64::MAX), json!("n/a"), json!(true), json!([whole])]
            [random.usize(..5)]
        .clone(),
    }
}

fn extras(random: &mut Rng, id: u64, drift: usize) -> Vec<(String, Value)> {
    let label = format!("a_label_with_a_name_that_soon_fills_the_type_of_its_struct_{}", random.u8(..120));
    let all = [
        ("Price", json!(id + 700_000)),
        ("partitiondate", json!("not the key's")),
        ("beekeep_rescued", json!("not ours")),
        ("Größe in cm", json!(id)),
        ("7", json!("seven")),
        ("labels", json!({ "app": "web", label: "x" })),
        ("user", json!({ "name": "n", "NAME": "m" })),
        ("items", json!([{ "sku": id }, { "sku": number(random, drift), "Gift": true }])),
    ];
    all.into_iter().filter(|_| random.u8(..3) == 0).map(|(key, value)| (key.into(), value)).collect()
}
