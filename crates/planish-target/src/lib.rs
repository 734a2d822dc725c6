//! Triples, CPUs and cost models. Internal to planish.
