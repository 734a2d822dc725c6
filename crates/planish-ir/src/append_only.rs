//! Tables that grow through a shared reference and are read without a lock.

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

const FIRST_SEGMENT_BITS: u32 = 6;

/// A vector whose items never move: each segment is twice the size of the one before.
pub(crate) struct AppendOnly<T> {
    segments: [OnceLock<Box<[OnceLock<T>]>>; 27],
    len: AtomicU32,
}

impl<T> Default for AppendOnly<T> {
    fn default() -> Self {
        Self { segments: std::array::from_fn(|_| OnceLock::new()), len: AtomicU32::new(0) }
    }
}

#[inline]
fn locate(index: u32) -> (usize, usize) {
    let biased = u64::from(index) + (1 << FIRST_SEGMENT_BITS);
    let bits = biased.ilog2();
    ((bits - FIRST_SEGMENT_BITS) as usize, (biased - (1 << bits)) as usize)
}

impl<T> AppendOnly<T> {
    pub fn len(&self) -> u32 {
        self.len.load(Ordering::Relaxed)
    }

    /// Sets aside `count` indices for `define`, and returns the first.
    pub fn reserve(&self, count: u32) -> u32 {
        self.len.fetch_add(count, Ordering::Relaxed)
    }

    pub fn define(&self, index: u32, item: T) {
        let (segment, offset) = locate(index);
        let allocate = || (0..1usize << (segment as u32 + FIRST_SEGMENT_BITS)).map(|_| OnceLock::new()).collect();
        assert!(self.segments[segment].get_or_init(allocate)[offset].set(item).is_ok(), "an id is defined once");
    }

    pub fn push(&self, item: T) -> u32 {
        let index = self.reserve(1);
        self.define(index, item);
        index
    }

    #[inline]
    pub fn get(&self, index: u32) -> &T {
        let (segment, offset) = locate(index);
        self.segments[segment].get().and_then(|items| items[offset].get()).expect("the id is defined")
    }

    pub fn get_mut(&mut self, index: u32) -> &mut T {
        let (segment, offset) = locate(index);
        self.segments[segment].get_mut().and_then(|items| items[offset].get_mut()).expect("the id is defined")
    }
}

/// Gives equal items equal indices.
pub(crate) struct Interner<T> {
    pub items: AppendOnly<T>,
    /// Hashes are kept so that growing never rehashes a large item.
    index: Mutex<HashTable<(u64, u32)>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: AppendOnly::default(), index: Mutex::default() }
    }
}

impl<T> Interner<T> {
    /// Finds the item that `matches`, or adds the one that `make` builds from `key`.
    pub fn intern_by<K: Hash>(&self, key: K, matches: impl Fn(&T, &K) -> bool, make: impl FnOnce(K) -> T) -> u32 {
        let hash = FxBuildHasher.hash_one(&key);
        let mut index = self.index.lock().expect("no thread panicked");
        if let Some(&(_, id)) = index.find(hash, |&(other, id)| other == hash && matches(self.items.get(id), &key)) {
            return id;
        }
        let id = self.items.push(make(key));
        index.insert_unique(hash, (hash, id), |entry| entry.0);
        id
    }

    pub fn intern(&self, item: T) -> u32
    where
        T: Hash + Eq,
    {
        self.intern_by(item, |a, b| a == b, |item| item)
    }

    /// Lets `intern` find an item that was defined by its index, unless it finds an equal one already.
    pub fn adopt(&mut self, id: u32)
    where
        T: Hash + Eq,
    {
        let (item, index) = (self.items.get(id), self.index.get_mut().expect("no thread panicked"));
        let hash = FxBuildHasher.hash_one(item);
        index
            .entry(hash, |entry| entry.0 == hash && self.items.get(entry.1) == item, |entry| entry.0)
            .or_insert((hash, id));
    }

    pub fn intern_borrowed<'k, K: Hash + Eq + ?Sized>(&self, key: &'k K) -> u32
    where
        T: Borrow<K> + From<&'k K>,
    {
        self.intern_by(key, |item, key| item.borrow() == *key, T::from)
    }

    #[inline]
    pub fn get(&self, index: u32) -> &T {
        self.items.get(index)
    }
}
