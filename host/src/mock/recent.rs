//! A map that forgets its oldest entries, for the little that the mock keeps between requests.

use std::collections::{HashMap, VecDeque};

pub struct Recent<V> {
    values: HashMap<String, (V, usize)>,
    order: VecDeque<String>,
    weight: usize,
    max_weight: usize,
}

impl<V> Recent<V> {
    pub fn new(max_weight: usize) -> Self {
        Self {
            values: HashMap::new(),
            order: VecDeque::new(),
            weight: 0,
            max_weight,
        }
    }

    pub fn get(&self, key: &str) -> Option<&V> {
        self.values.get(key).map(|(value, _)| value)
    }

    pub fn insert(&mut self, key: String, value: V, weight: usize) {
        self.weight += weight;
        match self.values.insert(key.clone(), (value, weight)) {
            Some((_, replaced)) => self.weight -= replaced,
            None => self.order.push_back(key),
        }
        while self.weight > self.max_weight
            && let Some(oldest) = self.order.pop_front()
        {
            self.weight -= self.values.remove(&oldest).map_or(0, |(_, weight)| weight);
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.max_weight);
    }
}
