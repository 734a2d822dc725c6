//! Loop forms, loop cloning and the loop adaptor.
