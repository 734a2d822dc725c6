//! What transforms share. Internal to planish.
