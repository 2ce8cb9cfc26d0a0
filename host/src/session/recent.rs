//! A map that forgets its oldest entries, for what a session keeps between requests.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

/// Each value has a weight. The oldest keys go when the weights add up to more than the limit.
pub struct Recent<V> {
    max_weight: usize,
    contents: Mutex<Contents<V>>,
}

struct Contents<V> {
    values: HashMap<String, Weighed<V>>,
    /// The keys, oldest first.
    order: VecDeque<String>,
    weight: usize,
}

struct Weighed<V> {
    value: V,
    weight: usize,
}

impl<V> Contents<V> {
    fn new() -> Self {
        Self {
            values: HashMap::new(),
            order: VecDeque::new(),
            weight: 0,
        }
    }

    fn forget_down_to(&mut self, max_weight: usize) {
        while self.weight > max_weight
            && let Some(oldest) = self.order.pop_front()
            && let Some(forgotten) = self.values.remove(&oldest)
        {
            self.weight -= forgotten.weight;
        }
    }
}

impl<V: Clone> Recent<V> {
    pub fn new(max_weight: usize) -> Self {
        Self {
            max_weight,
            contents: Mutex::new(Contents::new()),
        }
    }

    pub fn get(&self, key: &str) -> Option<V> {
        let contents = self.contents.lock().unwrap();
        Some(contents.values.get(key)?.value.clone())
    }

    pub fn insert(&self, key: &str, value: V, weight: usize) {
        self.update(key, weight, |_| value);
    }

    /// Stores what `next` makes of the key's present value, in one step, and returns it.
    pub fn update(&self, key: &str, weight: usize, next: impl FnOnce(Option<&V>) -> V) -> V {
        let mut contents = self.contents.lock().unwrap();
        let value = next(contents.values.get(key).map(|present| &present.value));
        let weighed = Weighed {
            value: value.clone(),
            weight,
        };
        contents.weight += weight;
        match contents.values.insert(key.to_owned(), weighed) {
            Some(replaced) => contents.weight -= replaced.weight,
            None => contents.order.push_back(key.to_owned()),
        }
        contents.forget_down_to(self.max_weight);
        value
    }

    /// The values whose keys start so, oldest first.
    pub fn starting_with(&self, start: &str) -> Vec<V> {
        let contents = self.contents.lock().unwrap();
        let keys = contents.order.iter().filter(|key| key.starts_with(start));
        keys.map(|key| contents.values[key].value.clone()).collect()
    }

    pub fn remove(&self, key: &str) {
        let mut contents = self.contents.lock().unwrap();
        if let Some(removed) = contents.values.remove(key) {
            contents.weight -= removed.weight;
            contents.order.retain(|kept| kept != key);
        }
    }

    pub fn clear(&self) {
        *self.contents.lock().unwrap() = Contents::new();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_keys_go_first_and_a_replaced_value_weighs_once() {
        let recent = Recent::new(10);
        recent.insert("a", 1, 4);
        recent.insert("b", 2, 4);
        recent.insert("b", 3, 6);
        assert_eq!([recent.get("a"), recent.get("b")], [Some(1), Some(3)]);

        recent.insert("c", 4, 1);
        let values = ["a", "b", "c"].map(|key| recent.get(key));
        assert_eq!(values, [None, Some(3), Some(4)]);

        recent.remove("b");
        recent.insert("cc", 5, 9);
        assert_eq!(recent.starting_with("c"), [4, 5]);
        recent.insert("d", 6, 1);
        assert_eq!(recent.starting_with(""), [5, 6]);
    }
}
