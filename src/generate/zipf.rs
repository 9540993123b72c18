//! Draws ranks from a Zipf distribution in constant time, by Walker's alias method.

use fastrand::Rng;

/// Rank `n`, counted from 0, has the weight `1 / (n + 1)^exponent`.
pub struct Zipf(Vec<Column>);

/// An equal share of all draws, split between the column's own rank and one other.
#[derive(Clone, Copy)]
struct Column {
    own_share: f32,
    other: u32,
}

impl Zipf {
    pub fn new(ranks: u32, exponent: f64) -> Self {
        let mut heights: Vec<_> = (1..=ranks).map(|rank| f64::from(rank).powf(-exponent)).collect();
        let scale = f64::from(ranks) / heights.iter().sum::<f64>();
        heights.iter_mut().for_each(|height| *height *= scale);

        let mut columns: Vec<_> = (0..ranks).map(|other| Column { own_share: 1.0, other }).collect();
        let (mut low, mut high): (Vec<_>, Vec<_>) =
            (0..ranks).partition(|&rank| heights[rank as usize] < 1.0);
        while let (Some(short), Some(&tall)) = (low.pop(), high.last()) {
            let height = heights[short as usize];
            columns[short as usize] = Column { own_share: height as f32, other: tall };
            heights[tall as usize] -= 1.0 - height;
            if heights[tall as usize] < 1.0 {
                low.extend(high.pop());
            }
        }
        Self(columns)
    }

    pub fn draw(&self, rng: &mut Rng) -> u32 {
        let rank = rng.u32(..self.0.len() as u32);
        let column = self.0[rank as usize];
        if rng.f32() < column.own_share { rank } else { column.other }
    }
}
